"""What a run's outcomes add up to: overall, by domain and by source, beside the baselines."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import chain, zip_longest
from statistics import fmean
from typing import Any

from dreamenv.core.trajectory import Record
from dreamenv.evaluate.judge import DIMENSIONS
from dreamenv.evaluate.metrics import METRICS
from dreamenv.evaluate.outcome import Outcome
from dreamenv.evaluate.statistics import Estimate, Tally

WORST = 12
_ORDER = {metric: place for place, metric in enumerate((*DIMENSIONS, "total", *METRICS))}


class Figures(Record):
    """Of one group of items."""

    items: int
    failures: int
    """Items with no usable prediction. Whoever made the outcomes has scored them lowest."""
    unscored: int
    """Items with no score at all, as when the judge failed. They are in no mean."""
    scores: dict[str, Estimate]
    baselines: dict[str, dict[str, Estimate]]


class Breakdown(Record):
    version: int = 1
    overall: Figures
    """Domains count equally, here and in each source."""
    domains: dict[str, Figures]
    sources: dict[str, Figures]

    @property
    def metrics(self) -> list[str]:
        return list(self.overall.scores)


class _Group:
    def __init__(self) -> None:
        self.items = self.failures = self.unscored = 0
        self.scores: defaultdict[str, Tally] = defaultdict(Tally)
        self.baselines: defaultdict[str, defaultdict[str, Tally]] = defaultdict(partial(defaultdict, Tally))

    def add(self, outcome: Outcome) -> None:
        self.items += 1
        self.failures += outcome.prediction is None
        self.unscored += not outcome.scores
        baselines = [(self.baselines[name], scores) for name, scores in outcome.baselines.items()]
        for tallies, scores in [(self.scores, outcome.scores), *baselines]:
            for metric, value in scores.items():
                tallies[metric].add(value, outcome.trajectory, outcome.domain)

    def figures(self) -> Figures:
        def estimates(tallies: dict[str, Tally]) -> dict[str, Estimate]:
            # In one order, whichever item came first.
            metrics = sorted(tallies, key=lambda metric: (_ORDER.get(metric, len(_ORDER)), metric))
            return {metric: estimate for metric in metrics if (estimate := tallies[metric].estimate())}

        return Figures(
            items=self.items,
            failures=self.failures,
            unscored=self.unscored,
            scores=estimates(self.scores),
            baselines={name: estimates(tallies) for name, tallies in self.baselines.items()},
        )


class Summary:
    """Takes outcomes one at a time, and keeps only sums and the worst few."""

    def __init__(self, outcomes: Iterable[Outcome] = ()) -> None:
        self._overall = _Group()
        self._domains: defaultdict[str, _Group] = defaultdict(_Group)
        self._sources: defaultdict[str, _Group] = defaultdict(_Group)
        self._worst: defaultdict[str, list[Outcome]] = defaultdict(list)
        self._breakdown: Breakdown | None = None
        for outcome in outcomes:
            self.add(outcome)

    def add(self, outcome: Outcome) -> None:
        self._breakdown = None
        for group in (self._overall, self._domains[outcome.domain], self._sources[outcome.source]):
            group.add(outcome)
        if outcome.prediction not in (None, outcome.truth) and min(outcome.scores.values(), default=1) < 1:
            self._worst[outcome.domain] = sorted([*self._worst[outcome.domain], outcome], key=_rank)[:WORST]

    def breakdown(self) -> Breakdown:
        self._breakdown = self._breakdown or Breakdown(
            overall=self._overall.figures(),
            domains={name: group.figures() for name, group in sorted(self._domains.items())},
            sources={name: group.figures() for name, group in sorted(self._sources.items())},
        )
        return self._breakdown

    def worst(self) -> list[Outcome]:
        """The wrong predictions with the lowest mean score, taken from each domain in turn."""
        in_turn = chain.from_iterable(zip_longest(*(worst for _, worst in sorted(self._worst.items()))))
        return [outcome for outcome in in_turn if outcome][:WORST]

    def to_json(self) -> dict[str, Any]:
        """Scores run from 0 to 1. The worst outcomes are named, without their text."""
        named = {"key", "trajectory", "domain", "turn", "source", "scores"}
        return {**self.breakdown().model_dump(), "worst": [worst.model_dump(include=named) for worst in self.worst()]}


def _rank(outcome: Outcome) -> tuple[float, str]:
    return fmean(outcome.scores.values()), outcome.key
