"""`dreamenv world ...`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from dreamenv.cli.controls import fault_line
from dreamenv.cli.display import first_few, show, tell, working
from dreamenv.cli.options import ModelOptions, WorldName, with_shared_options
from dreamenv.cli.outputs import Force, WorldOutput, require_new
from dreamenv.core.errors import SimulatorError

if TYPE_CHECKING:
    from dreamenv.simulate.simulator import Simulator

app = typer.Typer(help="Make, check and list worlds.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_worlds() -> None:
    """List the bundled worlds."""
    from dreamenv.core.world import World, bundled_worlds
    from dreamenv.core.yamlfile import read_yaml

    for name, path in bundled_worlds().items():
        show(f"{name:9} {read_yaml(World, path).description.partition('. ')[0].strip().rstrip('.')}")


@app.command("from-traces")
def from_traces(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Logs or folders: whatever `import` takes.")],
    output: WorldOutput,
    domain: Annotated[str | None, Option(help="By default, the one with the most recorded steps.")] = None,
    force: Force = False,
) -> None:
    """Make a world from recordings."""
    from dreamenv.build.from_traces import from_traces, traces_file
    from dreamenv.domains import find_domain
    from dreamenv.models import ScriptedModel
    from dreamenv.record.logs import protect_inputs
    from dreamenv.simulate.simulator import load

    for target in (output, traces_file(output)):
        protect_inputs(target, files)
        require_new(target, force)
    with working("Reading the recordings"):
        world = from_traces(files, output, find_domain(domain) if domain else None, tell)
    advice = " Correct what is marked `inferred` there." if world.tools else ""
    show(f"Wrote {output} and {traces_file(output)}, in the {world.domain} domain.{advice}")
    describe(load(output, ScriptedModel()))


@app.command("from-dir")
def from_dir(
    folder: Annotated[Path, Argument(metavar="DIR")],
    output: WorldOutput,
    domain: Annotated[str, Option(help="terminal or swe.")] = "terminal",
    force: Force = False,
) -> None:
    """Make a world from a folder, leaving out ignored files, binaries and secrets."""
    from dreamenv.build.from_dir import ADVICE, from_dir
    from dreamenv.build.writing import write_world

    require_new(output, force)
    with working("Reading the folder"):
        world = from_dir(folder, domain.lower(), skip={output.resolve()})
        write_world(output, world, ADVICE)
    show(f"Wrote {output}. Files: {len(world.files or ())}.")
    by_reason = defaultdict(list)
    for path, reason in world.left_out.items():
        by_reason[reason].append(path)
    for reason, paths in sorted(by_reason.items()):
        show(f"Left out, {reason}: {first_few(paths)}")


@app.command()
@with_shared_options
def check(
    options: ModelOptions,
    world: WorldName,
    try_model: Annotated[bool, Option("--try-model", help="Also try the model on steps with known answers.")] = False,
) -> None:
    """Check a world file, and say what it can answer without a model."""
    from dreamenv.simulate.blocking import wait

    with options.load(world) as simulator:
        show(f"{world}: a valid {simulator.domain.name} world.")
        describe(simulator)
        if try_model or options.model:
            wait(_try_model(simulator))


def describe(simulator: "Simulator") -> None:
    kinds = defaultdict(list)
    for tool in simulator.tools:
        kinds["Writes" if not tool.reads else "Volatile reads" if tool.volatile else "Reads"].append(tool.name)
    for kind, names in sorted(kinds.items()):
        show(f"{kind}: {', '.join(names)}")
    recordings = simulator.pipeline.recordings
    if recordings.restless:
        show(f"Seen to change with no write between, so treated as volatile: {', '.join(sorted(recordings.restless))}")
    if recordings.runs:
        show(
            f"Recordings that share the start: {len(recordings.trusted)} of {len(recordings.runs)}"
            f" ({recordings.verdict})."
        )
        show(f"Recorded answers that need no model: {len(recordings.answers)}. The rest serve as examples.")
    if simulator.world.files is not None:
        show(f"Files: {len(simulator.world.files)}. Left out: {len(simulator.world.left_out)}.")
    for fault in simulator.world.faults:
        show(f"Fault: {fault_line(fault)}")
    if tasks := [task.name for task in simulator.world.tasks]:
        show(f"Tasks: {first_few(tasks)}")


async def _try_model(simulator: "Simulator") -> None:
    from dreamenv.build.probes import PASS_MARK, try_model

    tell("Trying the model on steps whose answers are in its prompt.")
    scores = []
    async for probe in try_model(simulator):
        scores.append(probe.similarity)
        show(f"{probe.similarity:5.0%} {probe.seconds:6.1f} s  {probe.action[:60]}: {probe.outcome}")
    if (mean := sum(scores) / len(scores)) < PASS_MARK:
        raise SimulatorError(
            f"The model reproduced {mean:.0%} of the known answers; a sound one reaches {PASS_MARK:.0%}."
            " Try a larger model or quantisation, and check the server's chat template."
        )
    show(f"The model reproduced {mean:.0%} of the known answers.")
