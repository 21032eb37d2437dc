"""A world as an MCP server, over stdio or streamable HTTP."""

import asyncio
import itertools
import signal
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from typing import Any, NoReturn

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from dreamenv.core.errors import InputError, SimulatorError
from dreamenv.serve.naming import Choice, named, of_session
from dreamenv.serve.registry import Entry, Refused, Registry
from dreamenv.serve.toolbox import Toolbox

PROGRESS_SECONDS = 2.0
REFUSED = -32000
UNNAMED = (
    "This protocol version has no sessions, so name your episode: add ?episode=NAME to the URL, "
    "or send the header Dreamenv-Episode. Give each client a name of its own."
)

Context = ServerRequestContext[Any, Request]


class McpWorld:
    """The handlers. Without an HTTP request, there is one client and so one episode."""

    def __init__(self, registry: Registry, world: str) -> None:
        self._registry, self._world, self._hosted = registry, world, registry.hosted(world)
        self._toolbox = Toolbox(self._hosted)
        self.server: Server[Any] = Server(
            world,
            version=version("dreamenv"),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            # Or else the SDK lists all the tools again for each call.
            get_tool_input_schema=lambda name: self._toolbox.listed(None).get(name, {}).get("inputSchema"),
        )
        self.server.add_request_handler("server/discover", types.RequestParams, self._discover)

    async def _discover(self, context: Context, params: types.RequestParams | None) -> types.DiscoverResult:
        """A client with no name for its episode is offered only the versions that have sessions."""
        with _as_protocol_errors():
            is_known = context.request is None or Choice.of(context.request).episode
        return types.DiscoverResult(
            supported_versions=list(MODERN_PROTOCOL_VERSIONS if is_known else HANDSHAKE_PROTOCOL_VERSIONS),
            capabilities=self.server.get_capabilities(protocol_version=context.protocol_version),
        )

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        with _as_protocol_errors():
            task = self._hosted.find_task(_choice(context).task)
        return types.ListToolsResult.model_validate({"tools": list(self._toolbox.listed(task).values())})

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        with _as_protocol_errors():
            entry = self._entry(context)
            try:
                action = self._toolbox.action(params.name, params.arguments or {})
            except InputError as error:
                return _result(f"Error: {error}", is_error=True)
            if action is None:
                return _result(entry.episode.screen)
            async with _reporting_progress(context):
                seen = await self._registry.step(entry, action)
        schema = self._toolbox.listed(entry.task).get(params.name, {}).get("outputSchema")
        if schema is None or seen.is_error:
            return _result(seen.text, is_error=seen.is_error)
        if (structured := self._toolbox.structured(params.name, schema, seen.text)) is None:
            raise MCPError(types.INTERNAL_ERROR, "The step was taken, but its result breaks the tool's output schema.")
        return _result(seen.text, structured_content=structured)

    def _entry(self, context: Context) -> Entry:
        choice = _choice(context)
        if choice.episode:
            id = named(self._world, choice.episode)
        elif context.request and context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            id = of_session(self._world, context.request.headers[MCP_SESSION_ID_HEADER])
        else:
            raise Refused(UNNAMED)
        return self._registry.open(self._world, choice.seed, choice.task, id)


class McpEndpoint:
    """An ASGI app. It checks neither Host nor Origin, so it belongs behind the guard."""

    def __init__(self, registry: Registry, world: str) -> None:
        self._registry, self._world, limits = registry, world, registry.limits
        self.sessions = StreamableHTTPSessionManager(
            McpWorld(registry, world).server,
            session_idle_timeout=limits.idle_seconds,
            max_request_body_size=limits.request_bytes,
            max_sessions=limits.episodes,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if request.method == "DELETE" and (session := request.headers.get(MCP_SESSION_ID_HEADER)):
            self._registry.close(of_session(self._world, session))
        await self.sessions.handle_request(scope, receive, send)


async def serve_stdio(registry: Registry, world: str, leave: Callable[[], NoReturn]) -> None:
    """Until standard input closes. The episode never expires, since its client owns the process.

    After a signal, `leave` has to end the process, since the thread that reads standard input cannot be interrupted.
    """
    server, loop = McpWorld(registry, world).server, asyncio.get_running_loop()

    def stop() -> None:
        registry.close_all()
        leave()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    try:
        async with stdio_server() as (reading, writing):  # which sends all other output to standard error
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        registry.close_all()


def _choice(context: Context) -> Choice:
    return Choice("stdio") if context.request is None else Choice.of(context.request)


def _result(text: str, **fields: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], **fields)


@contextmanager
def _as_protocol_errors() -> Iterator[None]:
    """None of these is something that the tool said."""
    try:
        yield
    except InputError as error:
        raise MCPError(types.INVALID_PARAMS, str(error)) from None
    except Refused as error:
        raise MCPError(REFUSED, str(error)) from None
    except SimulatorError as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from None


@asynccontextmanager
async def _reporting_progress(context: Context) -> AsyncIterator[None]:
    """Only that time passes: the model's words may hold its instructions, or an answer that a fault will hide."""

    async def report() -> None:
        for count in itertools.count(1):
            await asyncio.sleep(PROGRESS_SECONDS)
            await context.session.report_progress(count, message="Working")

    reporting = asyncio.create_task(report())
    try:
        yield
    finally:
        reporting.cancel()
