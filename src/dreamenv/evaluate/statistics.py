"""Means with intervals that resample whole trajectories, and tests for paired runs."""

import math
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from dreamenv.core.trajectory import Record

RESAMPLES = 4_000
MAX_GROUPS = 1_000
"""Beyond this many, trajectories are pooled into as many random groups, which are as independent as they were."""
BLOCK = 50
"""Trajectories whose weights are drawn at once."""
MAX_PATTERNS = 2**16
"""Of signs, in the sign-flip test. When there are more, this many are drawn."""


class Estimate(Record):
    mean: float
    low: float | None
    high: float | None
    """Of the 95% interval. There is none from a single trajectory."""
    count: int


class Tally:
    """Values summed by trajectory and stratum, in bounded memory. `bounds` are the least and most a value can be."""

    def __init__(self, values: Iterable[tuple[float, str]] = (), bounds: tuple[float, float] = (0.0, 1.0)) -> None:
        self._sums: dict[tuple[str, str], tuple[float, int]] = {}
        """A total and a count, by trajectory and stratum."""
        self._trajectories: set[str] = set()
        self._is_pooled = False
        self._lowest, self._highest = bounds
        for value, trajectory in values:
            self.add(value, trajectory)

    def add(self, value: float, trajectory: str, stratum: str = "") -> None:
        """Strata, such as domains or programs, count equally however many values they have."""
        self._lowest, self._highest = min(self._lowest, value), max(self._highest, value)
        if not self._is_pooled:
            self._trajectories.add(trajectory)
            if len(self._trajectories) > MAX_GROUPS:
                apart, self._sums, self._is_pooled = self._sums, {}, True
                for names, sums in apart.items():
                    self._count(*names, *sums)
        self._count(trajectory, stratum, value, 1)

    def _count(self, trajectory: str, stratum: str, total: float, count: int) -> None:
        cell = _group(trajectory) if self._is_pooled else trajectory, stratum
        old_total, old_count = self._sums.get(cell, (0.0, 0))
        self._sums[cell] = old_total + total, old_count + count

    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Totals and counts, each with a row for a trajectory and a column for a stratum."""
        # Sorted, so that the order of arrival changes nothing.
        rows, columns = (np.unique(names, return_inverse=True)[1] for names in zip(*self._sums, strict=True))
        totals, counts = np.zeros((2, rows.max() + 1, columns.max() + 1))
        np.add.at(totals, (rows, columns), [total for total, _ in self._sums.values()])
        np.add.at(counts, (rows, columns), [count for _, count in self._sums.values()])
        return totals, counts

    def estimate(self) -> Estimate | None:
        """Each end is from a Bayesian bootstrap with one more trajectory, imagined at that bound (Gaffke's interval).

        So a small or all-equal sample is never certain, and for single successes this is Clopper and Pearson's.
        """
        if not self._sums:
            return None
        totals, counts = self._table()
        mean, count = float(np.mean(totals.sum(0) / counts.sum(0))), int(counts.sum())
        if len(totals) == 1:
            return Estimate(mean=mean, low=None, high=None, count=count)
        chance = np.random.default_rng(0)
        # Strata err independently, so their allowances add as squares.
        size = counts.sum(0) / (counts > 0).sum(0) / math.sqrt(counts.shape[1])
        imagined = chance.standard_exponential((RESAMPLES, 1)) * size
        total, weight = np.zeros_like(imagined), imagined.copy()
        for first in range(0, len(totals), BLOCK):
            block = slice(first, first + BLOCK)
            weights = chance.standard_exponential((RESAMPLES, len(totals[block])))
            total += weights @ totals[block]
            weight += weights @ counts[block]
        low, high = (
            float(np.quantile(((total + imagined * bound) / weight).mean(1), quantile))
            for bound, quantile in ((self._lowest, 0.025), (self._highest, 0.975))
        )
        return Estimate(mean=mean, low=min(low, mean), high=max(high, mean), count=count)

    def shares(self) -> list[float]:
        """What each trajectory adds to the mean."""
        totals, counts = self._table()
        return [float(share) for share in (totals / counts.sum(0)).mean(1)]


def _group(trajectory: str) -> str:
    return str(zlib.crc32(trajectory.encode(errors="replace")) % MAX_GROUPS)


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p: how often fair coins would split the disagreements at least this unevenly."""
    tosses, ways, tail = only_a + only_b, 1, 0
    for heads in range(min(only_a, only_b) + 1):
        tail += ways
        ways = ways * (tosses - heads) // (heads + 1)
    return min(1.0, 2 * tail / (1 << tosses))


def sign_flip(differences: Sequence[float]) -> tuple[float, bool]:
    """The two-sided p of a sum this far from zero if each difference had either sign, and whether it is exact."""
    values = np.array([value for value in differences if abs(value) > 1e-12])
    if not len(values) or np.allclose(abs(values), abs(values[0]), rtol=1e-9, atol=0):
        return mcnemar(int((values > 0).sum()), int((values < 0).sum())), True
    exact = 2 ** len(values) <= MAX_PATTERNS
    chance, sums = np.random.default_rng(0), np.zeros(1 if exact else MAX_PATTERNS)
    for value in values:
        if exact:
            sums = np.concatenate([sums + value, sums - value])
        else:
            sums += np.where(chance.integers(2, size=MAX_PATTERNS, dtype=bool), value, -value)
    as_far = int((abs(sums) >= abs(values.sum()) - 1e-9 * abs(values).sum()).sum())
    return (as_far / len(sums) if exact else (as_far + 1) / (len(sums) + 1)), exact
