"""A real MCP server as an environment."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TextIO

from pydantic import JsonValue

from dreamenv.core.errors import DreamenvError, InputError, RealEnvironmentError, near_miss
from dreamenv.core.trajectory import Action, Observation
from dreamenv.core.world import Tool, World
from dreamenv.domains import find_domain
from dreamenv.record.mcp_server import (
    HTTP_FAILURE,
    McpServer,
    declared_tool,
    describe,
    error_text,
    first_cause,
    observed,
    result_text,
)
from dreamenv.record.secrets import mask_text

if TYPE_CHECKING:
    from mcp import Client

MAX_TOOL_PAGES = 1_000
DATA = "{data}"
"""In a server's command or environment, stands for the copy of its data."""


class McpEnvironment:
    """Calls only the tools that the server declares read-only, and those in `allow`.

    `reset` connects afresh, which undoes no write to data that outlives the connection. With `copy`, a folder and
    a place to copy it to, the server works on a new copy after each reset.
    """

    def __init__(
        self,
        server: McpServer,
        allow: Collection[str] | Literal["all"] = (),
        timeout: float = 60,
        copy: tuple[Path, Path] | None = None,
    ) -> None:
        if any(DATA in part for part in (*server.command, *server.env.values())) != bool(copy):
            raise InputError(f"--copy DIR and {DATA} go together: {DATA}, in the command or --env, names the copy.")
        if copy and (not copy[0].is_dir() or copy[1].exists() or copy[1].is_relative_to(copy[0].resolve())):
            raise InputError(f"{copy[0]}: should be a folder, and {copy[1]} a new path outside it.")
        self._server, self._allow, self._timeout, self._copy = server, allow, timeout, copy
        self._domain = find_domain("mcp")
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._log: TextIO | None = None
        self.name, self.instructions = server.label, ""
        self.tools: list[Tool] = []
        """As the server listed them at the last reset."""
        self.wrote = False
        """Whether any call so far may have changed data that a reset does not restore."""

    @property
    def start(self) -> World:
        return describe(self.name, self.instructions, self.tools)

    @property
    def allowed(self) -> list[Tool]:
        return [tool for tool in self.tools if tool.reads or self._allow == "all" or tool.name in self._allow]

    async def reset(self) -> str:
        await self.close()
        server = self._on_fresh_data()
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self._closing, ready = asyncio.Event(), asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(server, self._log, ready))
        try:
            self._client = await asyncio.wait_for(asyncio.shield(ready), self._timeout)
            names = [tool.name for tool in self.tools]
            for name in () if self._allow == "all" else sorted({*self._allow} - {*names}):
                raise InputError(
                    f"The server has no tool '{name}'.{near_miss(name, names)} It has: {', '.join(names)}."
                )
        except BaseException as error:
            reported = self._broken(error) if isinstance(error, Exception) else error
            ready.cancel()
            await self.close()
            raise reported from None
        return ""

    async def step(self, action: Action | JsonValue) -> Observation:
        from mcp import ConnectionClosedError, MCPError, SessionNotFoundError

        action = self._domain.action(action)
        if self._client is None:
            raise RealEnvironmentError("The MCP server is not connected. Call reset first.")
        if self._allow != "all" and action.name not in (names := [tool.name for tool in self.allowed]):
            # Marked as ours, so that it never passes for the server's answer.
            text = f"Error: '{action.name}' was not called. Only these tools are allowed: {', '.join(names)}."
            return Observation(text=text, is_error=True, source="contract", origin="derived")
        self.wrote |= not self._copy and not any(tool.reads for tool in self.tools if tool.name == action.name)
        try:
            async with asyncio.timeout(self._timeout):
                result = await self._client.call_tool(action.name, action.arguments)
        except MCPError as error:
            if isinstance(error, ConnectionClosedError | SessionNotFoundError) or error.message == HTTP_FAILURE:
                raise self._broken(error, action.name) from None
            return observed(self._server.hide(error_text(error.code, error.message)), is_error=True)
        except (TimeoutError, ValueError, RuntimeError) as error:  # the last two: a reply that breaks the protocol
            raise self._broken(error, action.name) from None
        return observed(self._server.hide(result_text(result.model_dump(by_alias=True))), result.is_error)

    async def close(self) -> None:
        holder, self._holder, self._client = self._holder, None, None
        if holder:
            self._closing.set()
            await asyncio.wait([holder])
        if self._log:
            self._log.close()
        if self._copy:
            shutil.rmtree(self._copy[1], ignore_errors=True)

    async def _hold(self, server: McpServer, log: TextIO, ready: "asyncio.Future[Client]") -> None:
        """Own the connection: the SDK must be entered and left by one task, whichever calls `reset` and `close`."""
        import anyio
        from mcp import Client

        async def connect() -> None:
            async with Client(server.connect(log), validate_tool_results=False, cache=None) as client:
                self.name = (client.server_info and client.server_info.name) or server.label
                self.instructions = server.hide(client.instructions or "")
                self.tools = await _list_tools(client, server)
                if not ready.done():
                    ready.set_result(client)
                await anyio.sleep_forever()

        try:
            # Cancelled through anyio, under which the SDK still ends the server's processes.
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(connect)
                await self._closing.wait()
                tasks.cancel_scope.cancel()
        except Exception as error:
            with suppress(asyncio.InvalidStateError):  # once connected, the failure reaches the next call instead
                ready.set_exception(error)

    def _on_fresh_data(self) -> McpServer:
        if not self._copy:
            return self._server
        original, place = self._copy
        try:
            shutil.copytree(original, place, ignore=_ways_out)
        except OSError as error:
            raise InputError(f"{original}: cannot be copied: {error}") from None
        return replace(
            self._server,
            command=[part.replace(DATA, str(place)) for part in self._server.command],
            env={name: value.replace(DATA, str(place)) for name, value in self._server.env.items()},
        )

    def _broken(self, error: BaseException, tool: str = "") -> DreamenvError:
        error = first_cause(error)
        if isinstance(error, DreamenvError):
            return error
        problem = self._server.failure(error)
        if isinstance(error, TimeoutError):
            problem = f"The MCP server {self._server.label} gave no answer in {self._timeout:g} s. Raise --timeout."
        assert self._log
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), 20_000, max(0, size - 20_000)).decode(errors="replace")
        said = "\n".join(mask_text(self._server.hide(tail)).strip().splitlines()[-5:])[-1_000:]
        return RealEnvironmentError(
            problem + (tool and f" The call was to '{tool}'.") + (said and f"\nIt said: {said}")
        )


async def _list_tools(client: "Client", server: McpServer) -> list[Tool]:
    tools: dict[str, Tool] = {}
    cursor = None
    for _ in range(MAX_TOOL_PAGES):
        page = await client.list_tools(cursor=cursor)
        for listed in page.tools:
            tools[listed.name] = declared_tool(server.hide_in(listed.model_dump(by_alias=True, exclude_none=True)))
        if not (cursor := page.next_cursor):
            return list(tools.values())
    raise RealEnvironmentError(f"The MCP server {server.label} lists over {MAX_TOOL_PAGES:,} pages of tools.")


def _ways_out(folder: str, names: list[str]) -> list[str]:
    """Links, and a git worktree's pointer, through which a write to the copy would reach the original."""
    paths = [Path(folder, name) for name in names]
    return [path.name for path in paths if path.is_symlink() or (path.name == ".git" and path.is_file())]
