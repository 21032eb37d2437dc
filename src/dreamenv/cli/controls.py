"""How every command sets up an episode: its seed, store, faults and instructions."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dreamenv.cli.options import ModelOptions, Seed, StoreFile
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.core.faults import Fault
    from dreamenv.simulate.blocking import Episode
    from dreamenv.simulate.simulator import Simulator

FAULT_FORM = "{kind: error, rate: 0.3}"

Resume = Annotated[Path | None, Option(metavar="FILE", help="Continue a saved episode, with its seed.")]


@dataclass(frozen=True)
class EpisodeOptions(ModelOptions):
    seed: Seed = 0
    store: StoreFile = None
    faults: Annotated[
        list[str] | None, Option("--fault", metavar="YAML", help=f"Add a fault, as in '{FAULT_FORM}'. Repeatable.")
    ] = None
    no_faults: Annotated[bool, Option("--no-faults", help="Leave out the world's own faults.")] = False
    instructions: Annotated[str, Option(metavar="TEXT", help="To the model, for every step.", show_default=False)] = ""

    def faults_beside(self, own: "list[Fault]", simulator: "Simulator") -> "list[Fault]":
        try:
            added = [parse_fault(text, simulator) for text in self.faults or ()]
        except InputError as error:
            raise InputError(f"--fault: {error}") from None
        return added if self.no_faults else own + [fault for fault in added if fault not in own]

    def begin(self, simulator: "Simulator", resume: Path | None) -> "Episode":
        episode = simulator.resume(resume) if resume else simulator.episode(self.seed)
        episode.faults = self.faults_beside(episode.faults, simulator)
        episode.instructions = self.instructions or episode.instructions
        return episode


def parse_fault(text: str, simulator: "Simulator") -> "Fault":
    import yaml

    from dreamenv.core.faults import Fault
    from dreamenv.core.files import validate
    from dreamenv.core.yamlfile import parse_yaml
    from dreamenv.simulate.faults import check_fault

    try:
        fields = parse_yaml(text if text.lstrip().startswith("{") else f"{{{text}}}")
    except (yaml.YAMLError, ValueError):
        fields = None
    if not isinstance(fields, dict) or "kind" not in fields:
        raise InputError(f"write a fault as {FAULT_FORM}, with a space after each colon.")
    fault = validate(Fault, fields, text)
    check_fault(fault, simulator.domain, simulator.pipeline.setting.tools)
    return fault


def fault_line(fault: "Fault") -> str:
    """As `parse_fault` and a world file read it."""
    import yaml

    line = yaml.safe_dump(fault.written(), default_flow_style=True, sort_keys=False, allow_unicode=True, width=2**20)
    return line.removesuffix("\n")
