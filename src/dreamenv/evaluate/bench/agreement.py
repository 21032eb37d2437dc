"""How far two judges agree on the same predictions."""

from collections import Counter
from pathlib import Path
from statistics import fmean, mean, pvariance

from dreamenv.core.errors import InputError
from dreamenv.core.files import validate
from dreamenv.core.trajectory import Record, digest
from dreamenv.evaluate.bench.rows import Row
from dreamenv.evaluate.bench.scores import results_file
from dreamenv.evaluate.bench.worklist import Selection, read_result
from dreamenv.evaluate.judge import DIMENSIONS
from dreamenv.evaluate.statistics import Estimate, Tally


class Agreement(Record):
    """On one dimension. Shares and the difference are on the scale from 0 to 1."""

    same: float
    within_one: float
    kappa: float | None
    """Cohen's, with quadratic weights. There is none when both judges give one and the same grade throughout."""
    difference: Estimate
    """B's score less A's, over all rows."""


class Agreements(Record):
    version: int = 1
    pairs: int
    only_a: int
    only_b: int
    """Predictions with a valid verdict from just one judge."""
    dimensions: dict[str, Agreement]


def agreement(a: Path, b: Path) -> Agreements:
    first, second = _verdicts(a), _verdicts(b)
    shared = sorted(first.keys() & second.keys())
    if not shared:
        raise InputError(
            f"{a} and {b} have valid verdicts on no common prediction. Judge one predictions.jsonl twice, into two"
            " folders. For two models, use `dreamenv compare`."
        )
    dimensions = {
        name: _agreement([(first[key][1][name], second[key][1][name], first[key][0]) for key in shared])
        for name in (*DIMENSIONS, "total")
    }
    pairs = len(shared)
    return Agreements(pairs=pairs, only_a=len(first) - pairs, only_b=len(second) - pairs, dimensions=dimensions)


def _verdicts(path: Path) -> dict[tuple[str, int], tuple[str, dict[str, float]]]:
    """The trajectory and the grades, by row, generation and copy."""
    verdicts, copies = {}, Counter[str]()
    for place, fields in Selection().read(results_file(path)):
        row, result = validate(Row, fields, place), read_result(place, fields)
        key = digest(row.key, result.gen)
        copies[key] += 1
        if grades := result.grades:
            verdicts[key, copies[key]] = row.trajectory, {**grades, "total": fmean(grades.values())}
    return verdicts


def _agreement(pairs: list[tuple[float, float, str]]) -> Agreement:
    a, b = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    gaps = [round(abs(x - y), 6) for x, y in zip(a, b, strict=True)]
    by_chance = pvariance(a) + pvariance(b) + (mean(a) - mean(b)) ** 2
    difference = Tally((((y - x) / 4, trajectory) for x, y, trajectory in pairs), bounds=(-1, 1)).estimate()
    assert difference
    return Agreement(
        same=fmean(gap == 0 for gap in gaps),
        within_one=fmean(gap <= 1 for gap in gaps),
        kappa=1 - fmean(gap**2 for gap in gaps) / by_chance if by_chance else None,
        difference=difference,
    )
