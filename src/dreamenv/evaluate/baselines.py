"""What can be scored with no model: repeating the last observation, and replaying the nearest recording."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple, Self

from dreamenv.core.protocols import Case
from dreamenv.core.trajectory import Trajectory, digest
from dreamenv.domains import Domain
from dreamenv.evaluate.content import GUI_DOMAINS
from dreamenv.simulate.ranking import Ranking

CANDIDATES = 30
SCREEN_WORDS = 40


class Step(NamedTuple):
    """A recorded step, kept small."""

    domain: str
    trajectory: str
    action: str
    words: str
    packed: bytes

    @classmethod
    def of(cls, case: Case, action: str, trajectory: str) -> Self:
        packed = zlib.compress(case.truth.encode(errors="surrogatepass"), level=1)
        return cls(case.domain, trajectory, action, _words(case, action), packed)

    @property
    def observation(self) -> str:
        return zlib.decompress(self.packed).decode(errors="surrogatepass")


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
    """Add the recorded steps, then ask for guesses. A trajectory is any name that is the same in both."""

    def __init__(self) -> None:
        self._steps: defaultdict[str, list[Step]] = defaultdict(list)
        self._rankings: defaultdict[str, Ranking] = defaultdict(Ranking)
        self._sizes: Counter[tuple[str, str]] = Counter()
        self.copies = Copies()
        """Of the runs given to `add_runs`."""

    def add(self, step: Step) -> None:
        self._steps[step.domain].append(step)
        self._rankings[step.domain].add(step.words)
        self._sizes[step.domain, step.trajectory] += 1

    def add_runs(self, runs: Iterable[Trajectory], domain: Domain) -> None:
        for run in runs:
            name, before = name_of(run), run.screen
            if (domain.name, name) in self._sizes:
                continue
            self.copies.add(run)
            for turn in run.turns:
                case = Case(domain.name, (), turn.observation.text, before)
                self.add(Step.of(case, domain.label(turn.action), name))
                before = turn.observation.text

    def guesses(self, case: Case, action: str, *own: str) -> dict[str, str | None]:
        """Each baseline's prediction. `own` names the case's trajectory and its copies, which are never replayed.

        `replay` is left out where there is no other trajectory, and is None if no step of one shares a word.
        """
        steps, own_steps = self._steps[case.domain], sum(self._sizes[case.domain, name] for name in set(own))
        if len(steps) == own_steps:
            return {"repeat": case.before}
        ranked = self._rankings[case.domain].best(_words(case, action), own_steps + CANDIDATES)
        others = [steps[index] for index in ranked if steps[index].trajectory not in own][:CANDIDATES]
        nearest = min(others, key=lambda step: step.action != action).observation if others else None
        return {"repeat": case.before, "replay": nearest}


def name_of(run: Trajectory) -> str:
    """Names a trajectory by its steps, whichever file it is in."""
    return _trail(run)[-1]


def _trail(run: Trajectory) -> list[str]:
    """A name for each of its beginnings, from no steps to all of them."""
    steps = ((turn.action.text, turn.observation.text) for turn in run.turns)
    return list(accumulate(steps, digest, initial=digest(run.screen)))


def _words(case: Case, action: str) -> str:
    """A click means little without its screen, whereas a command means the same on any."""
    if case.domain not in GUI_DOMAINS:
        return action
    # The words with the lowest hashes are a sample that similar screens share, so a large one costs no more to rank.
    hashes = sorted(map(zlib.crc32, set(case.before.encode(errors="replace").split())))
    return " ".join([action, *map(str, hashes[:SCREEN_WORDS])])
