"""An agent given as `FILE.py:NAME` or `MODULE:NAME`."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import JsonValue

from dreamenv.agents.players import Briefing
from dreamenv.agents.user_code import load_agent
from dreamenv.core.protocols import Environment
from dreamenv.core.trajectory import digest


class NamedAgent:
    """Its file's text is part of its identity, so an edited agent is another one. It is pickled as that text."""

    def __init__(self, name: str, timeout: float | None = None) -> None:
        self._player, self._timeout = load_agent(name, timeout), timeout
        source, _, attribute = name.rpartition(":")
        self._code = Path(source).read_bytes() if source.lower().endswith(".py") else None
        self._name = f"{Path(source).name}:{attribute}"

    def identity(self) -> JsonValue:
        if self._code is None:
            return self._name
        return f"{self._name}@{digest(self._code.decode('utf-8-sig', 'replace').splitlines())[:8]}"

    async def play(self, briefing: Briefing, environment: Environment) -> str:
        return await self._player.play(briefing, environment)

    async def aclose(self) -> None:
        await self._player.aclose()

    def __reduce__(self) -> tuple[Callable[..., "NamedAgent"], tuple[object, ...]]:
        return _arrive, (self._name, self._code, self._timeout)


def _arrive(name: str, code: bytes | None, timeout: float | None) -> NamedAgent:
    if code is None:
        return NamedAgent(name, timeout)
    with TemporaryDirectory() as folder:
        Path(folder, name.rpartition(":")[0]).write_bytes(code)
        return NamedAgent(str(Path(folder, name)), timeout)
