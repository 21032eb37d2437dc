"""The forms an agent can take, behind one contract: it is briefed, takes steps, and returns its answer."""

import asyncio
import inspect
import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from pydantic import JsonValue

from dreamenv.agents.loop import run_agent
from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Agent, Environment
from dreamenv.core.trajectory import Observation
from dreamenv.core.world import Tool
from dreamenv.domains import Domain

_EXTRAS = ("screen", "seed", "max_steps")
"""Passed to a function that has parameters of these names."""


class EpisodeOver(BaseException):
    """Raised in an agent that may take no more steps. Its own `except Exception` must not retry them."""


@dataclass(frozen=True)
class Briefing:
    """All that an agent is told. A task's checks and solution are not in it."""

    instruction: str
    tools: Sequence[Tool]
    domain: Domain
    screen: str
    seed: int
    max_steps: int


@runtime_checkable
class Player(Protocol):
    """An agent that can play any number of episodes at once."""

    def identity(self) -> JsonValue: ...

    async def play(self, briefing: Briefing, environment: Environment) -> str:
        """The answer. The environment enforces the step limit."""

    async def aclose(self) -> None: ...


AnyAgent = Player | Agent | Callable[..., Any]


def as_player(agent: AnyAgent) -> Player:
    if isinstance(agent, Player):
        return agent
    return Turns(agent) if hasattr(agent, "act") else Function(agent)


async def take_turns(agent: Agent, briefing: Briefing, environment: Environment) -> str:
    # One step beyond the limit, so that it is the environment that cuts the agent off.
    run = await run_agent(agent, environment, briefing.domain, briefing.max_steps + 1)
    return str(run.meta.get("answer", ""))


@dataclass(frozen=True)
class Turns:
    """An agent that is asked for one action at a time."""

    agent: Agent

    def identity(self) -> JsonValue:
        return type(self.agent).__name__

    async def play(self, briefing: Briefing, environment: Environment) -> str:
        return await take_turns(self.agent, briefing, environment)

    async def aclose(self) -> None:
        pass


class Function:
    """`function(instruction, tools, step)`, sync or async, which drives its own loop and returns its answer."""

    def __init__(self, function: Callable[..., Any], name: str = "", timeout: float | None = None) -> None:
        """`timeout` is how many seconds it may go without a step or an answer."""
        self._function, self._timeout = function, timeout
        self._name = name or getattr(function, "__name__", type(function).__name__)
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        try:
            signature = inspect.signature(function)
            self._extras = [name for name in _EXTRAS if name in signature.parameters]
            signature.bind("instruction", "tools", "step", **dict.fromkeys(self._extras))
        except (TypeError, ValueError):
            raise InputError(f"{self._name}: an agent is a function of (instruction, tools, step).") from None

    def identity(self) -> JsonValue:
        return self._name

    async def play(self, briefing: Briefing, environment: Environment) -> str:
        loop, waiting, names = asyncio.get_running_loop(), 0, {tool.name for tool in briefing.tools}

        def restart_clock() -> None:
            with suppress(RuntimeError):  # it has already run out
                clock.reschedule(None if waiting or self._timeout is None else loop.time() + self._timeout)

        async def step(action: Any, arguments: Any = None) -> Observation:
            nonlocal waiting
            is_name = isinstance(action, str) and (briefing.domain.name == "mcp" or action in names)
            if is_name or arguments is not None:
                action = {"name": action, "arguments": arguments}
            waiting += 1
            restart_clock()
            try:
                return await environment.step(action)
            finally:
                waiting -= 1
                restart_clock()

        def blocking_step(action: Any, arguments: Any = None) -> Observation:
            if loop.is_closed():
                raise EpisodeOver
            return asyncio.run_coroutine_threadsafe(step(action, arguments), loop).result()

        told = briefing.instruction, [shown_tool(tool) for tool in briefing.tools]
        extras = {name: getattr(briefing, name) for name in self._extras}
        try:
            async with asyncio.timeout(self._timeout) as clock:
                if self._is_async:
                    answer = await self._function(*told, step, **extras)
                else:
                    answer = await _in_thread(lambda: self._function(*told, blocking_step, **extras))
        except TimeoutError:
            if clock.expired():
                raise TimeoutError(f"no step or answer in {self._timeout:g} seconds") from None
            raise
        if isinstance(answer, str | None):
            return str(answer or "")
        if inspect.iscoroutine(answer):
            answer.close()
            raise TypeError("it returned a coroutine. Declare the agent with `async def`, and await that")
        return json.dumps(answer, ensure_ascii=False, default=str)

    async def aclose(self) -> None:
        pass


def shown_tool(tool: Tool) -> dict[str, Any]:
    """As MCP's tools/list gives it."""
    return tool.model_dump(exclude={"volatile", "inferred"}, exclude_none=True, by_alias=True)


async def _in_thread(work: Callable[[], Any]) -> Any:
    """Not asyncio's pool, which is small, and which keeps the process alive for an agent that hangs."""
    ended: Future[None] = Future()
    ended.set_running_or_notify_cancel()
    results: list[Any] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:  # a future cannot carry a StopIteration
            errors.append(error)
        ended.set_result(None)

    threading.Thread(target=run, name="agent", daemon=True).start()
    await asyncio.wrap_future(ended)
    if errors:
        raise errors[0]
    return results[0]
