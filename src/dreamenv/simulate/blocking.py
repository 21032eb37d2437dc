"""The blocking face of the async core. It works in threads, and in notebooks that already run an event loop."""

import asyncio
import os
import threading
from collections.abc import Coroutine, Iterable
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import JsonValue

from dreamenv.core.faults import Fault
from dreamenv.core.trajectory import Action, Observation, Trajectory, Turn
from dreamenv.core.world import Tool
from dreamenv.simulate.episode import AsyncEpisode
from dreamenv.simulate.faults import Declared

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def wait(work: Coroutine[Any, Any, T]) -> T:
    with _starting:
        if os.getpid() not in _loops:  # a forked process has the loop but not its thread
            _loops[os.getpid()] = loop = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="dreamenv", daemon=True).start()
    future = asyncio.run_coroutine_threadsafe(work, _loops[os.getpid()])
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


class Episode:
    """`AsyncEpisode` without the awaits."""

    def __init__(self, episode: AsyncEpisode) -> None:
        self._episode = episode
        self.seed = episode.seed

    @property
    def faults(self) -> list[Fault]:
        return self._episode.faults

    @faults.setter
    def faults(self, faults: Iterable[Declared]) -> None:
        self._episode.faults = faults

    @property
    def instructions(self) -> str:
        return self._episode.instructions

    @instructions.setter
    def instructions(self, instructions: str) -> None:
        self._episode.instructions = instructions

    @property
    def tools(self) -> list[Tool]:
        return self._episode.tools

    @property
    def screen(self) -> str:
        return self._episode.screen

    @property
    def steps(self) -> int:
        return self._episode.steps

    @property
    def turns(self) -> tuple[Turn, ...]:
        return self._episode.turns

    @property
    def trajectory(self) -> Trajectory:
        return self._episode.trajectory

    def reset(self) -> str:
        return wait(self._episode.reset())

    def step(self, action: Action | JsonValue, instruction: str = "") -> Observation:
        return wait(self._episode.step(action, instruction))

    def observe(self, action: Action | JsonValue, observation: Observation | str) -> None:
        self._episode.observe(action, observation)

    def undo(self) -> Turn:
        return self._episode.undo()

    def fork(self) -> Self:
        return type(self)(self._episode.fork())

    def save(self, path: str | Path) -> None:
        self._episode.save(path)

    def close(self) -> None:
        wait(self._episode.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def as_async(episode: Episode | AsyncEpisode) -> AsyncEpisode:
    """The same episode, not a copy."""
    return episode._episode if isinstance(episode, Episode) else episode
