"""What can be scored with no model: repeating the last observation, and replaying the nearest recording."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from dreamenv.core.protocols import Case
from dreamenv.core.trajectory import Trajectory, digest
from dreamenv.domains import Domain
from dreamenv.evaluate.content import GUI_DOMAINS
from dreamenv.evaluate.metrics import measure
from dreamenv.evaluate.outcome import Scores
from dreamenv.simulate.ranking import Ranking

CANDIDATES = 30


class _Step(NamedTuple):
    trajectory: str
    action: str
    observation: str


class Copies:
    """Finds a trajectory among others by its steps: in another file, cut short, or carried on further."""

    def __init__(self, runs: Iterable[Trajectory] = ()) -> None:
        self._names: set[str] = set()
        self._beginning_with: defaultdict[str, list[str]] = defaultdict(list)
        for run in runs:
            self.add(run)

    def add(self, run: Trajectory) -> None:
        trail = _trail(run)
        self._names.add(trail[-1])
        for beginning in trail[1:]:
            self._beginning_with[beginning].append(trail[-1])

    def of(self, run: Trajectory) -> set[str]:
        trail = _trail(run)
        return self._names.intersection(trail[1:]).union(self._beginning_with.get(trail[-1], ()))


class Baselines:
    """Add the recorded steps, then score cases. A trajectory is any name that is the same in both."""

    def __init__(self) -> None:
        self._steps: defaultdict[str, list[_Step]] = defaultdict(list)
        self._rankings: defaultdict[str, Ranking] = defaultdict(Ranking)
        self._sizes: Counter[tuple[str, str]] = Counter()
        self.copies = Copies()
        """Of the runs given to `add_runs`."""

    def add(self, case: Case, action: str, trajectory: str) -> None:
        self._steps[case.domain].append(_Step(trajectory, action, case.truth))
        self._rankings[case.domain].add(_words(case, action))
        self._sizes[case.domain, trajectory] += 1

    def add_runs(self, runs: Iterable[Trajectory], domain: Domain) -> None:
        for run in runs:
            name, before = name_of(run), run.screen
            if (domain.name, name) in self._sizes:
                continue
            self.copies.add(run)
            for turn in run.turns:
                self.add(Case(domain.name, (), turn.observation.text, before), domain.label(turn.action), name)
                before = turn.observation.text

    def nearest(self, case: Case, action: str, *own: str) -> str | None:
        """What the most similar step outside the `own` trajectories returned. None if no such step shares a word."""
        ranked = self._rankings[case.domain].best(_words(case, action), self._size(case, own) + CANDIDATES)
        steps = (self._steps[case.domain][index] for index in ranked)
        others = [step for step in steps if step.trajectory not in own][:CANDIDATES]
        return min(others, key=lambda step: step.action != action).observation if others else None

    def score(self, case: Case, action: str, *own: str) -> dict[str, Scores]:
        """`own` names the case's trajectory and its copies. Where there is no other, `replay` is left out."""
        scores = {"repeat": measure(case, case.before)}
        if len(self._steps[case.domain]) > self._size(case, own):
            scores["replay"] = measure(case, self.nearest(case, action, *own))
        return scores

    def _size(self, case: Case, trajectories: Iterable[str]) -> int:
        return sum(self._sizes[case.domain, name] for name in set(trajectories))


def name_of(run: Trajectory) -> str:
    """Names a trajectory by its steps, whichever file it is in."""
    return _trail(run)[-1]


def _trail(run: Trajectory) -> list[str]:
    """A name for each of its beginnings, from no steps to all of them."""
    steps = ((turn.action.text, turn.observation.text) for turn in run.turns)
    return list(accumulate(steps, digest, initial=digest(run.screen)))


def _words(case: Case, action: str) -> str:
    # A click means little without its screen, whereas a command means the same on any.
    return f"{action} {case.before}" if case.domain in GUI_DOMAINS else action
