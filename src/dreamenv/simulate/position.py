"""Where an episode stands, reduced to what can affect the next answer.

Recordings, an episode's own history and the store are all filed under the keys made here, so the rules for
when an answer still holds are written once.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from pydantic import JsonValue

from dreamenv.core.outcomes import is_passing, may_have_applied, reports_an_end
from dreamenv.core.trajectory import Action, Observation, Turn, digest
from dreamenv.core.world import Tool
from dreamenv.domains import Domain, Effect


@dataclass(frozen=True)
class Rules:
    domain: Domain
    tools: Mapping[str, Tool]
    atomic_errors: bool = False


@dataclass(frozen=True)
class Series:
    """The answers that one volatile read has given since the last write."""

    answers: str
    last: str
    moved: bool
    subjects: frozenset[str]
    """The read's argument values, such as a job's id."""


@dataclass(frozen=True)
class Position:
    rules: Rules
    screen: str = ""
    state: str = ""
    """Names the writes so far, with their answers."""
    trail: str = ""
    """Names every step so far."""
    unsettled: bool = False
    series: Mapping[str, Series] = field(default_factory=dict)

    def key(self, action: Action) -> str:
        """Equal wherever this action must get the same answer."""
        return self._key(action, {name: s.last for name, s in self.series.items() if s.moved and s.subjects})

    def key_of_passing_error(self, action: Action) -> str:
        """A passing error belongs to one exact history, so a retry never meets it again."""
        return digest(self.trail, action.text)

    def earlier_key(self, action: Action) -> str:
        """The key that this action had before any volatile read was seen to move."""
        return self._key(action, {})

    def still_holds(self, action: Action, earlier: Observation) -> bool:
        """Whether an answer under `earlier_key` has nothing to do with what has moved since."""
        if self.rules.domain.effect(action, self.rules.tools, self.screen, earlier.text) is Effect.WRITE:
            return False
        own = self.rules.domain.key(action)
        subjects = {subject for name, s in self.series.items() if s.moved and name != own for subject in s.subjects}
        return not any(re.search(rf"(?<!\w){re.escape(s)}(?!\w)", f"{action.text} {earlier.text}") for s in subjects)

    def _key(self, action: Action, moved: Mapping[str, str]) -> str:
        name = self.rules.domain.key(action)
        past = self.trail if self.rules.domain.recalls(action) else self.state
        return digest(past, name, self.series[name].answers if name in self.series else "", moved)

    def effect(self, turn: Turn) -> Effect:
        """What the turn did to the state."""
        seen = turn.observation
        if seen.is_error and seen.origin == "derived":  # our own refusals change nothing
            return Effect.READ
        effect = self.rules.domain.effect(turn.action, self.rules.tools, self.screen, seen.text)
        if effect is not Effect.UNSETTLE and self.unsettled:
            return Effect.WRITE
        if effect is Effect.WRITE and seen.is_error and self.rules.atomic_errors and not may_have_applied(seen.text):
            return Effect.READ
        return effect

    def after(self, turn: Turn) -> Self:
        action, text, effect = turn.action, turn.observation.text, self.effect(turn)
        name, screen = self.rules.domain.key(action), text if self.rules.domain.has_screen else ""
        position = replace(self, screen=screen, trail=digest(self.trail, action.text, text))
        if effect in (Effect.WRITE, Effect.UNSETTLE):
            return replace(position.changed(name, text), unsettled=self.unsettled or effect is Effect.UNSETTLE)
        if effect is Effect.VOLATILE and not passes(turn.observation):
            last, old = digest(text), self.series.get(name)
            moved = old is not None and (old.moved or old.last != last)
            series = Series(digest(old and old.answers, text), last, moved, frozenset(values_in(action.arguments)))
            if self.state and (old is None or old.last != last) and reports_an_end(text):
                # Work that a write began has ended, and may have changed anything.
                position = replace(position, state=digest(self.state, name, text))
            return replace(position, series={**self.series, name: series})
        return position

    def changed(self, *cause: str) -> Self:
        """The state after `cause`, in which nothing established earlier can be relied on."""
        moved = {name: series.last for name, series in self.series.items() if series.moved}
        return replace(self, state=digest(self.state, cause, moved), series={})


def passes(observation: Observation) -> bool:
    return observation.origin != "derived" and is_passing(observation.text, observation.is_error)


def values_in(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from values_in(inner)
    elif not isinstance(value, bool) and value not in (None, ""):
        yield str(value)
