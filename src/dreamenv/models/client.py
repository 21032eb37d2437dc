"""The HTTP side of an endpoint: what may be sent to it, how much is read from it, and what must never be shown."""

import base64
import re
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

import openai

from dreamenv.core.errors import BrokenReply

if TYPE_CHECKING:
    from dreamenv.models.endpoint import EndpointModel

MAX_RESPONSE_BYTES = 2**27
"""Several times the longest reply, streamed a token at a time."""
SHORTEST_HIDDEN = 8
"""A shorter value in a query is a setting such as `v=1`, and would match ordinary words."""


class Client(openai.AsyncOpenAI):
    def __init__(self, model: "EndpointModel") -> None:
        parts = urlsplit(model.base_url)
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        """Without credentials. The HTTP client logs each request's address, so it gets the password separately."""
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        basic = base64.b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        given = (value for value in query.values() if len(value) >= SHORTEST_HIDDEN)
        self._secrets = [secret for secret in (model.api_key, parts.query, password or user, basic, *given) if secret]
        super().__init__(
            base_url=self.address,
            api_key=model.api_key or "none",  # never OPENAI_API_KEY: it would go to whichever server was named
            default_query=query,
            max_retries=model.retries,
            timeout=openai.Timeout(model.timeout, connect=10),
            http_client=openai.DefaultAsyncHttpxClient(
                auth=(user, password) if basic else None, event_hooks={"response": [self._bound]}
            ),
        )

    @property
    def default_headers(self) -> Any:
        """OPENAI_CUSTOM_HEADERS and the like are set for other programs, so only OpenAI gets what they hold."""
        if self.address.lower().startswith("https://api.openai.com/"):
            return super().default_headers
        kinds = dict.fromkeys(("Accept", "Content-Type"), "application/json")
        return {**kinds, "User-Agent": self.user_agent, "Authorization": f"Bearer {self.api_key}"}

    def hide(self, text: str) -> str:
        """A server's words, without any credential that it repeats."""
        for secret in self._secrets:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "[key]", text)
        return text

    async def _bound(self, response: Any) -> None:
        """Every way of reading a body goes through `aiter_bytes`, an error's too."""

        async def bounded(*arguments: Any) -> AsyncIterator[bytes]:
            size = 0
            try:
                async with aclosing(whole(*arguments)) as pieces:
                    async for piece in pieces:
                        if (size := size + len(piece)) > MAX_RESPONSE_BYTES:
                            break
                        yield piece
            except Exception as error:  # which library's they are depends on openai's version
                how = "went silent" if "Timeout" in type(error).__name__ else "broke off"
                raise BrokenReply(f"{self.address} {how} part-way through its reply") from None
            if size > MAX_RESPONSE_BYTES:
                raise BrokenReply(f"{self.address} sent a reply of over {MAX_RESPONSE_BYTES // 2**20} MiB")

        whole, response.aiter_bytes = response.aiter_bytes, bounded
