"""Means with intervals that resample whole trajectories."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from dreamenv.core.trajectory import Record

RESAMPLES = 2_000


class Estimate(Record):
    mean: float
    low: float | None
    high: float | None
    """Of the 95% interval. There is none from a single trajectory."""
    count: int


class Tally:
    """Values summed by trajectory and stratum, so memory does not grow with the items of a trajectory."""

    def __init__(self, values: Iterable[tuple[float, str]] = ()) -> None:
        self._sums: defaultdict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0])
        for value, trajectory in values:
            self.add(value, trajectory)

    def add(self, value: float, trajectory: str, stratum: str = "") -> None:
        """Strata, such as domains or programs, count equally however many values they have."""
        cell = self._sums[trajectory, stratum]
        cell[0] += value
        cell[1] += 1

    def estimate(self) -> Estimate | None:
        if not self._sums:
            return None
        cells = sorted(self._sums)  # so that the order of arrival changes nothing
        trajectory, stratum = (np.unique(names, return_inverse=True)[1] for names in zip(*cells, strict=True))
        totals, counts = np.array([self._sums[cell] for cell in cells]).T
        size = int(trajectory.max()) + 1

        def mean(times: np.ndarray) -> float:
            total, count = (np.bincount(stratum, column * times[trajectory]) for column in (totals, counts))
            return float(np.mean(total[count > 0] / count[count > 0]))

        chance = np.random.default_rng(0)
        means = [mean(np.bincount(chance.integers(size, size=size), minlength=size)) for _ in range(RESAMPLES)]
        low, high = map(float, np.quantile(means, [0.025, 0.975])) if size > 1 else (None, None)
        return Estimate(mean=mean(np.ones(size)), low=low, high=high, count=int(counts.sum()))
