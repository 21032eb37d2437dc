"""Known steps a second through each installed interface, one client at a time, beside a bare MCP server.

python benchmarks/serve.py [STEPS]

Servers are processes of their own. OpenEnv has its own environment, so run this there too.
"""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import dreamenv
from dreamenv.serve.app import interfaces
from dreamenv.serve.registry import Limits
from dreamenv.serve.server import address, http_server, listen

CALL = {"name": "get_ticket", "arguments": {"id": "T-2"}}
WARM_UP = 10
MODES = {"sessions": "legacy", "stateless": "2026-07-28"}


async def bare(transport):
    from mcp import types
    from mcp.server import Server
    from mcp.server.stdio import stdio_server

    async def list_tools(context, params):
        return types.ListToolsResult(tools=[{"name": CALL["name"], "inputSchema": {"type": "object"}}])

    async def call_tool(context, params):
        return types.CallToolResult(content=[types.TextContent(text="T-2")])

    server = Server("bare", on_list_tools=list_tools, on_call_tool=call_tool)
    if transport == "stdio":
        async with stdio_server() as streams:
            return await server.run(*streams, server.create_initialization_options())
    with listen("127.0.0.1", 0) as listener:
        print(f"{address(listener)}/mcp", flush=True)
        await http_server(server.streamable_http_app(), Limits()).serve([listener])


async def rate(step, steps):
    for _ in range(WARM_UP):
        assert "T-2" in str(await step())
    began = time.perf_counter()
    for _ in range(steps):
        await step()
    return f"{steps / (time.perf_counter() - began):,.0f}"


async def through_mcp(server, mode, steps):
    from mcp import Client, StdioServerParameters

    server = server if isinstance(server, str) else StdioServerParameters(command=sys.executable, args=server)
    async with Client(server, mode=mode) as client:
        return await rate(lambda: client.call_tool(*CALL.values()), steps)


@contextmanager
def started(*arguments):
    """The server's first URL."""
    clean = {name: value for name, value in os.environ.items() if name != "DREAMENV_TOKEN"}
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True, env=clean) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


async def main(steps):
    def row(*cells):
        print("|", " | ".join(cells), "|", flush=True)

    row("Through", "Steps a second", "A bare MCP server")
    row(*["---"] * 3)
    episode = dreamenv.load("mcp", dreamenv.ScriptedModel()).async_episode()
    row("Python", await rate(lambda: episode.step(CALL), steps), "")
    world = ["mcp", "--max-steps", str(steps + WARM_UP)]
    with started("-m", "dreamenv", "serve", *world, "--port", "0") as url:
        base = url.rpartition("/")[0]
        if "mcp" in interfaces():
            servers = ["-m", "dreamenv", "mcp", *world], [__file__, "stdio"]
            row("MCP, stdio", *[await through_mcp(server, "legacy", steps) for server in servers])
            with started(__file__, "http") as other:
                for name, mode in MODES.items():
                    servers = f"{base}/mcp?episode={name}", other
                    row(f"MCP, HTTP, {name}", *[await through_mcp(server, mode, steps) for server in servers])
        if "openenv" in interfaces():
            from openenv.core import GenericEnvClient

            async with GenericEnvClient(f"{base}/openenv", connect_timeout_s=60) as client:
                await client.reset()
                row("OpenEnv", await rate(lambda: client.step({"action": CALL}), steps), "")


if __name__ == "__main__":
    given = sys.argv[1] if sys.argv[1:] else "2000"
    asyncio.run(main(int(given)) if given.isdigit() else bare(given))
