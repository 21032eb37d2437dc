"""A model behind an OpenAI-compatible endpoint."""

import asyncio
import os
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Reply, Request
from dreamenv.models.settings import Settings

if TYPE_CHECKING:
    from dreamenv.models.connection import Connection


class EndpointModel:
    def __init__(
        self,
        name: str,
        base_url: str,
        api_key: str | None = None,
        settings: Settings | None = None,
        *,
        concurrency: int = 64,
        timeout: float | None = None,
        retries: int = 3,
        verbatim: bool = False,
    ) -> None:
        """`timeout` is the longest silence in seconds, which has to cover a queue and a long prompt.
        By default it is DREAMENV_TIMEOUT, or 600.

        `verbatim` adds no field to any message and leaves fitting the reply to the server, as a benchmark requires.
        """
        self.name, self.base_url, self.api_key = name, _checked(base_url), (api_key or "").strip()
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise InputError("The API key holds a line break or a character outside ASCII. Check DREAMENV_API_KEY.")
        self.settings = settings or Settings()
        self.concurrency, self.retries, self.verbatim = concurrency, retries, verbatim
        self.timeout = timeout or _usual_timeout()
        self._connections: dict[asyncio.AbstractEventLoop, Connection] = {}

    @property
    def plain(self) -> bool:
        return bool(self.settings.plain)

    def identity(self) -> JsonValue:
        # Not the address: a store must still replay after the server has moved or stopped.
        return {"endpoint": self.name, **self.settings.model_dump()}

    async def window(self) -> int:
        return await self._connection().window()

    async def complete(self, request: Request) -> Reply:
        return await self._connection().complete(request)

    async def aclose(self) -> None:
        if connection := self._connections.pop(asyncio.get_running_loop(), None):
            await connection.aclose()

    def _connection(self) -> "Connection":
        """Sockets belong to an event loop, so each loop gets its own."""
        loop = asyncio.get_running_loop()
        if loop not in self._connections:
            from dreamenv.models.connection import Connection  # slow to import, and known steps do without it

            self._connections = {other: kept for other, kept in self._connections.items() if not other.is_closed()}
            self._connections[loop] = Connection(self)
        return self._connections[loop]


def _usual_timeout() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get("DREAMENV_TIMEOUT") or 600)) < 1e8:
            return seconds
    raise InputError("DREAMENV_TIMEOUT should be a number of seconds, such as 120.")


def _checked(base_url: str) -> str:
    try:
        parts = urlsplit(base_url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and base_url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise InputError("The base URL should look like http://localhost:8000/v1.")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1").geturl()
