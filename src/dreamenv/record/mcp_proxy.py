"""A stdio MCP server that relays every message to a real one, and records the tool calls. It can guard them too."""

import asyncio
import os
import re
import signal
import sys
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from dreamenv.core.errors import DreamenvError, InputError, RealEnvironmentError
from dreamenv.core.trajectory import Turn
from dreamenv.core.world import Tool
from dreamenv.domains import find_domain
from dreamenv.record.live_file import LiveFile
from dreamenv.record.mcp_server import (
    HTTP_FAILURE,
    McpServer,
    declared_tool,
    describe,
    error_text,
    first_cause,
    holds_writes,
    observed,
    result_text,
)

GRACE_SECONDS = 1
"""For answers still on their way when the client closes its end."""
RECENT_CALLS = 50
"""That a guard is told of."""

Guard = Callable[[dict[str, Any], Sequence[Tool], Sequence[Turn]], Awaitable[str | None]]
"""Given a call, the declared tools and the recent calls, it says why the call must not go on, or None if it may."""

_CREDENTIAL = re.compile("key|token|secret|passw|credential", re.IGNORECASE)


class Listener:
    """Follows a session's messages, and records what they say of the tools."""

    def __init__(self, server: McpServer, file: LiveFile, source: str, warn: Callable[[str], None]) -> None:
        self._server, self._file, self._source, self._warn = server, file, source, warn
        self._inherited = [value for name, value in os.environ.items() if _CREDENTIAL.search(name)]
        self._name, self._instructions, self._version = server.label, "", ""
        self._tools: dict[str, Tool] = {}
        self._listed_all = False
        self._outdated: set[str] = set()
        self._recent: deque[Turn] = deque(maxlen=RECENT_CALLS)
        self.waiting: dict[types.RequestId | None, types.JSONRPCRequest] = {}
        self._describe()

    def request(self, request: types.JSONRPCRequest) -> None:
        calls = [call for call in (*self.waiting.values(), request) if call.method == "tools/call"]
        # Nobody knows which of two overlapping calls acted first, or whether a cancelled one acted at all.
        if request.method == "tools/call" and len(calls) > 1 and any(map(self._writes, calls)):
            self._file.lose_track()
        self.waiting[request.id] = request

    def reply(self, reply: types.JSONRPCResponse | types.JSONRPCError, from_server: bool) -> None:
        if (request := self.waiting.pop(reply.id, None)) is None:
            return
        try:
            if request.method == "tools/call":
                if not (from_server and self._record(request, reply)) and self._writes(request):
                    self._file.lose_track()
            elif isinstance(reply, types.JSONRPCResponse):
                self._learn(request.method, self._server.hide_in(reply.result, self._inherited))
        except (AttributeError, KeyError, TypeError, ValueError):
            self._warn(f"A reply to {request.method} breaks the protocol. It was passed on, but not recorded.")
            self._file.lose_track()

    async def objection(self, call: types.JSONRPCRequest | types.JSONRPCNotification, guard: Guard) -> str | None:
        sent = {field: (call.params or {}).get(field) for field in ("name", "arguments")}
        tools = [tool for name, tool in self._tools.items() if name not in self._outdated]
        try:
            return await guard(sent, tools, list(self._recent))
        except Exception as error:  # a guard that fails must not let the call through
            return f"The call could not be checked, so it was not made: {error}"

    def tools_changed(self) -> None:
        """What the server declared of its tools no longer holds, until it lists them again."""
        self._outdated = set(self._tools)

    def headers(self, message: types.JSONRPCMessage) -> dict[str, str]:
        """What streamable HTTP repeats of a message in its headers. A stdio client sends none."""
        params = getattr(message, "params", None) or {}
        meta = params.get("_meta")
        version = meta.get(types.PROTOCOL_VERSION_META_KEY) if isinstance(meta, dict) else None
        if not (isinstance(version, str) and isinstance(message, types.JSONRPCRequest | types.JSONRPCNotification)):
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if self._version else {}
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: message.method}
        if isinstance(name := params.get(inbound.NAME_BEARING_METHODS.get(message.method, "")), str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            if message.method == "tools/call" and name in self._tools:
                mirrored = inbound.x_mcp_header_map(self._tools[name].inputSchema)
                headers |= inbound.mcp_param_headers(mirrored, params.get("arguments") or {})
        return headers

    def _writes(self, call: types.JSONRPCRequest) -> bool:
        tool = self._tools.get(str((call.params or {}).get("name")))
        return not (tool and tool.reads)

    def _record(self, call: types.JSONRPCRequest, reply: types.JSONRPCResponse | types.JSONRPCError) -> bool:
        if isinstance(reply, types.JSONRPCError):
            text, failed = error_text(reply.error.code, reply.error.message), True
        elif reply.result.get("resultType", "complete") != "complete" or "task" in reply.result:
            return False  # a request for more input, or a promise of a result
        else:
            text, failed = result_text(reply.result), bool(reply.result.get("isError"))
        sent = {field: (call.params or {}).get(field) for field in ("name", "arguments")}
        try:
            action = find_domain("mcp").action(self._server.hide_in(sent, self._inherited))
        except InputError as error:
            self._warn(f"A call was passed on, but not recorded: {error}")
            return False
        turn = Turn(action=action, observation=observed(self._server.hide(text, self._inherited), failed))
        self._file.add(turn)
        self._recent.append(turn)
        return True

    def _learn(self, method: str, result: dict[str, Any]) -> None:
        if method in ("initialize", "server/discover"):
            info = result.get("serverInfo") or result.get("_meta", {}).get(types.SERVER_INFO_META_KEY) or {}
            self._name, self._instructions = info.get("name") or self._name, result.get("instructions") or ""
            self._version = result.get("protocolVersion", "")
        elif method == "tools/list":
            self._listed_all = not result.get("nextCursor")
            for listed in result["tools"]:
                self._outdated.discard(listed["name"])
                try:
                    self._tools[listed["name"]] = declared_tool(listed)
                except InputError as error:
                    self._warn(f"{error} It is recorded by its name alone.")
                    self._tools[listed["name"]] = Tool(name=listed["name"])
        else:
            return
        self._describe()

    def _describe(self) -> None:
        start = describe(self._name, self._instructions, self._tools.values())
        if not self._listed_all:
            start = start.model_copy(update={"inferred": {"tools": "the client did not ask for the whole list"}})
        fields = start.model_dump(exclude_defaults=True, by_alias=True)
        self._file.describe({"source": self._source or self._name, "start": fields})


async def proxy(
    server: McpServer, output: Path, source: str, warn: Callable[[str], None], guard: Guard | None = None
) -> None:
    """Serve on standard input and output until the client or the server goes. `output` must exist."""
    listener = Listener(server, LiveFile(output, "mcp", from_start=not holds_writes(output)), source, warn)
    lines = _standard_input()

    async def to_server(stream: Any) -> None:
        while line := await lines.get():
            try:
                message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
            except ValueError:
                problem = types.ErrorData(code=types.PARSE_ERROR, message="Not a JSON-RPC message")
                _send(types.JSONRPCError(jsonrpc="2.0", id=None, error=problem))
                continue
            asks = isinstance(message, types.JSONRPCRequest | types.JSONRPCNotification) and message
            if guard and asks and asks.method == "tools/call" and (objection := await listener.objection(asks, guard)):
                warn(objection)
                if isinstance(message, types.JSONRPCRequest):
                    content = [{"type": "text", "text": objection}]
                    result = {"content": content, "isError": True, "resultType": "complete"}
                    _send(types.JSONRPCResponse(jsonrpc="2.0", id=message.id, result=result))
                continue
            if isinstance(message, types.JSONRPCRequest):
                listener.request(message)
            await stream.send(SessionMessage(message, ClientMessageMetadata(headers=listener.headers(message))))
        with anyio.move_on_after(GRACE_SECONDS):
            while listener.waiting:
                await anyio.sleep(0.02)
        scope.cancel()

    async def to_client(stream: Any) -> None:
        async for item in stream:
            if isinstance(item, Exception):
                warn("The server sent something that is not a JSON-RPC message. It was not passed on.")
                continue
            # Recorded first: the client may kill this process as soon as it has its answer.
            if isinstance(item.message, types.JSONRPCResponse):
                listener.reply(item.message, from_server=True)
            elif isinstance(item.message, types.JSONRPCError):
                made_by_sdk = getattr(item.metadata, "error_type", None) or item.message.error.message == HTTP_FAILURE
                listener.reply(item.message, from_server=not made_by_sdk)
            elif item.message.method == "notifications/tools/list_changed":
                listener.tools_changed()
            _send(item.message)
        raise RealEnvironmentError(server.failure(EOFError("it closed the connection")))

    try:
        with anyio.CancelScope() as scope:
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, scope.cancel)
            # The client set this environment for the server that it believes it is starting.
            async with (
                server.connect(sys.stderr, os.environ) as (incoming, outgoing),
                anyio.create_task_group() as both,
            ):
                both.start_soon(to_server, outgoing)
                both.start_soon(to_client, incoming)
    except Exception as error:
        cause = first_cause(error)
        raise (cause if isinstance(cause, DreamenvError) else RealEnvironmentError(server.failure(cause))) from None


def _send(message: types.JSONRPCMessage) -> None:
    data = message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
    with suppress(BrokenPipeError):  # the client has gone, and the end of its input follows
        while data:
            data = data[os.write(1, data) :]


def _standard_input() -> "asyncio.Queue[bytes]":
    """Its lines, then b''. The SDK's own reader cannot be cancelled, and would outlive a server that dies."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def read() -> None:
        with suppress(RuntimeError), open(0, "rb", closefd=False) as file:  # RuntimeError: the loop has ended
            for line in filter(bytes.strip, file):
                loop.call_soon_threadsafe(lines.put_nowait, line)
            loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    return lines
