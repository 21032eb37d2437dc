"""Two runs paired by item, and whether the gap between them is noise."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import JsonValue

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.trajectory import Record
from dreamenv.evaluate.runs import AGENT, Item, Run
from dreamenv.evaluate.statistics import Estimate, Tally, mcnemar, sign_flip

LEVEL = 0.05
FEWEST_GROUPS = 6
"""Five that all favour one side still give p = 0.0625."""
MARGIN = 0.05
"""How near to the highest or lowest score counts as the ceiling or the floor."""

Test = Literal["exact McNemar", "exact sign-flip", "sampled sign-flip"]


class Side(Record):
    path: str
    model: str
    score: Estimate
    give_ups: int
    higher: int
    """Items on which it beats the other run. These three are over the paired items."""
    unpaired: int
    """Scored here but not in the other run."""
    unscored: int
    """Without this score: not judged, not submitted, or the metric does not apply."""


class Comparison(Record):
    version: int = 1
    kind: str
    metric: str
    a: Side
    b: Side
    paired: int
    groups: int
    grouped_by: str
    """How many independent trajectories, tasks, seeds or instances the paired items come from, and which."""
    both: int
    only_a: int
    only_b: int
    neither: int
    """Which runs got the full score."""
    difference: Estimate
    """B minus A."""
    test: Test
    p: float
    better: Literal["A", "B"] | None
    verdict: str
    warnings: list[str]


def compare(a: Run, b: Run, metric: str | None = None) -> Comparison:
    if a.kind != b.kind:
        raise InputError(f"{a.path} is {a.kind.described} and {b.path} is {b.kind.described}. Compare two of a kind.")
    metric = _choose(metric, a, b)
    in_a, in_b = (_by_key(run, metric) for run in (a, b))
    pairs = [(item, in_b[key]) for key, item in in_a.items() if key in in_b]
    if not pairs:
        raise InputError(f"{a.path} and {b.path} have no scored item in common. They are paired by {a.kind.paired_by}.")

    scores = [(one.scores[metric], other.scores[metric]) for one, other in pairs]
    items, units = [one for one, _ in pairs], a.kind.units
    if a.kind == AGENT and len({item.trajectory for item in items}) == 1:
        # With one task the question is about that task, and its seeds are independent.
        items, units = [item._replace(trajectory=item.key) for item in items], "seeds"
    differences = _tally([second - first for first, second in scores], items, lowest=-1)
    full = Counter((first == 1, second == 1) for first, second in scores)
    groups = len({item.trajectory for item in items})
    test: Test = "exact McNemar"
    is_binary = all(score in (0, 1) for pair in scores for score in pair)
    if is_binary and groups == len(pairs) and len({item.domain for item in items}) == 1:
        p = mcnemar(full[True, False], full[False, True])
    else:
        p, exact = sign_flip(differences.shares())
        test = "exact sign-flip" if exact else "sampled sign-flip"

    def side(run: Run, scored: int, own: int) -> Side:
        return Side(
            path=str(run.path),
            model=run.model,
            score=_estimate(_tally([pair[own] for pair in scores], items)),
            give_ups=sum(pair[own].gave_up for pair in pairs),
            higher=sum(pair[own] > pair[1 - own] for pair in scores),
            unpaired=scored - len(pairs),
            unscored=len(run.items) - scored,
        )

    side_a, side_b, difference = side(a, len(in_a), 0), side(b, len(in_b), 1), _estimate(differences)
    better: Literal["A", "B"] | None = None if p >= LEVEL else "B" if difference.mean > 0 else "A"
    return Comparison(
        kind=a.kind.name,
        metric=metric,
        a=side_a,
        b=side_b,
        paired=len(pairs),
        groups=groups,
        grouped_by=units,
        both=full[True, True],
        only_a=full[True, False],
        only_b=full[False, True],
        neither=full[False, False],
        difference=difference,
        test=test,
        p=p,
        better=better,
        verdict=_verdict(difference, better, groups, units),
        warnings=[*_about_settings(a, b), *_about_scores(side_a, side_b), *_cautions("A", a), *_cautions("B", b)],
    )


def _choose(asked: str | None, a: Run, b: Run) -> str:
    in_a, in_b = (dict.fromkeys(name for item in run.items for name in item.scores) for run in (a, b))
    shared = [name for name in in_a if name in in_b]
    if not shared:
        raise InputError(f"{a.path} and {b.path} have no score in common.")
    if asked is None:
        return next((name for name in a.kind.metrics if name in shared), shared[0])
    if asked.lower() not in shared:
        raise InputError(
            f"--metric {asked}: not in both runs.{near_miss(asked, shared)} They share {', '.join(shared)}."
        )
    return asked.lower()


def _by_key(run: Run, metric: str) -> dict[tuple[str, int], Item]:
    """Repeats of an item pair up in their order."""
    seen: Counter[str] = Counter()
    items = {}
    for item in run.items:
        if metric in item.scores:
            seen[item.key] += 1
            items[item.key, seen[item.key]] = item
    return items


def _tally(values: Sequence[float], items: Sequence[Item], lowest: float = 0) -> Tally:
    tally = Tally(bounds=(lowest, 1))
    for value, item in zip(values, items, strict=True):
        tally.add(value, item.trajectory, item.domain)
    return tally


def _estimate(tally: Tally) -> Estimate:
    estimate = tally.estimate()
    assert estimate  # there is at least one pair
    return estimate


def _verdict(difference: Estimate, better: str | None, groups: int, units: str) -> str:
    low, high = difference.low, difference.high
    if low is None or high is None or groups < FEWEST_GROUPS:
        return (
            f"There is too little to tell a gap from noise: that takes at least {FEWEST_GROUPS} {units},"
            f" and these runs share {groups}."
        )
    gap = f"{100 * abs(difference.mean):.1f} points"
    if better and low <= 0 <= high:
        return (
            f"{better} is probably better: its lead of {gap} is steadier than noise usually is. But the interval,"
            f" which allows for rare large differences, reaches zero. More {units} would settle it."
        )
    if better:
        return f"{better} is better by {gap}, and that is unlikely to be noise."
    leader = "B" if difference.mean > 0 else "A"
    found = (
        "The scores are level." if gap.startswith("0.0 ") else f"{leader}'s lead of {gap} cannot be told from noise."
    )
    room = f"A could be up to {100 * max(-low, 0):.1f} points better, or B up to {100 * max(high, 0):.1f}"
    return f"{found} That does not show that they are equal: {room}."


def _about_settings(a: Run, b: Run) -> Iterator[str]:
    names = a.settings.keys() | b.settings.keys()
    if not (a.records_settings and b.records_settings):
        names = a.settings.keys() & b.settings.keys()
    if a.records_settings != b.records_settings:
        yield f"{'B' if a.records_settings else 'A'} does not record all its settings, so check that they match."
    for name in sorted(names):
        if a.settings.get(name) != b.settings.get(name):
            one, other = (_brief(run.settings.get(name)) for run in (a, b))
            yield f"The settings differ, which may explain a gap: {name} is {one} in A and {other} in B."


def _brief(value: JsonValue) -> str:
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:80]}..."


def _about_scores(a: Side, b: Side) -> Iterator[str]:
    if min(a.score.mean, b.score.mean) >= 1 - MARGIN:
        yield "Both runs sit at the ceiling, so these items are too easy to tell them apart."
    if max(a.score.mean, b.score.mean) <= MARGIN:
        yield "Both runs sit at the floor, so these items are too hard to tell them apart, or the setup is broken."
    if a.unpaired or b.unpaired:
        yield (
            f"Items that only one run scored are left out: {a.unpaired} of A's and {b.unpaired} of B's."
            " That flatters a run which lacks the items that it failed."
        )


def _cautions(name: str, run: Run) -> Iterator[str]:
    return (f"In {name}, {caution}." for caution in run.cautions)
