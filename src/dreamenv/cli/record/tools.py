"""`dreamenv record` for mcp and search, and the recording proxy."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dreamenv.cli.display import first_few, tell, working
from dreamenv.cli.options import ModelOptions, with_shared_options
from dreamenv.cli.preflight import PolicyFile, Predict, open_guard
from dreamenv.cli.record.options import RecordOptions
from dreamenv.cli.server_options import (
    Allow,
    AllowWrites,
    Command,
    Copy,
    Env,
    Headers,
    Source,
    Timeout,
    Url,
    Values,
    given_values,
    name_server,
)
from dreamenv.core.errors import InputError

app = typer.Typer()


@app.command()
@with_shared_options
def mcp(
    options: RecordOptions,
    command: Command = None,
    url: Url = None,
    headers: Headers = None,
    env: Env = None,
    allow: Allow = None,
    allow_writes: AllowWrites = False,
    copy: Copy = None,
    values: Values = None,
    source: Source = None,
    timeout: Timeout = 60,
) -> None:
    """Record an MCP server. Unless allowed more, only the tools that it declares read-only are called."""
    import asyncio
    import shutil
    import tempfile

    from dreamenv.agents.explorers.tools import ToolExplorer
    from dreamenv.agents.recording import Take, appending
    from dreamenv.core.trajectory import digest
    from dreamenv.record.mcp_client import DATA, McpEnvironment
    from dreamenv.record.mcp_server import holds_writes
    from dreamenv.record.secrets import placeholder

    server = name_server(command, url, headers, env)
    # A script or a person names each call, so only the explorer and a language model are held back.
    unguarded = allow_writes or bool(options.script) or options.interactive
    if (options.jobs or 1) > 1:
        raise InputError("Episodes on one server would disturb each other, so they run one at a time. Drop --jobs.")

    async def record(place: Path) -> None:
        fresh = (copy, place) if copy else None
        environment = McpEnvironment(server, "all" if unguarded else allow or (), timeout, fresh)
        try:
            with working("Starting the server"):
                await environment.reset()
        finally:
            await environment.close()
        if not (environment.allowed or options.script or options.interactive):
            names = ", ".join(tool.name for tool in environment.tools) or "none"
            raise InputError(f"No tool is declared read-only. Add --allow TOOL or --allow-writes. Its tools: {names}.")
        filled = [value.replace(DATA, str(place)) for value in values or ()]
        given = given_values(filled, [tool.inputSchema for tool in environment.tools])
        # An earlier run that was killed may have written without leaving a trajectory.
        resumed_writing = options.output.exists() and (unguarded or not all(t.reads for t in environment.allowed))
        with appending(options.output):
            disturbed = not copy and (resumed_writing or holds_writes(options.output))

        async def prepare(seed: int) -> Take:
            explorer = ToolExplorer(environment.allowed, seed, given)
            from_start = not (disturbed or environment.wrote)
            return Take(environment, explorer, source or environment.name, environment.start, from_start=from_start)

        settings = {name: placeholder(value) for name, value in server.env.items()}
        setup = [
            str(Path.cwd()),
            command,
            url,
            settings,
            allow,
            allow_writes,
            copy and str(copy.resolve()),
            values,
            source,
        ]
        await options.record("mcp", prepare, setup)
        if disturbed or (environment.wrote and options.episodes > 1):
            tell("Episodes that may have begun after a write are marked from_start: false. --copy avoids that.")

    # Answers mention this path, so it is the same whenever episodes are added to one file.
    scratch = Path(tempfile.gettempdir()).resolve() / f"mcp-{digest(str(options.output.resolve()))[:8]}"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir(0o700)
    except OSError as error:
        raise InputError(f"{scratch}: cannot be made: {error.strerror}. Remove it, or set TMPDIR.") from None
    try:
        asyncio.run(record(scratch / "data"))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@app.command()
@with_shared_options
def proxy(
    options: ModelOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="TRACES.jsonl", help="Sessions are added to this file.")],
    command: Command = None,
    url: Url = None,
    headers: Headers = None,
    env: Env = None,
    source: Source = None,
    preflight: Annotated[bool, Option("--preflight", help="Relay only the calls that preflight clears.")] = False,
    policy: PolicyFile = None,
    predict: Predict = None,
) -> None:
    """Be a stdio MCP server that relays to a real one, and record your own agent's tool calls."""
    import asyncio

    from dreamenv.agents.recording import appending

    server = name_server(command, url, headers, env)
    from dreamenv.record import mcp_proxy  # only now that the SDK is known to be installed

    if not preflight and (policy or predict or options != ModelOptions()):
        raise InputError("A policy and a model are for --preflight. Add it.")
    guard = open_guard(options, predict, policy).objection if preflight else None
    with appending(output):
        asyncio.run(mcp_proxy.proxy(server, output, source or "", tell, guard))


@app.command()
@with_shared_options
def search(
    options: RecordOptions,
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Documents. Episodes take the folders in turn.")],
) -> None:
    """Record a search engine over Markdown, text and HTML files, leaving out ignored files and secrets."""
    import asyncio
    from contextlib import ExitStack, closing
    from random import Random

    from dreamenv.agents.explorers.search import SearchExplorer
    from dreamenv.agents.recording import Take
    from dreamenv.build.from_dir import from_dir
    from dreamenv.core.trajectory import digest
    from dreamenv.record.pages import SUFFIXES, read_pages
    from dreamenv.record.search import Index, SearchEnvironment

    sites: list[tuple[str, Index]] = []

    async def prepare(seed: int) -> Take:
        name, index = sites[seed % len(sites)]
        pages = index.around(Random(seed).choice(index.pages))
        return Take(SearchEnvironment(index), SearchExplorer(pages, seed), name, index.start(pages))

    with ExitStack() as indexes:
        for folder in folders:
            name = folder.resolve().name
            with working(f"Indexing {folder}"):
                world = from_dir(folder, "swe", skip={options.output.resolve()})
                pages = read_pages(name, world.files or {})
                sites.append((name, indexes.enter_context(closing(Index(pages)))))
            left_out = [f"{path} ({why})" for path, why in world.left_out.items() if path.lower().endswith(SUFFIXES)]
            if left_out:
                tell(f"{folder}: documents left out: {first_few(left_out)}")
            if not pages:
                raise InputError(f"{folder}: holds no documents. They end in {', '.join(SUFFIXES)}.")
        setup = [digest(*vars(page).values()) for _, index in sites for page in index.pages]
        asyncio.run(options.record("search", prepare, setup))
