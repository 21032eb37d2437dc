"""The open episodes of one server, whichever interface opened them. Use it from one event loop."""

import asyncio
import logging
import secrets
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from dreamenv.agents.attempt import find_task
from dreamenv.core.errors import DreamenvError, InputError, SimulatorError, near_miss
from dreamenv.core.faults import Fault
from dreamenv.core.protocols import Model
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Action, Observation, Trajectory
from dreamenv.evaluate.verify import Score, require_judge, verify
from dreamenv.simulate.episode import AsyncEpisode
from dreamenv.simulate.simulator import Simulator

REMEMBERED_ENDINGS = 100_000
SIMULATOR_FAILED = "The simulator failed, and the episode is unchanged. The server's log says why."

log = logging.getLogger("dreamenv.serve")


class Refused(DreamenvError):
    """The server will not do this. The message is fit for a client, and is not the environment's answer."""

    status = 409


class Overloaded(Refused):
    status = 503


class Gone(Refused):
    status = 404


class OutOfSteps(Refused):
    pass


@dataclass(frozen=True)
class Limits:
    episodes: int = 1000
    steps: int = 1000
    """In one episode."""
    queued: int = 64
    """Steps sent to one episode and not yet answered."""
    idle_seconds: float = 1800
    request_bytes: int = 2**20


@dataclass(frozen=True)
class Hosted:
    """A world, and what the operator chose for its episodes. A client may choose another seed or task."""

    simulator: Simulator
    seed: int = 0
    task: str | None = None
    faults: Sequence[Fault] | None = None
    """In place of the world's."""
    instructions: str = ""

    def find_task(self, name: str | None) -> Task | None:
        name = name or self.task
        return find_task(self.simulator.world, name) if name else None

    def start(self, seed: int | None, task: Task | None) -> AsyncEpisode:
        faults = [
            *(self.simulator.world.faults if self.faults is None else self.faults),
            *(task.faults if task else ()),
        ]
        seed = self.seed if seed is None else seed
        return self.simulator.async_episode(seed, faults=faults, instructions=self.instructions)


@dataclass
class Entry:
    id: str
    world: str
    simulator: Simulator
    episode: AsyncEpisode
    task: Task | None
    used: float
    cut_off: bool = False
    outcome: dict[str, Any] = field(default_factory=dict)
    busy: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def trajectory(self) -> Trajectory:
        run = self.episode.trajectory
        meta = run.meta | ({"task": self.task.name} if self.task else {}) | self.outcome
        return run.model_copy(update={"meta": meta, "task": self.task.instruction if self.task else run.task})


class Registry:
    def __init__(
        self,
        worlds: Mapping[str, Hosted],
        limits: Limits | None = None,
        save: Callable[[Trajectory], None] | None = None,
        judge: Model | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`save` is given each episode that ends after a step or with an answer."""
        self.worlds, self.limits, self.judge = worlds, limits or Limits(), judge
        self._save, self._clock = save, clock
        self._open: dict[str, Entry] = {}
        self._ended: OrderedDict[str, str] = OrderedDict()

    def __len__(self) -> int:
        return len(self._open)

    def hosted(self, world: str) -> Hosted:
        if world not in self.worlds:
            raise Gone(
                f"There is no such world.{near_miss(world[:100], self.worlds)} Served: {', '.join(self.worlds)}."
            )
        return self.worlds[world]

    def open(self, world: str, seed: int | None = None, task: str | None = None, id: str | None = None) -> Entry:
        """A new episode with an id that nobody can guess, or the one with this `id`, begun if need be."""
        hosted = self.hosted(world)
        if id is None or not (id in self._open or id in self._ended):
            chosen = hosted.find_task(task)
            return self._admit(id, world, hosted.start(seed, chosen), chosen)
        entry = self.get(id)
        if seed not in (None, entry.episode.seed) or task not in (None, entry.task and entry.task.name):
            raise Refused("This episode began with another seed or task. Name a new episode.")
        return entry

    def get(self, id: str) -> Entry:
        if id not in self._open:
            raise Gone(f"This episode {self._ended.get(id, 'is not open')}. Start a new one.")
        self._open[id].used = self._clock()
        return self._open[id]

    def fork(self, entry: Entry) -> Entry:
        twin = self._admit(None, entry.world, self.get(entry.id).episode.fork(), entry.task)
        twin.cut_off = entry.cut_off
        return twin

    async def step(self, entry: Entry, action: Action | JsonValue, instruction: str = "") -> Observation:
        """`InputError` means a malformed action. After any error or a cancellation, there has been no step."""
        action = entry.simulator.domain.action(action)
        if len(action.text) > self.limits.request_bytes:
            raise Refused(f"The action is over the limit of {self.limits.request_bytes:,} characters.")
        async with self._turn(entry):
            limit = min(self.limits.steps, entry.task.max_steps if entry.task else self.limits.steps)
            if entry.episode.steps >= limit:
                entry.cut_off = True
                raise OutOfSteps(f"This episode has reached its limit of {limit} steps.")
            with _only_logged(entry):
                return await entry.episode.step(action, instruction)

    async def finish(self, entry: Entry, answer: str = "") -> Score:
        """Score the episode, if it has a task, and end it. If it cannot be scored, it stays open."""
        async with self._turn(entry):
            score, episode, answer = Score(), entry.episode, "" if entry.cut_off else answer
            if entry.task:
                require_judge(entry.task, self.judge)
                given: dict[str, Any] = {"environment": episode, "cut_off": entry.cut_off, "judge": self.judge}
                domain, screen = entry.simulator.domain, episode.trajectory.screen
                with _only_logged(entry):
                    score = await verify(entry.task, domain, episode.turns, answer, screen=screen, **given)
                    if score.reward is None:
                        raise SimulatorError(score.reasons[0])
                self._require_open(entry)  # meanwhile, its name may have gone to another
            entry.outcome = {"ending": "cut off" if entry.cut_off else "done", "answer": answer}
            entry.outcome |= vars(score) if entry.task else {}
            self._end(entry.id, "has finished")
            return score

    def close(self, id: str) -> None:
        """End the episode, if it is open, and free its id."""
        self._end(id, "")
        self._ended.pop(id, None)

    def close_all(self) -> None:
        for id in list(self._open):
            self.close(id)

    def expire(self) -> None:
        oldest = self._clock() - self.limits.idle_seconds
        for entry in [entry for entry in self._open.values() if not entry.busy and entry.used < oldest]:
            self._end(entry.id, f"expired after {self.limits.idle_seconds:g} idle seconds")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Expire idle episodes meanwhile, and save the rest afterwards."""

        async def sweep() -> None:
            while True:
                await asyncio.sleep(min(self.limits.idle_seconds / 4, 30))
                self.expire()

        sweeping = asyncio.create_task(sweep())
        try:
            yield
        finally:
            sweeping.cancel()
            self.close_all()

    def _admit(self, id: str | None, world: str, episode: AsyncEpisode, task: Task | None) -> Entry:
        if len(self) >= self.limits.episodes:
            self.expire()
        if len(self) >= self.limits.episodes:
            raise Overloaded(f"The server is at its limit of {len(self)} open episodes. End one, or try again later.")
        id = id or secrets.token_urlsafe(16)
        self._open[id] = Entry(id, world, self.worlds[world].simulator, episode, task, self._clock())
        return self._open[id]

    @asynccontextmanager
    async def _turn(self, entry: Entry) -> AsyncIterator[None]:
        if entry.busy >= self.limits.queued:
            raise Overloaded(f"This episode has {entry.busy} steps waiting already. Await them first.")
        entry.busy += 1
        try:
            async with entry.lock:
                self._require_open(entry)
                yield
        finally:
            entry.busy -= 1
            entry.used = self._clock()

    def _require_open(self, entry: Entry) -> None:
        if self.get(entry.id) is not entry:
            raise Gone("This episode was closed. Start a new one.")

    def _end(self, id: str, how: str) -> None:
        if (entry := self._open.pop(id, None)) is None:
            return
        # Remembered, so that a late call is refused instead of quietly starting from the beginning.
        self._ended[id] = how
        if len(self._ended) > REMEMBERED_ENDINGS:
            self._ended.popitem(last=False)
        if self._save and (entry.episode.steps or entry.outcome):
            try:
                self._save(entry.trajectory)
            except InputError as error:
                log.error("An episode of %s was not saved: %s", entry.world, error)


@contextmanager
def _only_logged(entry: Entry) -> Iterator[None]:
    """A failure's own words may name the operator's files and endpoint, or quote the model."""
    try:
        yield
    except Exception as error:  # not only ours: torch runs out of memory, and a user's model may raise anything
        is_unforeseen = not isinstance(error, DreamenvError)
        log.error("%s, after %d steps: %s", entry.world, entry.episode.steps, error, exc_info=is_unforeseen)
        raise SimulatorError(SIMULATOR_FAILED) from error
