"""A server of the test's own, on a free loopback port."""

import asyncio
import functools
from contextlib import asynccontextmanager

from support import read, simulate

import dreamenv
from dreamenv.serve.app import make_app
from dreamenv.serve.registry import Hosted, Limits, Registry
from dreamenv.serve.server import address, http_server, listen


def runs(test):
    """An async test, with a limit that only a hang reaches."""

    @functools.wraps(test)
    def run(*arguments, **named):
        asyncio.run(asyncio.wait_for(test(*arguments, **named), 300))

    return run


def registry_of(world, limits=None, saved=None, **options):
    hosted = world if isinstance(world, Hosted) else Hosted(world)
    return Registry({"w": hosted}, Limits(**limits or {}), None if saved is None else saved.append, **options)


def files_world(**fields):
    """Its state is exact, so crossed episodes would show."""
    return simulate(dreamenv.ScriptedModel(), domain="swe", files={"a.txt": "start\n"}, **fields)


class Slow:
    """A world whose steps wait for `go`."""

    def __init__(self, **fields):
        self.started, self.go, self.cancelled = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self.world = simulate(dreamenv.ScriptedModel(self._reply), tools=[read("get"), {"name": "put"}], **fields)

    async def _reply(self, messages):
        self.started.set()
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.cancelled.set()
            raise
        return "late"


@asynccontextmanager
async def serving(registry, **options):
    server = http_server(make_app(registry, **options), registry.limits)
    with listen("127.0.0.1", 0) as listener:
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield address(listener)
        finally:
            server.should_exit = True
            await running
