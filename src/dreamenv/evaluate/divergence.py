"""How long a simulator stays with the truth."""

from collections import Counter
from statistics import median

from dreamenv.core.trajectory import Record
from dreamenv.evaluate.outcome import Outcome
from dreamenv.evaluate.statistics import Estimate, Tally


class Divergence(Record):
    trajectories: int
    never: int
    """Trajectories that were right to their end. They count with their length, so the figures are lower bounds."""
    steps: Estimate
    """Measured steps before the first wrong one, in each trajectory."""
    median: float
    sources: dict[str, int]
    """How many first wrong steps each stage gave."""


class Streaks:
    """Takes each trajectory's outcomes in order. A step is wrong if it differs with times and ids masked."""

    def __init__(self) -> None:
        self._steps: Counter[str] = Counter()
        self._ended_by: dict[str, str] = {}
        self._longest = 1

    def add(self, outcome: Outcome) -> None:
        self._longest = max(self._longest, outcome.turn)
        if outcome.trajectory not in self._ended_by:
            right = outcome.scores["masked"] == 1
            self._steps[outcome.trajectory] += right
            if not right:
                self._ended_by[outcome.trajectory] = outcome.source

    def divergence(self) -> Divergence | None:
        steps = Tally(((count, trajectory) for trajectory, count in self._steps.items()), (0, self._longest)).estimate()
        if steps is None:
            return None
        return Divergence(
            trajectories=len(self._steps),
            never=len(self._steps) - len(self._ended_by),
            steps=steps,
            median=median(self._steps.values()),
            sources=dict(sorted(Counter(self._ended_by.values()).items())),
        )
