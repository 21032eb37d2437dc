"""An episode's turns, with the position after each."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from dreamenv.core.trajectory import Observation, Turn
from dreamenv.domains import Effect
from dreamenv.simulate.files import Files
from dreamenv.simulate.position import Position, passes
from dreamenv.simulate.ranking import Ranking

RECENT = 500
"""Turns back that notes for the model look, so that a step costs no more late in an episode."""


@dataclass(frozen=True)
class Moment:
    position: Position
    files: Files | None
    established: str | None = None
    """The key that the turn leading here was the first to answer."""


class History:
    def __init__(self, start: Moment) -> None:
        self.turns: list[Turn] = []
        self.shown: dict[str, Observation] = {}
        """This episode's answers by key."""
        self._moments = [start]
        self._forget_measures()

    def _forget_measures(self) -> None:
        self._totals: dict[Callable[[Turn], int], list[int]] = {}
        self._ranking = Ranking()

    @property
    def now(self) -> Moment:
        return self._moments[-1]

    def screen(self, index: int) -> str:
        """What was on show before turn `index`, counted from 0."""
        return self._moments[index].position.screen

    def states(self) -> list[str]:
        """The states of the recent turns, the present one last."""
        return list(dict.fromkeys(moment.position.state for moment in self._moments[-RECENT:]))

    def add(self, turn: Turn, surprising: bool = False) -> None:
        """`surprising` says that the turn contradicts what was known, so the state is not what it was taken to be."""
        position, files = self.now.position, self.now.files
        if surprising:
            position, files = position.changed("surprise", turn.observation.text), files and files.doubted()
        if files and position.effect(turn) in (Effect.WRITE, Effect.UNSETTLE):
            files = files.after_write(turn)
        after, key = position.after(turn), position.key(turn.action)
        if files and after.unsettled:
            files = files.doubted()
        if turn.observation.instruction and turn.observation.origin == "generated":
            # Later answers build on this one, so they are not for episodes that were not instructed.
            after = after.changed("instructed", turn.action.text, turn.observation.text)
        is_new = key not in self.shown and not passes(turn.observation)
        if is_new:
            self.shown[key] = turn.observation
        self.turns.append(turn)
        self._moments.append(Moment(after, files, key if is_new else None))

    def pop(self) -> Turn:
        self.shown.pop(self._moments.pop().established or "", None)
        self._forget_measures()
        return self.turns.pop()

    def copy(self) -> Self:
        twin = type(self)(self._moments[0])
        twin.turns, twin.shown, twin._moments = list(self.turns), dict(self.shown), list(self._moments)
        return twin

    def size(self, measure: Callable[[Turn], int], first: int) -> int:
        """Of the turns from `first` on."""
        totals = self._totals.setdefault(measure, [0])
        for turn in self.turns[len(totals) - 1 :]:
            totals.append(totals[-1] + measure(turn))
        return totals[-1] - totals[first]

    def cut(self, measure: Callable[[Turn], int], room: int) -> int:
        """The first turn to show. Old turns go half a `room` at a time, so the cut stays put for many steps."""
        excess, block = self.size(measure, 0) - room, max(room // 2, 1)
        if excess <= 0:
            return 0
        return min(bisect_left(self._totals[measure], -(-excess // block) * block), len(self.turns))

    def bearing_on(self, query: str, before: int, count: int = 8) -> list[int]:
        """The turns before `before` that share the query's rarer words."""
        if not before:
            return []
        label = self.now.position.rules.domain.label
        for turn in self.turns[len(self._ranking) : before]:
            self._ranking.add(f"{label(turn.action)} {turn.observation.text}")
        # Latest first, so that a value is never shown without the change that came after it.
        return sorted((index for index in self._ranking.best(query, count) if index < before), reverse=True)
