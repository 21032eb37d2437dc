"""`dreamenv bench make`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dreamenv.cli.display import progress, show, tell, warn
from dreamenv.cli.outputs import Force, require_new
from dreamenv.core.errors import InputError


def make(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Gets DOMAIN_test.jsonl for each domain.")],
    traces: Annotated[
        list[Path] | None, Argument(metavar="[TRACES...]", help="Whatever `import` takes.", show_default=False)
    ] = None,
    world: Annotated[
        str | None,
        Option(
            "--world",
            metavar="WORLD",
            help="Prompt with this world. By default, with the start that each recording carries.",
        ),
    ] = None,
    per_trajectory: Annotated[int, Option(min=1, metavar="N", help="Rows: the first, the last and between.")] = 5,
    trajectories: Annotated[int | None, Option(min=1, metavar="N", help="The first N of each domain.")] = None,
    window: Annotated[int, Option(min=1024, help="In tokens. Longer recordings are narrowed to fit.")] = 262_144,
    suite: Annotated[
        int | None, Option(min=1, metavar="N", help="Add the rule-checked suite, with N rows for each question.")
    ] = None,
    seed: Annotated[int, Option(help="Of the suite.")] = 0,
    distance: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="At most, the turns between a suite's fact and its question.")
    ] = 60,
    force: Force = False,
) -> None:
    """Make benchmark rows from recordings, or generate the rule-checked suite."""
    from dreamenv.evaluate.bench.make import rows_of, write_rows
    from dreamenv.evaluate.bench.rows import SUFFIX
    from dreamenv.evaluate.bench.suite.generate import suite_rows
    from dreamenv.evaluate.starts import simulator_for
    from dreamenv.evaluate.trials import Plan, choose
    from dreamenv.models import ScriptedModel
    from dreamenv.record.logs import Importer, protect_inputs
    from dreamenv.simulate.simulator import load

    if not (traces or suite):
        raise InputError("Give TRACES, or --suite N, or both.")
    old = sorted(output.glob(f"*{SUFFIX}"))
    for path in old:
        protect_inputs(path, traces or ())
        require_new(path, force)
    simulator = load(world, ScriptedModel()) if world else None
    source = simulator or ScriptedModel()

    def rows() -> Iterator[dict[str, Any]]:
        runs = Importer(simulator.domain if simulator else None, tell).read(traces) if traces else ()
        for number, trial in enumerate(choose(runs, source, Plan(trajectories=trajectories), tell), 1):
            update(f"Trajectories: {number:,}")
            yield from rows_of(trial, simulator_for(trial.run, source).pipeline, per_trajectory, window)
        update("Generating the suite")
        yield from suite_rows(suite or 0, seed, distance)

    with progress("Reading") as update:
        counts = write_rows(output, rows())
    if not counts:
        raise InputError("No turn has a real answer to predict, so nothing was written.")
    show(f"Wrote {output}. Rows: {counts.total()}.")
    for name, count in sorted(counts.items()):
        show(f"  {name}: {count}")
    if stale := [path.name for path in old if path.name not in counts]:
        warn(f"{output} still holds {', '.join(stale)}, which `bench` will read with the new rows.")
