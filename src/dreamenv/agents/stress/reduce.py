"""From a failed run to the fewest faults that reproduce it, and the proof."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import Literal

from dreamenv.agents.stress.schedules import Schedule, fired, subsets
from dreamenv.agents.stress.trials import Case, OutOfBudget, Trials, failed, passed
from dreamenv.core.trajectory import Trajectory

EXHAUSTIVE = 4
"""Of a schedule this short, every part is tried."""

Status = Literal["minimal", "no faults", "flaky", "unverified"]


async def shrink(trials: Trials, case: Case, run: Trajectory) -> Trajectory:
    """A failed run with as few faults as could be had within the budget."""
    with suppress(OutOfBudget):
        while smaller := await _smaller(trials, case, fired(run)):
            run = smaller
    return run


async def _smaller(trials: Trials, case: Case, schedule: Schedule) -> Trajectory | None:
    for kept in _parts(len(schedule)):
        for part in subsets(schedule, kept):
            [[run]] = await trials.run([(case, part)])
            if failed(run) and len(fired(run)) < len(schedule):
                return run
    return None


def _parts(size: int) -> Iterator[tuple[int, ...]]:
    """The smallest first."""
    places = tuple(range(size))
    if size <= EXHAUSTIVE:
        for count in range(1, size):
            yield from combinations(places, count)
    else:
        yield from combinations(places, 1)
        yield from (places[: size // 2], places[size // 2 :])
        yield from combinations(places, size - 1)


async def prove(trials: Trials, case: Case, schedule: Schedule, repeats: int) -> tuple[Status, str]:
    """Whether the schedule fails every time, and passes every time without any one of its faults."""
    lesser = [schedule[:at] + schedule[at + 1 :] for at in range(len(schedule))]
    try:
        whole, *parts = await trials.run([(case, part) for part in (schedule, *lesser)], repeats)
    except OutOfBudget:
        return "unverified", "The budget ran out before this was reduced and run again."
    others = [run for runs in parts for run in runs]
    if not all(passed(run) or failed(run) for run in (*whole, *others)):
        return "unverified", "Some of the runs that should have confirmed this could not be scored."
    count, without = sum(map(failed, whole)), sum(map(failed, others))
    rest = f", and {without} of {len(others)} with a fault dropped" if schedule else " with no faults"
    note = f"It failed {'' if count else 'once, and then '}{count} of {repeats} runs{rest}."
    if count < repeats or without:
        return "flaky", f"{note} The agent is too flaky for this to be reduced."
    return ("minimal", note) if schedule else ("no faults", f"{note} Until it passes, faults cannot be tried.")
