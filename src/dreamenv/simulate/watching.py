"""Watching a step's reply and reasoning as the model writes them."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from dreamenv.core.wire import CLOSE, END_THINK, MARKER, OPEN, THINK

INTERVAL = 0.05
"""Seconds between reports. Each holds the whole text, so one for every token would cost the square of its length."""


@dataclass(frozen=True)
class Progress:
    """All that has been written so far, to be shown in place of the last report. It has not been checked yet."""

    attempt: int
    """From 1. When it rises, what was shown has been thrown away."""
    text: str = ""
    reasoning: str = ""


Watcher = Callable[[Progress], object]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Tell `watcher` of the steps taken inside the block, in this task and those that it starts."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


class Feed:
    """One attempt's reports."""

    def __init__(self, watcher: Watcher, attempt: int) -> None:
        self._watcher, self._attempt, self._loop = watcher, attempt, asyncio.get_running_loop()
        self._is_open, self._last = True, Progress(0)
        self._unsent: tuple[str, str] | None = None
        self._pause: asyncio.TimerHandle | None = None
        self.ending: Callable[[str], int | None] = lambda text: None
        self.show("", "")

    def hear(self, text: str, reasoning: str) -> None:
        """A raw reply so far."""
        self._unsent = text, reasoning
        if not self._pause:
            self._flush()

    def show(self, text: str, reasoning: str) -> None:
        progress = Progress(self._attempt, *(part.encode(errors="replace").decode() for part in (text, reasoning)))
        if self._is_open and progress != self._last:
            self._last = progress
            try:
                self._watcher(progress)
            except Exception as error:  # a broken display must not cost the step
                self._loop.call_exception_handler({"message": "A step's watcher failed", "exception": error})

    def close(self) -> None:
        self._is_open = False

    def _flush(self) -> None:
        unsent, self._unsent, self._pause = self._unsent, None, None
        if unsent and self._is_open:
            text, reasoning = unsent
            before = self._last
            self.show(*provisional(text[: self.ending(text)], reasoning))
            if self._last != before:
                self._pause = self._loop.call_later(INTERVAL, self._flush)


@contextmanager
def feed(attempt: int) -> Iterator[Feed | None]:
    """None if nobody is watching."""
    if (watcher := _watcher.get()) is None:
        yield None
        return
    opened = Feed(watcher, attempt)
    try:
        yield opened
    finally:
        opened.close()


def provisional(text: str, reasoning: str) -> tuple[str, str]:
    """The observation and the reasoning in an unfinished reply. What may be only a draft counts as reasoning."""
    text = text.lstrip()
    if text.startswith(MARKER):
        return text.removeprefix(MARKER), reasoning
    if any(mark.startswith(text) for mark in (MARKER, OPEN, THINK)):
        return "", reasoning
    if not (reasoning or text.startswith(OPEN)):
        thought, _, text = text.removeprefix(THINK).partition(END_THINK)
        reasoning = _before_any_of(END_THINK, thought).strip()
    answer = text.partition(OPEN)[2].removeprefix("\n")
    answer = "" if MARKER.startswith(answer) else answer.removeprefix(MARKER)
    return _before_any_of(CLOSE, answer.partition(CLOSE)[0]).removesuffix("\n"), reasoning


def _before_any_of(tag: str, text: str) -> str:
    """Without the start of `tag`, if the text ends in one."""
    start = text.rfind("<")
    return text[:start] if start >= 0 and tag.startswith(text[start:]) else text
