"""One HTTP app for all the worlds and interfaces. Add routes in `make_app`; the guard covers whatever is there."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route

from dreamenv.core.errors import DreamenvError, InputError
from dreamenv.core.files import json_or_none, validate
from dreamenv.core.trajectory import Record
from dreamenv.serve.guard import Guard, refusal
from dreamenv.serve.naming import Choice, named
from dreamenv.serve.playground import Playground
from dreamenv.serve.registry import Refused, Registry


class Ending(Record):
    answer: str = ""


def interfaces() -> list[str]:
    """Those whose packages are installed. `mcp_types` came with version 2 of the MCP SDK."""
    return [name for name, module in {"mcp": "mcp_types", "openenv": "openenv"}.items() if find_spec(module)]


def make_app(
    registry: Registry, token: str | None = None, hosts: Collection[str] = (), more: Sequence[BaseRoute] = ()
) -> Starlette:
    """A route finds the registry in `request.app.state.registry`, and may let a `DreamenvError` escape."""
    playground = Playground(registry)
    routes: list[BaseRoute] = [
        *more,
        *playground.routes(),
        Route("/worlds", _list_worlds),
        Route("/worlds/{world}/finish", _finish, methods=["POST"]),
        Route("/worlds/{world}/close", _close, methods=["POST"]),
    ]
    lives = [registry.running, playground.registry.running]
    for world in registry.worlds:
        if "mcp" in interfaces():
            from dreamenv.serve.mcp import McpEndpoint

            routes.append(Route(f"/worlds/{world}/mcp", endpoint := McpEndpoint(registry, world)))
            lives.append(endpoint.sessions.run)
        if "openenv" in interfaces():
            from dreamenv.serve.openenv import openenv_app

            routes.append(Mount(f"/worlds/{world}/openenv", openenv_app(registry, world)))

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for life in lives:
                await stack.enter_async_context(life())
            yield

    app = Starlette(
        routes=routes,
        middleware=[Middleware(Guard, registry.limits, token, hosts)],
        exception_handlers={DreamenvError: _explain, 404: _not_found},
        lifespan=lifespan,
    )
    app.state.registry, app.state.playground = registry, playground
    return app


async def _list_worlds(request: Request) -> Response:
    registry: Registry = request.app.state.registry
    worlds = [
        {
            "name": name,
            "domain": hosted.simulator.domain.name,
            **{interface: f"/worlds/{name}/{interface}" for interface in interfaces()},
            "tasks": [
                {"name": task.name, "instruction": task.instruction, "max_steps": task.max_steps}
                for task in hosted.simulator.world.tasks
            ],
        }
        for name, hosted in registry.worlds.items()
    ]
    return JSONResponse({"version": 1, "worlds": worlds})


async def _finish(request: Request) -> Response:
    registry: Registry = request.app.state.registry
    body = (await request.body()).decode("utf-8-sig", errors="replace").strip() or "{}"
    answer, choice = validate(Ending, json_or_none(body), "the request's JSON").answer, Choice.of(request)
    # Opened if need be, since an agent may answer without a call.
    entry = registry.open(request.path_params["world"], choice.seed, choice.task, _id(request))
    score = await registry.finish(entry, answer)
    facts = {"reward": score.reward, "success": score.success, "scores": score.scores}
    return JSONResponse({**facts, "ending": entry.outcome["ending"], "steps": entry.episode.steps})


async def _close(request: Request) -> Response:
    request.app.state.registry.close(_id(request))
    return Response(status_code=204)


def _id(request: Request) -> str:
    request.app.state.registry.hosted(world := request.path_params["world"])
    if not (name := Choice.of(request).episode):
        raise InputError("Name the episode: add ?episode=NAME to the URL.")
    return named(world, name)


async def _explain(request: Request, error: Exception) -> Response:
    status = error.status if isinstance(error, Refused) else 400 if isinstance(error, InputError) else 502
    return refusal(status, str(error))


async def _not_found(request: Request, error: Exception) -> Response:
    return refusal(404, "Nothing is served at this path. /worlds lists what is.")
