"""One step, one way through the stages. Everything that episodes of a world share lives here."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from weakref import WeakValueDictionary

from dreamenv.core.protocols import Model
from dreamenv.core.trajectory import Action, Observation, Trajectory, Turn, digest
from dreamenv.core.world import World
from dreamenv.domains import Domain, Effect
from dreamenv.domains.contract import refusal
from dreamenv.domains.tools import Swe
from dreamenv.simulate.faults.injector import Setting
from dreamenv.simulate.files import Files
from dreamenv.simulate.history import RECENT, History, Moment
from dreamenv.simulate.library import Library
from dreamenv.simulate.position import Position, Rules, passes
from dreamenv.simulate.predict import Predictor
from dreamenv.simulate.prompt import Note, Prompter
from dreamenv.simulate.ranking import Ranking
from dreamenv.simulate.recordings import Recordings
from dreamenv.simulate.store import Store


class Pipeline:
    def __init__(
        self,
        world: World,
        domain: Domain,
        runs: Sequence[Trajectory],
        template: Path,
        model: Model,
        store: Store,
        library: Library | None = None,
    ) -> None:
        self.world, self.domain, self.model, self.store = world, domain, model, store
        self.library = library
        tools = world.tools or domain.tools
        self.recordings = Recordings(
            runs, world, Rules(domain, {tool.name: tool for tool in tools}, world.atomic_errors)
        )
        self.setting = Setting(domain, self.recordings.rules.tools, runs)
        self.prompter = Prompter(world, domain, tools, template)
        # A world with its own tools has its own formats, which the file tools here would not match.
        exact_files = isinstance(domain, Swe) and world.files is not None and not world.tools
        self.start = Moment(
            Position(self.recordings.rules, domain.first_screen(world)), Files.of(world) if exact_files else None
        )
        self._queues: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()

    @cached_property
    def predictor(self) -> Predictor:
        """Made on first use, since it parses every recorded result and known steps do without it."""
        return Predictor(self.model, self.prompter, self.recordings.brackets())

    @cached_property
    def content(self) -> str:
        """Names what the world says, wherever its files are kept."""
        beside_the_point = {"domain", "prompt", "traces", "suggestions", "faults", "tasks", "database"}
        fields = self.world.model_dump(exclude=beside_the_point, exclude_defaults=True)
        fields |= {"database": self.library.content} if self.library else {}
        return digest(self.domain.name, fields, [digest(run.to_line()) for run in self.recordings.runs])

    @cached_property
    def setup(self) -> str:
        """Names all that bears on the model's answers, except the seed."""
        return digest(self.content, self.prompter.templates, self.model.identity())

    def pin(self, store: Store) -> None:
        """Keep answers in `store`, where they hold whichever model and prompts gave them."""
        self.store, self.setup = store, self.content

    async def answer(self, history: History, action: Action, seed: int) -> Observation:
        if established := self.established(history, action):
            return established
        position, scope = history.now.position, scope_of(self.setup, seed)
        if stored := self._stored(scope, position, action):
            return stored
        # One at a time in each state of each seed, so that every answer sees those before it.
        queue = self._queues.setdefault((asyncio.get_running_loop(), seed, position.state), asyncio.Lock())
        async with queue:
            return self._stored(scope, position, action) or await self._generate(scope, history, action, seed)

    async def instructed(self, history: History, action: Action, seed: int, episode: str, step: str) -> Observation:
        """Only the model can tell whether an instruction bears on a step, so what is known is just a note to it."""
        position, shared = history.now.position, scope_of(self.setup, seed)
        known = self.established(history, action)
        if known and known.source == "contract":
            return known
        scope, key = digest(shared, episode, step), digest(position.trail, action.text)
        async with self._queues.setdefault((asyncio.get_running_loop(), scope, key), asyncio.Lock()):
            if not (seen := self.store.get(scope, key)):
                notes = list(self.notes(shared, history, action))
                if usual := known or self._stored(shared, position, action):
                    title = "The answer if no instruction applies"
                    notes.insert(0, self.prompter.example(title, Turn(action=action, observation=usual)))
                predictor = copy(self.predictor)
                predictor.prompter = self.prompter.instructed(episode, step, self.model.plain)
                seen = await predictor.predict(history, action, notes, digest(seed, position.trail, action.text))
                if not self.store.put(scope, key, Turn(action=action, observation=seen), None):
                    seen = self.store.get(scope, key) or seen
        # An answer that the instruction left alone is as certain as it was.
        as_known = {"origin": known.origin, "is_error": known.is_error} if known and known.text == seen.text else {}
        return seen.model_copy(update={"instruction": "\n".join(filter(None, (episode, step))), **as_known})

    def established(self, history: History, action: Action) -> Observation | None:
        """The answer that needs neither the model nor its earlier guesses for other episodes."""
        position, files = history.now.position, history.now.files
        if refused := refusal(action, position.rules.tools, complete="tools" not in self.world.inferred):
            return refused
        if files and (derived := files.answer(action)):
            return derived
        if self.library and (derived := self.library.answer(action, history.turns)):
            return derived
        seen = _look_up(lambda key: history.shown.get(key) or self.recordings.answers.get(key), position, action)
        return seen and Observation(text=seen.text, is_error=seen.is_error, source="known", origin=seen.origin)

    def adopt(self, history: History, turn: Turn) -> None:
        """Add a turn that was answered elsewhere. If it contradicts what was known, none of that is known any more."""
        if turn.truth is None:
            return
        turn = turn.truth
        if turn.observation.instruction:  # it was free to differ
            return history.add(turn)
        expected, seen = self.established(history, turn.action), turn.observation
        agrees = expected is not None and expected.text == seen.text
        if expected and agrees and expected.origin == "derived":
            turn = Turn(action=turn.action, observation=expected)  # so that the files follow the step
        history.add(turn, surprising=expected is not None and not agrees and not passes(seen))

    def _stored(self, scope: str, position: Position, action: Action) -> Observation | None:
        passing = self.store.get(scope, position.key_of_passing_error(action))
        return passing or _look_up(lambda key: self.store.get(scope, key), position, action)

    async def _generate(self, scope: str, history: History, action: Action, seed: int) -> Observation:
        position, notes = history.now.position, list(self.notes(scope, history, action))
        observation = await self.predictor.predict(history, action, notes, digest(seed, position.trail, action.text))
        turn = Turn(action=action, observation=observation)
        key = position.key_of_passing_error(action) if passes(observation) else position.key(action)
        effect = self.domain.effect(action, position.rules.tools, position.screen, observation.text)
        is_fact = effect is Effect.READ and not passes(observation) and not self.domain.recalls(action)
        if self.store.put(scope, key, turn, position.state if is_fact else None):
            return observation
        return self.store.get(scope, key) or observation

    def notes(self, scope: str, history: History, action: Action) -> Iterator[Note]:
        position, files, example = history.now.position, history.now.files, self.prompter.example
        states = history.states()

        def when(state: str) -> str:
            return "True in this world now" if state == position.state else "True in this world before later writes"

        if files and not refusal(action, position.rules.tools, True) and (last_known := files.last_known(action)):
            yield Note("The result from the files as last known; other writes or files may change it", last_known.text)
        facts = self.store.reads(scope, states, history.shown)
        own = {(turn.action.text, turn.observation.text) for turn in history.turns[-RECENT:]} if facts else set()
        facts = [fact for fact in facts if (fact[1].action.text, fact[1].observation.text) not in own]
        ranking = Ranking(f"{self.domain.label(turn.action)} {turn.observation.text}" for _, turn in facts)
        order = list(
            dict.fromkeys([*ranking.best(self.domain.label(action), len(facts)), *reversed(range(len(facts)))])
        )
        shared = [example(when(facts[index][0]), facts[index][1]) for index in order]
        yield from shared[:3]
        for seen, is_fact in self.recordings.nearest(action, position.screen, states):
            title = when(seen.position.state) if is_fact else "Recorded in another run, whose state may differ"
            yield example(title, seen.turn, seen.position.screen)
        yield from shared[3:]


def scope_of(setup: str, seed: int) -> str:
    """What the answers that a seed's episodes share are filed under in a store."""
    return digest(setup, seed)


def _look_up(find: Callable[[str], Observation | None], position: Position, action: Action) -> Observation | None:
    if found := find(position.key(action)):
        return found
    earlier = find(position.earlier_key(action)) if position.series else None
    return earlier if earlier and position.still_holds(action, earlier) else None
