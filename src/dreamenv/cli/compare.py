"""`dreamenv compare`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dreamenv.cli.display import show, warn, working
from dreamenv.cli.options import Json
from dreamenv.cli.tables import interval, show_table

if TYPE_CHECKING:
    from dreamenv.evaluate.compare import Comparison
    from dreamenv.evaluate.results import Mode
    from dreamenv.evaluate.runs import Kind


def compare(
    a: Annotated[
        Path, Argument(metavar="A", help="A benchmark run, a saved fidelity run, agent rollouts or a SWE-bench report.")
    ],
    b: Annotated[Path, Argument(metavar="B", help="Another of the same kind.")],
    metric: Annotated[
        str | None, Option(metavar="NAME", help="By default total, masked, success or resolved, as the runs have.")
    ] = None,
    stepwise: Annotated[bool, Option("--stepwise/--free", help="Which steps of two fidelity runs.")] = True,
    as_json: Json = False,
) -> None:
    """Pair two runs by item, and say whether the gap between them is noise."""
    from dreamenv.evaluate.compare import compare
    from dreamenv.evaluate.runs import read_run

    mode: Mode = "stepwise" if stepwise else "free"
    with working("Comparing"):
        first = read_run(a, mode)
        comparison = compare(first, read_run(b, mode), metric)
    if as_json:
        print(json.dumps(comparison.model_dump()))
    else:
        _show(comparison, first.kind)
    for warning in comparison.warnings:
        warn(warning)


def _show(found: "Comparison", kind: "Kind") -> None:
    sides = found.a, found.b
    for name, side in zip("AB", sides, strict=True):
        show(f"{name}: {side.path}" + (f" ({side.model})" if side.model else ""))
    show()
    rows: dict[str, list[object]] = {
        found.metric: [f"{100 * side.score.mean:.1f}" for side in sides],
        "  95% interval": [interval(side.score) for side in sides],
        "items won": [side.higher for side in sides],
        f"give-ups ({kind.give_up})": [side.give_ups for side in sides],
        "scored only here": [side.unpaired for side in sides],
        "not scored": [side.unscored for side in sides],
    }
    show_table([["", "A", "B"], *([name, *map(str, values)] for name, values in rows.items())])
    clusters = f" ({found.grouped_by}: {found.groups})" if found.groups < found.paired else ""
    show(f"\nPaired items: {found.paired}{clusters}.")
    show(f"Full score: both {found.both}, only A {found.only_a}, only B {found.only_b}, neither {found.neither}.")
    show(f"B - A: {100 * found.difference.mean:+.1f} points (95% interval: {interval(found.difference, '+.1f')}).")
    show(f"{'p < 0.001' if found.p < 0.001 else f'p = {found.p:.3f}'} ({found.test} test).\n")
    show(found.verdict, bold=True)
