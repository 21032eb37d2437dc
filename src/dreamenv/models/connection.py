"""One event loop's conversation with an endpoint, and what it has learnt that the server accepts."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import openai

from dreamenv.core.errors import BrokenReply, ContextOverflow, SimulatorError, near_miss
from dreamenv.core.protocols import Reply, Request
from dreamenv.core.trajectory import Usage
from dreamenv.core.wire import CHARACTERS_PER_TOKEN, END_THINK, REPLY_TOKENS, check_progress
from dreamenv.models.client import Client

if TYPE_CHECKING:
    from dreamenv.models.endpoint import EndpointModel

ASSUMED_WINDOW = 262_144
OLLAMA_WINDOW = 4_096
"""Ollama's smallest default. It cuts a longer prompt without saying so."""

# Checked in order, since one name may be part of another.
_OPTIONAL = ("stream_options", "top_k", "min_p", "top_p", "temperature", "seed", "max_tokens", "stream")
_OVERFLOW = re.compile(r"context[ _](?:length|size|window)|prompt is too long|maximum (?:allowed|model) length", re.I)
_WINDOW = re.compile(r"(?:context[ _](?:length|size|window)|n_ctx)\D{0,12}([1-9]\d{2,8})", re.I)
_OUTPUT_LIMIT = re.compile(r"at most ([1-9]\d{0,8}) completion tokens")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Connection:
    def __init__(self, model: "EndpointModel") -> None:
        self._model = model
        self._client = Client(model)
        self._address = self._client.address
        self._slots = asyncio.Semaphore(model.concurrency)
        self._asking = asyncio.Lock()
        self._window = model.settings.window
        self._max_tokens = model.settings.max_tokens or REPLY_TOKENS
        self._served: list[str] = []
        self._refused: set[str] = set()

    async def aclose(self) -> None:
        await self._client.close()

    async def window(self) -> int:
        async with self._asking:
            if self._window is None:
                self._window = await self._reported_window() or ASSUMED_WINDOW
        return self._window

    async def _reported_window(self) -> int | None:
        if self._client.base_url.port == 11434:
            return OLLAMA_WINDOW
        # Not every server lists its models, and a fault here will show again in the request that matters.
        with suppress(openai.APIError, BrokenReply, TimeoutError, *_MALFORMED):
            async with asyncio.timeout(min(self._model.timeout, 10)):
                listing: Any = await self._client.get("/models", cast_to=object, options={"max_retries": 0})
            cards = {str(card["id"]): card for card in listing["data"]}
            self._served = list(cards)
            card = cards.get(self._model.name) or listing["data"][0]
            if card.get("owned_by") == "library":
                return OLLAMA_WINDOW
            if self._model.name in cards or len(cards) == 1:
                return max(int(card.get("max_model_len") or card.get("context_length") or card["meta"]["n_ctx"]), 0)
        return None

    async def complete(self, request: Request) -> Reply:
        messages = request.messages
        size = sum(len(message["content"]) for message in messages)
        room: int | None = max(await self.window() - size // CHARACTERS_PER_TOKEN - 8 * len(messages), 256)
        if self._model.verbatim:  # a guess at the prompt's tokens must not shorten a benchmark's reply
            room = await self.window()
        async with self._slots:
            for _ in range(len(_OPTIONAL) + 3):
                body = self._body(request, room)
                try:
                    # A server that sends only keep-alives is never silent, so there is an overall limit too.
                    async with asyncio.timeout(6 * self._model.timeout):
                        return await self._ask(body, request)
                except (openai.APIError, TimeoutError) as error:
                    if _OVERFLOW.search(str(error)):
                        if window := _WINDOW.search(str(error)):
                            self._window = min(await self.window(), int(window[1]))
                        if room is None:
                            raise ContextOverflow(self._quote(error)) from None
                        room = None  # let the server, which can count the tokens, fit the reply
                    elif not self._learn_from(error, body):
                        raise self._explain(error) from None
        raise SimulatorError(f"{self._address} refused every form of the request.")

    def _body(self, request: Request, room: int | None) -> dict[str, Any]:
        settings = self._model.settings
        # JSON can carry half a surrogate pair, but a request cannot.
        messages: list[Any] = [
            {**m, "content": m["content"].encode(errors="replace").decode()} for m in request.messages
        ]
        body: dict[str, Any] = {
            "model": self._model.name,
            # Without a reasoning field, Qwen's chat template drops all that comes before a closing think tag.
            "messages": [
                {**m, "reasoning_content": "\n"}
                if m["role"] == "assistant" and END_THINK in m["content"] and not self._model.verbatim
                else m
                for m in messages
            ],
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "top_k": settings.top_k,
            "min_p": 0,  # llama.cpp's default is 0.05
            "seed": request.seed,
        }
        if "stream" not in self._refused:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if room is not None:
            room = min(room, settings.max_tokens or request.max_tokens or room)
            body["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = min(
                self._max_tokens, room
            )
        if messages[-1]["role"] == "assistant":
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        return {name: value for name, value in body.items() if name not in self._refused}

    def _learn_from(self, error: Exception, body: dict[str, Any]) -> bool:
        """Note a setting that the server refused. False if that was not the trouble."""
        if not isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError):
            return False
        if limit := _OUTPUT_LIMIT.search(error.message):
            self._max_tokens = int(limit[1])
            return True
        named = [name for name in _OPTIONAL if name in body and re.search(rf"\b{name}\b", error.message)]
        self._refused.update([error.param] if error.param in named else named[:1])
        return bool(named)

    async def _ask(self, body: dict[str, Any], request: Request) -> Reply:
        # Raw chunks: building the client's typed objects for every token costs more than the rest of a step.
        stream = await self._client.post(
            "/chat/completions", body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
        )
        try:
            return await _gather(_chunks(stream), request, 40 * self._max_tokens)
        except _MALFORMED:
            raise BrokenReply(f"{self._address} broke off, or sent something other than a chat completion") from None
        finally:
            await stream.close()

    def _quote(self, error: Exception) -> str:
        body = getattr(error, "body", None)
        message = str(body.get("message") or body) if isinstance(body, dict) else str(error)
        return " ".join(self._client.hide(message).encode(errors="replace").decode().split())[:300].rstrip(".")

    def _explain(self, error: Exception) -> SimulatorError:
        match error:
            case TimeoutError() | openai.APITimeoutError():
                return SimulatorError(
                    f"{self._address} did not answer in time. Check the server's load, or raise DREAMENV_TIMEOUT."
                )
            case openai.APIConnectionError():
                return SimulatorError(
                    f"Cannot reach {self._address}, or it hung up. Start the server, or correct --base-url."
                )
            case openai.AuthenticationError() | openai.PermissionDeniedError():
                return SimulatorError(
                    f"{self._address} refused the API key (HTTP {error.status_code}). Check DREAMENV_API_KEY."
                )
            case openai.NotFoundError():
                hint = near_miss(self._model.name, set(self._served) - {self._model.name})
                served = f" It serves: {', '.join(self._served[:10])}." if self._served else ""
                return SimulatorError(
                    f"{self._address} answered 404 for the model '{self._model.name}'. Check --model, and that"
                    f" --base-url ends in /v1.{hint}{served}"
                )
            case openai.APIStatusError():
                return SimulatorError(f"{self._address} answered HTTP {error.status_code}: {self._quote(error)}.")
        return BrokenReply(f"{self._address} failed part-way: {self._quote(error)}")


async def _chunks(stream: "openai.AsyncStream[Any]") -> AsyncIterator[Any]:
    if "json" in stream.response.headers.get("content-type", ""):  # the server does not stream
        yield json.loads(await stream.response.aread())
    else:
        async for chunk in stream:
            yield chunk


async def _gather(chunks: AsyncIterator[Any], request: Request, limit: int) -> Reply:
    def whole() -> str:
        # Some servers repeat the message that they continue.
        return text if text.startswith(request.begun) else request.begun + text

    text = reasoning = ""
    finish, usage, checked = None, Usage(), 0
    async for chunk in chunks:
        if counts := chunk.get("usage"):
            usage = Usage(
                prompt_tokens=counts.get("prompt_tokens") or 0,
                cached_tokens=(counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
                output_tokens=counts.get("completion_tokens") or 0,
            )
        for choice in chunk.get("choices") or ():
            part = choice.get("delta") or choice.get("message") or {}
            text += part.get("content") or ""
            reasoning += part.get("reasoning") or part.get("reasoning_content") or ""
            finish = choice.get("finish_reason") or finish
        if request.on_text:
            request.on_text(request.begun if request.begun.startswith(text) else whole(), reasoning)
        # Only once it has run past the end, since the token counts come last.
        if finish is None and request.begun and (request.ending(whole()) or len(whole())) < len(whole()):
            return Reply(whole(), reasoning, True, usage)
        if finish is None and len(text) + len(reasoning) > checked + 500:
            checked = len(text) + len(reasoning)
            check_progress(text if text.strip() else reasoning)
            if checked > limit:
                return Reply(whole(), reasoning, False, usage)
    if finish in (None, "abort", "error"):  # the server's doing, so it must not count against the model
        raise ValueError("no finish reason")
    return Reply(whole(), reasoning, finish not in ("length", "content_filter"), usage)
