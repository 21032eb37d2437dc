"""Between an agent and its environment: keeps the turns and the limit, notes whose failure it was, and scores."""

import asyncio
from typing import Any

from pydantic import JsonValue

from dreamenv.agents.players import EpisodeOver
from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Environment, Model
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Action, Observation, Turn
from dreamenv.domains import Domain
from dreamenv.evaluate.verify import Score, verify

SPARE_MISTAKES = 3


class Referee:
    """The `Environment` that the agent is given, for one episode that has already begun."""

    def __init__(self, environment: Environment, domain: Domain, screen: str, max_steps: int, is_real: bool) -> None:
        self._environment, self._domain, self._screen = environment, domain, screen
        self._max_steps, self._is_real = max_steps, is_real
        self._malformed = 0
        self._stepping = asyncio.Lock()
        self.turns: list[Turn] = []
        self.cut_off = False
        self.failure: Exception | None = None
        """The environment's, which the agent is never shown."""
        self.over = asyncio.Event()

    async def reset(self) -> str:
        return self._screen

    async def step(self, action: Action | JsonValue) -> Observation:
        # Shielded: a step that the agent stops waiting for still happens, so it has to be in the turns.
        result = await asyncio.shield(self._step(action))
        if isinstance(result, BaseException):
            raise result
        return result

    async def close(self) -> None:
        """Let the steps under way finish, and allow no more."""
        async with self._stepping:
            self.over.set()

    async def score(self, task: Task, answer: str | None, judge: Model | None) -> Score:
        """`answer` is None if the agent was stopped. One given after it was cut off does not count."""
        said = None if self.cut_off else answer
        given: dict[str, Any] = {"environment": self._environment, "screen": self._screen, "judge": judge}
        return await verify(task, self._domain, self.turns, said or "", cut_off=said is None, **given)

    async def _step(self, given: Action | JsonValue) -> Observation | BaseException:
        async with self._stepping:
            if self.over.is_set():
                return EpisodeOver()
            # Malformed actions are not steps, so they have a limit of their own.
            if len(self.turns) >= self._max_steps or self._malformed > self._max_steps + SPARE_MISTAKES:
                self.cut_off = True
                self.over.set()
                return EpisodeOver()
            action = None
            try:
                action = self._domain.action(given)
                seen = await self._environment.step(action)
            except Exception as error:
                # A real environment may be unable to read an action that its domain allows.
                if isinstance(error, InputError) and (action is None or self._is_real):
                    self._malformed += 1
                    return error
                self.failure = error
                self.over.set()
                return EpisodeOver()
            self.turns.append(Turn(action=action, observation=seen))
            return Observation(text=seen.text, is_error=seen.is_error)
