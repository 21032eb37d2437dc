"""`dreamenv mcp` and `dreamenv serve`."""

import os
import re
import sys
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from typer import Argument, Option

from dreamenv.cli.controls import EpisodeOptions
from dreamenv.cli.display import inert, show, tell, tell_error
from dreamenv.cli.judge_options import JudgeKey, JudgeModel, JudgeUrl, rubric_judge
from dreamenv.cli.options import WorldName, with_shared_options
from dreamenv.cli.outputs import require_other_file
from dreamenv.core.errors import InputError, install_advice

if TYPE_CHECKING:
    from dreamenv.core.protocols import Model
    from dreamenv.serve.registry import Hosted, Limits, Registry

INTERFACES = {"mcp": "MCP", "openenv": "OpenEnv"}
JUDGE_CALLS = 16


@dataclass(frozen=True)
class ServeOptions(EpisodeOptions):
    task: Annotated[str | None, Option(metavar="NAME", help="Apply this task's faults and step limit.")] = None
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Add each episode to this file when it ends.")
    ] = None
    max_steps: Annotated[int, Option(min=1, metavar="N", help="In one episode.")] = 1000

    @contextmanager
    def registry(self, worlds: Sequence[str], limits: "Limits", judge: "Model | None" = None) -> Iterator["Registry"]:
        from dreamenv.agents.recording import appending
        from dreamenv.serve.registry import Registry

        model, hosted = self.open(), {}
        for world in worlds:
            name = re.sub(r"[^\w.-]+", "-", Path(world).stem.lower(), flags=re.ASCII).strip(".-") or "world"
            if name in hosted:
                raise InputError(f"{world}: another world is served as '{name}' already. Rename one of the files.")
            hosted[name] = self._host(world, model)
        with ExitStack() as stack:
            yield Registry(hosted, limits, stack.enter_context(appending(self.output)) if self.output else None, judge)

    def _host(self, world: str, model: "Model") -> "Hosted":
        from dreamenv.serve.registry import Hosted
        from dreamenv.simulate.simulator import load

        simulator = load(world, model, store=self.store)
        if self.output:
            require_other_file(self.output, [self.store, *simulator.files])
        try:
            faults = self.faults_beside(simulator.world.faults, simulator)
            hosted = Hosted(simulator, self.seed, self.task, faults, self.instructions)
            hosted.find_task(None)
        except InputError as error:
            raise InputError(f"{world}: {error}") from None
        return hosted


@with_shared_options
def mcp(options: ServeOptions, world: WorldName) -> None:
    """Stand in for an MCP server, over standard input and output."""
    if not find_spec("mcp_types"):
        raise InputError(f"MCP needs version 2 of its SDK. {install_advice('mcp')}")
    from dreamenv.serve.mcp import serve_stdio
    from dreamenv.serve.registry import Limits

    def leave() -> NoReturn:
        try:
            saving.close()
        except InputError as error:
            os._exit(tell_error(error))
        os._exit(0)

    with ExitStack() as saving:
        registry = saving.enter_context(options.registry([world], Limits(steps=options.max_steps)))
        tell(f"Serving {world} to an MCP client on standard input.")
        _run(serve_stdio(registry, next(iter(registry.worlds)), leave), registry)


@with_shared_options
def serve(
    options: ServeOptions,
    worlds: Annotated[list[str], Argument(metavar="WORLD...", help="World files, or bundled names.")],
    host: Annotated[str, Option(help="Any but a loopback address needs a token. [env: DREAMENV_TOKEN]")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8765,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name that clients reach this server by. Repeatable.")
    ] = None,
    max_episodes: Annotated[int, Option(min=1, metavar="N", help="Open at once.")] = 1000,
    idle_timeout: Annotated[
        float, Option(min=1, max=1e9, metavar="SECONDS", help="An episode ends after this long with no step.")
    ] = 1800,
    max_request: Annotated[int, Option(min=1024, metavar="BYTES", help="Of one request or message.")] = 2**20,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    judge_api_key: JudgeKey = None,
) -> None:
    """Serve worlds over HTTP, to MCP and OpenEnv clients, and in a playground page."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError(f"Serving needs the mcp or the openenv extra. {install_advice('mcp')}")
    import signal

    from dreamenv.serve.app import interfaces, make_app
    from dreamenv.serve.registry import Limits
    from dreamenv.serve.server import address, http_server, listen, token_for

    for name in allow_host or ():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            raise InputError("--allow-host takes a name alone, such as sim.example.com, with no scheme or port.")
    limits = Limits(max_episodes, options.max_steps, idle_seconds=idle_timeout, request_bytes=max_request)
    judge = rubric_judge(judge_model, judge_base_url, judge_api_key, JUDGE_CALLS)
    with (
        options.registry(worlds, limits, judge) as registry,
        listen(host, port) as listener,
        token_for(listener.getsockname()[0], bool(allow_host)) as (token, token_file),
    ):
        app = make_app(registry, token, [host, *(allow_host or ())])
        # uvicorn raises the signal again once it has shut down, and there is still tidying and saving to do.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        for interface, title in INTERFACES.items():
            if interface not in interfaces():
                tell(f"{title} is not served. It needs the {interface} extra, in an environment of its own.")
        if token:
            where = f"the file {token_file}" if token_file else "DREAMENV_TOKEN"
            tell(f"Clients need the token in {where}. It travels unencrypted unless a proxy adds TLS.")
        for world in registry.worlds:
            for interface in interfaces():
                show(f"{INTERFACES[interface]:8}{address(listener)}/worlds/{world}/{interface}")
        tell(f"Serving at {address(listener)}. Ctrl-C stops.")
        with _kept_from_logs(app.state.playground.link(address(listener))) as link:
            tell(f"Playground, for you and not for agents: {link}")
            _run(http_server(app, limits).serve([listener]), registry)


@contextmanager
def _kept_from_logs(link: str) -> Iterator[str]:
    """The link holds a key, so anywhere but a terminal gets the name of a private file instead."""
    if sys.stderr.isatty():
        yield link
        return
    with NamedTemporaryFile("w", prefix="dreamenv-link-") as file:
        print(link, file=file, flush=True)
        yield f"open the link in {file.name}"


def _run(serving: Coroutine[Any, Any, None], registry: "Registry") -> None:
    import asyncio
    import logging
    from contextlib import suppress

    class Inert(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return inert(super().format(record))

    async def serve_then_close() -> None:
        try:
            await serving
        finally:
            for hosted in registry.worlds.values():
                await hosted.simulator.aclose()
            if registry.judge:
                await registry.judge.aclose()

    (handler := logging.StreamHandler()).setFormatter(Inert())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    with suppress(KeyboardInterrupt):
        asyncio.run(serve_then_close())
