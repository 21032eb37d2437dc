"""`dreamenv world from-mcp`."""

from typing import Annotated

from typer import Option

from dreamenv.cli.display import show, tell, working
from dreamenv.cli.outputs import Force, WorldOutput, require_new
from dreamenv.cli.server_options import Command, Env, Headers, Timeout, Url, Values, given_values, name_server
from dreamenv.cli.world import describe


def from_mcp(
    output: WorldOutput,
    command: Command = None,
    url: Url = None,
    headers: Headers = None,
    env: Env = None,
    values: Values = None,
    reads: Annotated[
        list[str] | None, Option("--read-only", metavar="TOOL", help="Declare that it changes nothing. Repeatable.")
    ] = None,
    calls: Annotated[
        int, Option(min=0, metavar="N", help="Different calls to record, at most. Each is made twice.")
    ] = 50,
    seed: Annotated[int, Option(help="Of the exploration.")] = 0,
    timeout: Timeout = 60,
    force: Force = False,
) -> None:
    """Make a world from a real MCP server, calling only its read-only tools."""
    import asyncio

    from dreamenv.agents.explorers.tools import ToolExplorer
    from dreamenv.agents.loop import run_agent
    from dreamenv.build import from_mcp as build
    from dreamenv.build.from_traces import traces_file
    from dreamenv.core.errors import InputError
    from dreamenv.core.trajectory import Trajectory
    from dreamenv.models import ScriptedModel
    from dreamenv.record.mcp_client import McpEnvironment
    from dreamenv.simulate.simulator import load

    for target in (output, traces_file(output)):
        require_new(target, force)
    environment = McpEnvironment(name_server(command, url, headers, env), reads or (), timeout)

    async def explore() -> Trajectory:
        try:
            await environment.reset()
            if not environment.tools:
                raise InputError(f"The server {environment.name} lists no tools, so there is nothing to simulate.")
            given = given_values(values, [tool.inputSchema for tool in environment.tools])
            # Marked as reads, so that the explorer gives them no statement that writes.
            allowed = [build.as_read(tool) for tool in environment.allowed]
            run = await run_agent(ToolExplorer(allowed, seed, given, careful=True), environment, "mcp", calls)
            return await build.ask_again(environment, run)
        finally:
            await environment.close()

    with working("Exploring the server"):
        run = asyncio.run(explore())
    tools = [build.as_read(tool) if tool in environment.allowed else tool for tool in environment.tools]
    if secrets := build.from_mcp(environment.start.description, tools, run, output):
        tell(f"Secrets masked: {secrets}.")
    show(f"Wrote {output} and {traces_file(output)}." if run.turns else f"Wrote {output}.")
    if not environment.allowed:
        tell("The server declares no tool read-only, so none was called. Name its reads with --read-only TOOL.")
    elif run.turns and sum(turn.observation.is_error for turn in run.turns) * 2 > len(run.turns):
        tell("Most calls failed. Give the explorer real ids or paths with --value ARGUMENT=VALUE.")
    describe(load(output, ScriptedModel()))
