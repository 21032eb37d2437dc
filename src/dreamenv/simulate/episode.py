"""One run through a simulated world."""

import asyncio
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Action, Observation, Trajectory, Turn, write_trajectories
from dreamenv.simulate.history import History
from dreamenv.simulate.pipeline import Pipeline


class AsyncEpisode:
    """A simulated `Environment`. Steps made at the same time take effect in the order they were made."""

    def __init__(self, pipeline: Pipeline, seed: int, history: History | None = None) -> None:
        self.seed = seed
        self._pipeline = pipeline
        self._history = history or History(pipeline.start)
        self._stepping = asyncio.Lock()

    @property
    def screen(self) -> str:
        """What is on show now, in domains that have a screen."""
        return self._history.now.position.screen

    @property
    def steps(self) -> int:
        return len(self._history.turns)

    @property
    def turns(self) -> tuple[Turn, ...]:
        return tuple(self._history.turns)

    @property
    def trajectory(self) -> Trajectory:
        pipeline = self._pipeline
        return Trajectory(
            domain=pipeline.domain.name,
            screen=pipeline.start.position.screen,
            task=pipeline.world.task,
            turns=self._history.turns,
            meta={"world": pipeline.content, "seed": self.seed},
        )

    async def reset(self) -> str:
        async with self._stepping:
            self._history = History(self._pipeline.start)
        return self.screen

    async def step(self, action: Action | JsonValue) -> Observation:
        """Raises `SimulatorError`, and changes nothing, if no answer can be had."""
        action = self._pipeline.domain.action(action)
        async with self._stepping:
            observation = await self._pipeline.answer(self._history, action, self.seed)
            self._history.add(Turn(action=action, observation=observation))
        return observation

    def observe(self, action: Action | JsonValue, observation: Observation | str) -> None:
        """Add a step whose answer came from elsewhere, such as the real environment."""
        self._require_idle()
        action = self._pipeline.domain.action(action)
        seen = self._pipeline.domain.observation(observation) if isinstance(observation, str) else observation
        self._pipeline.adopt(self._history, Turn(action=action, observation=seen))

    def undo(self) -> Turn:
        """Take back the last step and return it."""
        self._require_idle()
        if not self._history.turns:
            raise InputError("There is no step to undo.")
        return self._history.pop()

    def fork(self) -> Self:
        """An independent episode with the same past, in the same world."""
        return type(self)(self._pipeline, self.seed, self._history.copy())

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
