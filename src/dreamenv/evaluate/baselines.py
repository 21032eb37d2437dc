"""What can be scored with no model: repeating the last observation, and replaying the nearest recording."""

from collections import Counter, defaultdict
from collections.abc import Iterable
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


class Baselines:
    """Add the recorded steps, then score cases. A trajectory is any name that is the same in both."""

    def __init__(self) -> None:
        self._steps: defaultdict[str, list[_Step]] = defaultdict(list)
        self._rankings: defaultdict[str, Ranking] = defaultdict(Ranking)
        self._sizes: Counter[tuple[str, str]] = Counter()

    def add(self, case: Case, action: str, trajectory: str) -> None:
        self._steps[case.domain].append(_Step(trajectory, action, case.truth))
        self._rankings[case.domain].add(_words(case, action))
        self._sizes[case.domain, trajectory] += 1

    def add_runs(self, runs: Iterable[Trajectory], domain: Domain) -> None:
        for run in runs:
            name, before = name_of(run), run.screen
            if (domain.name, name) in self._sizes:
                continue
            for turn in run.turns:
                self.add(Case(domain.name, (), turn.observation.text, before), domain.label(turn.action), name)
                before = turn.observation.text

    def nearest(self, case: Case, action: str, trajectory: str) -> str | None:
        """What the most similar step of another trajectory returned. None if no such step shares a word."""
        steps, own = self._steps[case.domain], self._sizes[case.domain, trajectory]
        ranked = self._rankings[case.domain].best(_words(case, action), own + CANDIDATES)
        others = [steps[index] for index in ranked if steps[index].trajectory != trajectory][:CANDIDATES]
        return min(others, key=lambda step: step.action != action).observation if others else None

    def score(self, case: Case, action: str, trajectory: str) -> dict[str, Scores]:
        """`replay` is left out when there is no other trajectory to replay."""
        scores = {"repeat": measure(case, case.before)}
        if len(self._steps[case.domain]) > self._sizes[case.domain, trajectory]:
            scores["replay"] = measure(case, self.nearest(case, action, trajectory))
        return scores


def name_of(run: Trajectory) -> str:
    """Names a trajectory by its steps, so that a copy in another file is still known as the same one."""
    return digest(run.screen, [(turn.action.text, turn.observation.text) for turn in run.turns])


def _words(case: Case, action: str) -> str:
    # A click means little without its screen, whereas a command means the same on any.
    return f"{action} {case.before}" if case.domain in GUI_DOMAINS else action
