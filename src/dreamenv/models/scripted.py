"""A model that says what it is told to, for tests."""

import inspect
import uuid
from collections.abc import Awaitable, Callable, Iterable, Sequence

from pydantic import JsonValue

from dreamenv.core.errors import SimulatorError
from dreamenv.core.protocols import Message, Reply, Request
from dreamenv.core.wire import CLOSE, OPEN

Line = str | Reply | Exception


class ScriptedModel:
    """Answers from a list, in order, or from a function of the messages.

    A string is an observation, a `Reply` is passed on as it is, and an exception is raised.
    """

    plain = False

    def __init__(
        self,
        script: Iterable[Line] | Callable[[Sequence[Message]], Line | Awaitable[Line]] = (),
        name: str | None = None,
        window: int = 262_144,
    ) -> None:
        """Only scripts with the same `name` share stored answers."""
        self.calls: list[Sequence[Message]] = []
        self._script = script if callable(script) else iter([script] if isinstance(script, str) else script)
        self._name = name or uuid.uuid4().hex
        self._window = window

    def identity(self) -> JsonValue:
        return {"scripted": self._name}

    async def window(self) -> int:
        return self._window

    async def complete(self, request: Request) -> Reply:
        self.calls.append(request.messages)
        line = self._script(request.messages) if callable(self._script) else next(self._script, None)
        if inspect.isawaitable(line):
            line = await line
        if line is None:
            raise SimulatorError(f"The script has no reply for call {len(self.calls)}.")
        if isinstance(line, Exception):
            raise line
        return line if isinstance(line, Reply) else Reply(f"{OPEN}\n{line}\n{CLOSE}")

    async def aclose(self) -> None:
        pass
