"""Reading actions, taking a step and showing it, the same way in every command."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from dreamenv.cli.display import show_step, tell_narrowing, working
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.core.faults import Fault
    from dreamenv.core.trajectory import Observation
    from dreamenv.core.world import Tool
    from dreamenv.domains import Domain
    from dreamenv.simulate.blocking import Episode
    from dreamenv.simulate.simulator import Simulator

LINE_FORM = 'Each line is a JSON string such as "ls", or {"name": "tool", "arguments": {...}}.'
FAULT_FORM = "{kind: error, rate: 0.3}"

Faults = Annotated[list[str] | None, Option("--fault", metavar="YAML", help=f"Add a fault, as in '{FAULT_FORM}'.")]
NoFaults = Annotated[bool, Option("--no-faults", help="Leave out the world's own faults.")]
Instructions = Annotated[str, Option(metavar="TEXT", help="To the model, for every step.", show_default=False)]


def control(
    simulator: "Simulator", episode: "Episode", faults: list[str] | None, only: bool, instructions: str
) -> None:
    """Apply the three options above to a new or resumed episode."""
    try:
        added = [parse_fault(text, simulator) for text in faults or ()]
    except InputError as error:
        raise InputError(f"--fault: {error}") from None
    episode.faults = added if only else episode.faults + [fault for fault in added if fault not in episode.faults]
    episode.instructions = instructions or episode.instructions


def require_other_file(output: Path, inputs: Iterable[Path | None]) -> None:
    for path in filter(None, inputs):
        if output.resolve() == path.resolve():
            raise InputError(f"{output}: is also an input. Save to another file.")


def require_room_for_episode(path: Path, inputs: Iterable[Path | None]) -> None:
    """Saving may replace an earlier episode, but nothing else."""
    from dreamenv.core.files import require_file
    from dreamenv.core.trajectory import read_trajectories

    require_other_file(path, inputs)
    require_file(path)
    with suppress(InputError):
        runs = list(islice(read_trajectories(path), 2)) if path.exists() else []
        if len(runs) < 2 and all({"world", "seed"} <= run.meta.keys() and "ending" not in run.meta for run in runs):
            return
    raise InputError(f"{path}: exists already, and is not one saved episode. Save to another file.")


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

    return yaml.safe_dump(fault.written(), default_flow_style=True, sort_keys=False, allow_unicode=True, width=2**20)[
        :-1
    ]


def take_step(episode: "Episode", action: Any, progress: str = "", instruction: str = "") -> "Observation":
    with working(f"Simulating {progress}"):
        observation = episode.step(action, instruction)
    tell_narrowing(episode.steps, observation)
    return observation


def step_and_show(
    simulator: "Simulator", episode: "Episode", action: Any, progress: str = "", instruction: str = ""
) -> None:
    began = time.monotonic()
    observation = take_step(episode, action, progress, instruction)
    label = simulator.domain.label(simulator.domain.action(action))
    show_step(episode.steps, label, observation, time.monotonic() - began)


def parse_typed(line: str, domain: "Domain", tools: "Sequence[Tool]") -> Any:
    """JSON, `tool {arguments}`, or the action's own text."""
    from dreamenv.core.files import json_or_none

    if isinstance(value := json_or_none(line), str | list | dict):
        return value
    name, _, arguments = line.partition(" ")
    if domain.calls_tools:
        if line.startswith("{"):
            raise InputError('That is not valid JSON. Write a call as: tool {"argument": "value"}')
        is_tool = name in {tool.name for tool in tools}
        if domain.name == "mcp" or (is_tool and arguments.lstrip()[:1] in ("", "{")):
            return {"name": name, "arguments": arguments}
    return line


def read_actions(path: Path, domain: "Domain", instructed: bool = False) -> list[tuple[str, Any]]:
    """Each line's place and the line as written. All are checked before any slow step."""
    from dreamenv.core.files import read_json_lines

    lines = list(read_json_lines(path, LINE_FORM))
    if not lines:
        raise InputError(f"{path}: holds no actions. {LINE_FORM}")
    for place, line in lines:
        try:
            domain.action(with_instruction(line)[0] if instructed else line)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return lines


def with_instruction(line: Any) -> tuple[Any, str]:
    """The line's action, and its instruction for that step."""
    if not isinstance(line, dict) or "action_type" in line or not {"action", "instruction"} & line.keys():
        return line, ""
    if line.keys() != {"action", "instruction"} or not isinstance(line["instruction"], str):
        raise InputError('write an instructed step as {"action": ..., "instruction": "text"}.')
    return line["action"], line["instruction"]
