"""How a real MCP server is reached, and how what it sends becomes tools and observations."""

import json
import re
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import urlsplit

from dreamenv.core.errors import InputError, RealEnvironmentError, install_advice
from dreamenv.core.files import validate
from dreamenv.core.schemas import wrapped_schema
from dreamenv.core.trajectory import Observation, read_trajectories
from dreamenv.core.world import Tool, World
from dreamenv.record.secrets import find_secrets, is_credential, link_secrets, placeholder

MAX_CHARACTERS = 1_000_000
"""Of one observation."""
MAX_EVENT_BYTES = 64 * 2**20
SHORTEST_HIDDEN = 8
"""A shorter setting, such as `1` or `debug`, would match ordinary text."""
HTTP_FAILURE = "Server returned an error response"
"""What the SDK puts in place of an HTTP error that holds no MCP reply."""
TEXT_SCHEMA = "dreamenv/textSchema"
"""In a tool's `_meta`: an output schema that only wraps the text. A twin offers it, but it would mislead a model."""

_DECLARED = {field.alias or name for name, field in Tool.model_fields.items()} - {"volatile", "inferred", "icons"}


@dataclass(frozen=True)
class McpServer:
    """A command that serves over stdio, or a streamable HTTP address."""

    command: Sequence[str] = field(default=(), repr=False)
    url: str = field(default="", repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise InputError("Name one server: its command after `--`, or its address with --url.")
        if (self.env and self.url) or (self.headers and self.command):
            raise InputError("--env is for a server's command, and --header is for --url.")
        if self.url and not re.fullmatch(
            r"https?://(?:[^\s/]*@)?(?:[\w.-]+|\[[\w:]+\])(?::\d+)?(?:[/?]\S*)?", self.url
        ):
            raise InputError("--url should look like https://host/mcp.")
        for name, value in self.headers.items():
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
                raise InputError("A header is `Name: value`, on one line, in ASCII.")
        if not find_spec("mcp_types"):  # which came with version 2 of the SDK
            raise RealEnvironmentError(f"MCP needs version 2 of its SDK. {install_advice('mcp')}")

    @property
    def label(self) -> str:
        """Without arguments, a path or a query, any of which may hold a credential."""
        return Path(self.command[0]).name if self.command else urlsplit(self.url).netloc.rpartition("@")[2]

    @cached_property
    def _settings(self) -> set[str]:
        """All variables and headers, and whatever looks like a credential in them, the address or the arguments."""
        given = [*self.env.values(), *self.headers.values()]
        found = {*given, *(re.split("[ =]", part)[-1] for value in self.headers.values() for part in value.split(";"))}
        found.update(value.rpartition(" ")[2] for value in self.headers.values())
        for before, argument in pairwise(self.command):
            name, value = [*re.split("=|: ", argument, maxsplit=1), ""][:2]
            found.update([argument] if before.startswith("-") and is_credential(before) else ())
            found.update([value, value.rpartition(" ")[2]] if is_credential(name) else ())
        for text in (*given, *self.command, self.url):
            found.update(find_secrets(text), *map(link_secrets, re.findall(r"\w+://\S+", text)))
        return found

    def hide(self, text: str, others: Iterable[str] = ()) -> str:
        """`text` without the settings that the server was given, in case it repeats them."""
        for value in sorted({*self._settings, *others}, key=len, reverse=True):
            for spelling in (value, json.dumps(value)[1:-1]):
                if len(value) >= SHORTEST_HIDDEN and spelling in text:
                    text = text.replace(spelling, placeholder(value))
        return text

    def hide_in(self, value: Any, others: Collection[str] = ()) -> Any:
        if isinstance(value, dict):
            return {name: self.hide_in(inner, others) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.hide_in(inner, others) for inner in value]
        return self.hide(value, others) if isinstance(value, str) else value

    @asynccontextmanager
    async def connect(self, log: TextIO, inherited: Mapping[str, str] | None = None) -> AsyncIterator[Any]:
        """The SDK's pair of message streams. A command's standard error goes to `log`."""
        import httpx2
        from mcp import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        if self.command:
            program, *arguments = self.command
            parameters = StdioServerParameters(command=program, args=arguments, env={**(inherited or {}), **self.env})
            async with stdio_client(parameters, log) as streams:
                yield streams
            return

        async def note_failure(response: httpx2.Response) -> None:
            if response.is_error and response.request.method == "POST":
                print(f"HTTP {response.status_code} {response.reason_phrase}", file=log, flush=True)

        # A stream may stay quiet for as long as it likes. Callers time their own requests.
        patience = httpx2.Timeout(30, read=None)
        async with (
            httpx2.AsyncClient(
                headers=self.headers, timeout=patience, event_hooks={"response": [note_failure]}
            ) as http,
            streamable_http_client(
                self.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    def failure(self, error: BaseException) -> str:
        """What went wrong with the connection, and what to try."""
        if self.command and isinstance(error, FileNotFoundError | PermissionError):
            return f"{self.command[0]}: cannot be started: {error.strerror}. Install the server, or give its full path."
        fix = "Check that its command runs by itself." if self.command else "Check --url and --header."
        return f"The MCP server {self.label} failed: {self.hide(str(error))[:500] or type(error).__name__}. {fix}"


def first_cause(error: BaseException) -> BaseException:
    """The SDK wraps a failure in one group for each of its layers."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def declared_tool(listed: Mapping[str, Any]) -> Tool:
    """One entry of tools/list, less any field that is not the protocol's."""
    fields = {name: value for name, value in listed.items() if name in _DECLARED and value is not None}
    tool = validate(Tool, fields, f"the server's tool '{listed.get('name')}'")
    inner = wrapped_schema(tool.outputSchema or {}) or {}
    if inner.get("type") != "string" or inner.keys() - {"type", "title", "description"}:
        return tool
    others = tool.meta if isinstance(tool.meta, dict) else {}
    return tool.model_copy(update={"meta": {**others, TEXT_SCHEMA: tool.outputSchema}})


def describe(name: str, instructions: str, tools: Iterable[Tool]) -> World:
    """What a simulator may be told. An output schema is left out: it describes data beside the text, not the text."""
    return World(
        domain="mcp",
        description=f"The MCP server {name}. {instructions}".strip(),
        tools=[tool.model_copy(update={"outputSchema": None}) for tool in tools],
    )


def result_text(result: Mapping[str, Any]) -> str:
    """A tools/call result as the agent reads it."""
    if not result.get("content") and result.get("structuredContent") is not None:
        return json.dumps(result["structuredContent"], ensure_ascii=False)
    return "\n".join(map(_block_text, result.get("content") or ()))


def _block_text(block: Mapping[str, Any]) -> str:
    inner = block.get("resource", block)
    if "text" in inner:
        return str(inner["text"])
    encoded = inner.get("data") or inner.get("blob")
    size = encoded and f"{len(encoded.rstrip('=')) * 3 // 4} bytes"
    facts = filter(None, (inner.get("uri"), inner.get("mimeType"), size))
    return f"[{block.get('type')} not shown: {', '.join(facts)}]"


def error_text(code: int, message: str) -> str:
    return f"MCP error {code}: {message.removeprefix(f'MCP error {code}: ')}"


def observed(text: str, is_error: bool) -> Observation:
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}\n[{len(text) - MAX_CHARACTERS} more characters not recorded]"
    return Observation(text=text, is_error=is_error)


def holds_writes(recording: Path) -> bool:
    """Whether an episode in this file may have changed a server, so that later ones begin somewhere else."""
    for run in read_trajectories(recording):
        start = validate(World, run.meta.get("start", {"domain": run.domain}), str(recording))
        reads = {tool.name for tool in start.tools if tool.reads}
        called = {turn.action.name for turn in run.turns if turn.observation.source == "real"}
        if run.domain == "mcp" and not (run.from_start and called <= reads):
            return True
    return False
