"""Which recordings may answer for a world, and which only serve as examples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dreamenv.core.files import json_or_none
from dreamenv.core.outcomes import masked
from dreamenv.core.trajectory import Action, Observation, Trajectory, Turn
from dreamenv.core.world import World
from dreamenv.domains import Effect
from dreamenv.simulate.position import Position, Rules, passes
from dreamenv.simulate.ranking import Ranking


@dataclass(frozen=True)
class Sighting:
    """One recorded turn, and where its run stood."""

    run: int
    index: int
    turn: Turn
    position: Position
    effect: Effect

    @property
    def is_stable_read(self) -> bool:
        tool = self.position.rules.tools.get(self.turn.action.name)
        return self.effect is Effect.READ and (tool is None or tool.reads)


def sight(runs: Sequence[Trajectory], rules: Rules) -> dict[str, list[Sighting]]:
    """The recorded turns, grouped by the key under which they ought to agree."""
    groups = defaultdict(list)
    for number, run in enumerate(runs):
        position = Position(rules, run.screen)
        if not run.from_start:
            position = replace(position, state=f"unknown {number}", trail=f"unknown {number}")
        for index, turn in enumerate(run.turns):
            if (
                turn.observation.origin == "recorded"
                and turn.observation.source != "fault"
                and not passes(turn.observation)
            ):
                groups[position.key(turn.action)].append(Sighting(number, index, turn, position, position.effect(turn)))
            position = position.after(turn.truth) if turn.truth else position
    return groups


def disagree(group: Sequence[Sighting]) -> bool:
    return len({sighting.turn.observation.text for sighting in group}) > 1


def _changes_within_a_run(group: Sequence[Sighting]) -> bool:
    return len({(s.run, s.turn.observation.text) for s in group}) > len({s.run for s in group})


class Recordings:
    def __init__(self, runs: Sequence[Trajectory], world: World, rules: Rules) -> None:
        self.runs = runs
        self._groups = sight(runs, rules)
        self.restless = {
            group[0].turn.action.name
            for group in self._groups.values()
            if _changes_within_a_run(group) and group[0].is_stable_read
        } & rules.tools.keys()
        """Reads that were seen to change with no write between, whatever the world says of them."""
        if self.restless:
            volatile = {name: rules.tools[name].model_copy(update={"volatile": True}) for name in self.restless}
            rules = replace(rules, tools={**rules.tools, **volatile})
            self._groups = sight(runs, rules)
        self.rules = rules
        self.trusted, self.verdict = self._who_shares_the_start(world)
        self.answers = dict(self._answers())

    def _who_shares_the_start(self, world: World) -> tuple[set[int], str]:
        whole = {number for number, run in enumerate(self.runs) if run.from_start}
        if world.shared_start is not None:
            return (whole, "declared") if world.shared_start else (set(), "the world declares that they do not")
        if len(whole) == 1 and world.state is None and world.files is None:
            screen = self.runs[min(whole)].screen.rstrip("\n")
            if screen in ("", self.rules.domain.first_screen(world)):
                return whole, "the only recording defines the start"
        if not self.rules.domain.reads_show_start:
            return set(), "in this domain only 'shared_start: true' can say that they do"
        overlapping: set[int] = set()
        agreed = 0
        for group in self._groups.values():
            first, runs = group[0], {sighting.run for sighting in group}
            if len(runs) > 1 and disagree(group) and not self._may_differ(group):
                return set(), f"runs disagree about {self.rules.domain.label(first.turn.action)[:120]}"
            if len(runs) > 1 and first.is_stable_read and _is_telling(first.turn.observation):
                overlapping |= runs
                agreed += 1
        return (
            overlapping,
            f"{agreed} reads recur across runs and all agree" if agreed else "no read recurs across runs",
        )

    def _may_differ(self, group: Sequence[Sighting]) -> bool:
        """Whether runs with the same start could have had these different answers."""
        if group[0].is_stable_read:
            return False
        texts, tool = {s.turn.observation.text for s in group}, self.rules.tools.get(group[0].turn.action.name)
        if (
            group[0].effect is Effect.VOLATILE
            and tool
            and ("volatile" not in tool.inferred or tool.name in self._movers)
        ):
            return True
        return len(set(map(masked, texts))) == 1

    @cached_property
    def _movers(self) -> set[str]:
        """Volatile tools that were seen to move within a run."""
        sightings = (
            sighting for group in self._groups.values() for sighting in group if sighting.effect is Effect.VOLATILE
        )
        return {
            s.turn.action.name
            for s in sightings
            if s.position.after(s.turn).series[self.rules.domain.key(s.turn.action)].moved
        }

    def _answers(self) -> Iterator[tuple[str, Observation]]:
        # A tool that once answered the same call differently may do so for any call.
        erratic = {
            g[0].turn.action.name for g in self._groups.values() if disagree(g) and g[0].effect is not Effect.VOLATILE
        }
        for key, group in self._groups.items():
            trusted = any(sighting.run in self.trusted for sighting in group)
            if trusted and not disagree(group) and group[0].turn.action.name not in erratic - {""}:
                seen = group[0].turn.observation
                yield key, Observation(text=seen.text, is_error=seen.is_error, source="known", origin="recorded")

    def brackets(self) -> dict[str, str]:
        """For each tool whose results are all JSON objects, or all JSON lists, how they begin."""
        openings = defaultdict(set)
        for turn in (group[0].turn for group in self._groups.values() if not group[0].turn.observation.is_error):
            is_json = isinstance(json_or_none(turn.observation.text), dict | list)
            openings[turn.action.name].add(turn.observation.text[0] if is_json else "")
        return {name: min(found) for name, found in openings.items() if name and found in ({"{"}, {"["})}

    def nearest(
        self, action: Action, screen: str, states: Sequence[str], count: int = 3
    ) -> list[tuple[Sighting, bool]]:
        """Examples for the model, best first, each with whether it is a read of this episode's own past or present."""
        if not self._groups:
            return []
        age = {state: index for index, state in enumerate(states)}

        def recency(sighting: Sighting) -> int:
            return (
                age.get(sighting.position.state, -1) if sighting.run in self.trusted and sighting.is_stable_read else -1
            )

        sightings, ranking = self._examples
        close = [sightings[index] for index in ranking.best(self._words(action, screen), 50)]
        close.sort(key=lambda s: (s.turn.action.name != action.name, -recency(s) if s.turn.action == action else 2))
        distinct = {(s.turn.action.text, s.turn.observation.text): s for s in reversed(close)}
        chosen = [s for s in close if distinct[s.turn.action.text, s.turn.observation.text] is s][:count]
        return [(sighting, recency(sighting) >= 0) for sighting in chosen]

    @cached_property
    def _examples(self) -> tuple[list[Sighting], Ranking]:
        sightings = [s for group in self._groups.values() for s in {s.turn.observation.text: s for s in group}.values()]
        return sightings, Ranking(self._words(s.turn.action, s.position.screen) for s in sightings)

    def _words(self, action: Action, screen: str) -> str:
        # A click means little without its screen, whereas a command means the same on any.
        return f"{self.rules.domain.label(action)} {screen if self.rules.domain.shows_screen(2) else ''}"


def _is_telling(observation: Observation) -> bool:
    """Errors and empty results would agree in any two worlds."""
    return not observation.is_error and observation.text.strip() not in ("", "[]", "{}", "null", "None")
