"""One run through a simulated world."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.faults import Fault
from dreamenv.core.trajectory import Action, Observation, Trajectory, Turn, digest, write_trajectories
from dreamenv.core.world import Tool
from dreamenv.domains import Domain
from dreamenv.simulate.faults import Declared
from dreamenv.simulate.faults.injector import Injector
from dreamenv.simulate.history import History
from dreamenv.simulate.pipeline import Pipeline


class AsyncEpisode:
    """A simulated `Environment`. Steps made at the same time take effect in the order they were made."""

    def __init__(self, pipeline: Pipeline, seed: int, faults: Iterable[Declared] = (), instructions: str = "") -> None:
        self.seed = seed
        self.instructions = instructions
        """To the model, for every step from now on. The agent never sees them."""
        self._pipeline = pipeline
        # The history holds what happened, and the injector what the agent was shown.
        self._history = History(pipeline.start)
        self._injector = Injector(pipeline.setting, faults, seed, pipeline.start.position.screen)
        self._stepping = asyncio.Lock()

    @property
    def domain(self) -> Domain:
        return self._pipeline.domain

    @property
    def faults(self) -> list[Fault]:
        """Assign a list to change them from the next step on."""
        return list(self._injector.faults)

    @faults.setter
    def faults(self, faults: Iterable[Declared]) -> None:
        self._require_idle()
        self._injector.switch(faults)

    @property
    def tools(self) -> list[Tool]:
        """As the agent should be given them: a paginated one takes a cursor."""
        return self._injector.tools

    @property
    def screen(self) -> str:
        """What is on show now, in domains that have a screen."""
        return self._injector.screen if self._injector.faults else self._history.now.position.screen

    @property
    def steps(self) -> int:
        return len(self._injector.turns)

    @property
    def turns(self) -> tuple[Turn, ...]:
        return tuple(self._injector.turns)

    @property
    def trajectory(self) -> Trajectory:
        pipeline, faults = self._pipeline, [fault.written() for fault in self.faults]
        controls: dict[str, JsonValue] = {"faults": [*faults], "instructions": self.instructions}
        return Trajectory(
            domain=pipeline.domain.name,
            screen=pipeline.start.position.screen,
            task=pipeline.world.task,
            turns=self._injector.turns,
            meta={"world": pipeline.content, "seed": self.seed, **{k: v for k, v in controls.items() if v}},
        )

    async def reset(self) -> str:
        async with self._stepping:
            self._history = History(self._pipeline.start)
            self._injector.reset(self._history.screen(0))
        return self.screen

    async def step(self, action: Action | JsonValue, instruction: str = "") -> Observation:
        """Raises `SimulatorError`, and changes nothing, if no answer can be had. `instruction` is for this step."""
        pipeline, told = self._pipeline, (self.instructions.strip(), instruction.strip())

        async def take(action: Action) -> Observation:
            if any(told):
                observation = await pipeline.instructed(self._history, action, self.seed, *told)
            else:
                observation = await pipeline.answer(self._history, action, self.seed)
            self._history.add(Turn(action=action, observation=observation))
            return observation

        action = pipeline.domain.action(action)
        async with self._stepping:
            return await self._injector.step(action, take)

    def observe(self, action: Action | JsonValue, observation: Observation | str) -> None:
        """Add a step whose answer came from elsewhere, such as the real environment."""
        self._require_idle()
        action = self._pipeline.domain.action(action)
        seen = self._pipeline.domain.observation(observation) if isinstance(observation, str) else observation
        self._pipeline.adopt(self._history, turn := Turn(action=action, observation=seen))
        self._injector.turns.append(turn if seen.fault else self._history.turns[-1])

    def established(self, action: Action | JsonValue) -> Observation | None:
        """The answer that is certain now, if there is one. No step is taken, and the model is not asked."""
        return self._pipeline.established(self._history, self.domain.action(action))

    def undo(self) -> Turn:
        """Take back the last step and return it."""
        self._require_idle()
        if not self.steps:
            raise InputError("There is no step to undo.")
        turn = self._injector.pop()
        if turn.truth:
            self._history.pop()
        return turn

    def fork(self) -> Self:
        """An independent episode with the same past, faults and instructions, in the same world."""
        twin = type(self)(self._pipeline, self.seed, instructions=self.instructions)
        twin._history, twin._injector = self._history.copy(), self._injector.copy()
        return twin

    def fork_apart(self, *purpose: JsonValue) -> Self:
        """A fork whose guesses reach only forks made here for the same purpose, and which waits for no other."""
        twin = self.fork()
        twin.seed = int(digest(self.seed, self._history.now.position.trail, purpose), 16) % 2**53
        return twin

    def save(self, path: str | Path) -> None:
        write_trajectories(Path(path), [self.trajectory])

    async def close(self) -> None:
        """An episode holds nothing that needs releasing."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _require_idle(self) -> None:
        if self._stepping.locked():
            raise InputError("A step is still running in this episode. Await it first.")
