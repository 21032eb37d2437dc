"""A world as an OpenEnv server. Each websocket has its own episode, and the task's checks give the reward."""

# OpenEnv cannot be installed beside version 2 of the MCP SDK, which is where types are checked.
# mypy: disable-error-code="import-not-found, misc"

import asyncio
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from openenv.core.env_server import Action, Environment, HTTPEnvServer, Observation, State
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import Field, JsonValue
from starlette.responses import Response

from dreamenv.agents.referee import SPARE_MISTAKES
from dreamenv.core.errors import InputError
from dreamenv.evaluate.verify import require_judge
from dreamenv.serve.guard import refusal
from dreamenv.serve.registry import Entry, OutOfSteps, Refused, Registry
from dreamenv.serve.toolbox import Toolbox
from dreamenv.simulate.blocking import wait

ROUTES = {"/ws", "/health", "/metadata", "/schema"}
"""The others keep no state, or open sessions that nothing would ever close."""


class WorldAction(Action):
    action: JsonValue = Field(default=None, description='A command, a GUI action, or {"name": ..., "arguments": ...}.')
    answer: str | None = Field(default=None, description="In place of an action: ends the episode, and has it scored.")


class WorldObservation(Observation):
    text: str = Field(default="", description="What the environment returned. After a reset, the first screen.")
    is_error: bool = False
    instruction: str = Field(default="", description="After a reset: the task.")
    tools: list[dict[str, Any]] = Field(default=[], description="After a reset: the tools, as MCP lists them.")


class WorldEnvironment(Environment[WorldAction, WorldObservation, State]):
    SUPPORTS_CONCURRENT_SESSIONS = True
    REQUIRES_SINGLE_THREAD_EXECUTOR = True  # steps run on the event loop, so a thread for each session would idle

    def __init__(self, registry: Registry, world: str, toolbox: Toolbox) -> None:
        super().__init__()
        self._registry, self._world, self._toolbox = registry, world, toolbox
        self._entry: Entry | None = None
        self._label: str | None = None
        self._mistakes = 0

    async def reset_async(
        self, seed: int | None = None, episode_id: str | None = None, task: str | None = None, **others: Any
    ) -> WorldObservation:
        """`episode_id` is only a label, so two clients that give the same one share nothing."""
        if others or not all(map(isinstance, (seed, episode_id, task), (int | None, str | None, str | None))):
            raise InputError("reset takes a whole number as its seed, and text as its task and episode_id.")
        if chosen := self._registry.hosted(self._world).find_task(task):
            require_judge(chosen, self._registry.judge)
        if self._entry:
            self._registry.close(self._entry.id)
        self._entry = entry = self._registry.open(self._world, seed, task)
        self._loop, self._label, self._mistakes = asyncio.get_running_loop(), episode_id, 0
        return WorldObservation(
            text=entry.episode.screen,
            instruction=chosen.instruction if chosen else entry.simulator.world.task,
            tools=list(self._toolbox.listed(chosen).values()) if entry.simulator.domain.calls_tools else [],
        )

    async def step_async(self, action: WorldAction, timeout_s: float | None = None, **_: Any) -> WorldObservation:
        if (entry := self._entry) is None:
            raise Refused("There is no episode yet. Call reset first.")
        if (action.action is None) == (action.answer is None):
            raise InputError("A step has an 'action', or else an 'answer' that ends the episode.")
        if action.answer is None:
            try:
                seen = await self._registry.step(entry, action.action)
                return WorldObservation(text=seen.text, is_error=seen.is_error, reward=0.0 if entry.task else None)
            except OutOfSteps:
                pass
            except InputError as error:  # not a step, so it has a limit of its own
                self._mistakes += 1
                steps = entry.task.max_steps if entry.task else self._registry.limits.steps
                if self._mistakes <= steps + SPARE_MISTAKES:
                    return WorldObservation(text=f"Error: {error}", is_error=True, reward=0.0 if entry.task else None)
                entry.cut_off = True
        score = await self._registry.finish(entry, action.answer or "")
        facts = {"ending": entry.outcome["ending"], "success": score.success, "scores": score.scores}
        return WorldObservation(done=True, reward=score.reward, metadata=facts)

    def reset(self, seed: int | None = None, episode_id: str | None = None, **options: Any) -> WorldObservation:
        return wait(self.reset_async(seed, episode_id, **options))

    def step(self, action: WorldAction, timeout_s: float | None = None, **_: Any) -> WorldObservation:
        return wait(self.step_async(action))

    @property
    def state(self) -> State:
        return State(episode_id=self._label, step_count=self._entry.episode.steps if self._entry else 0)

    def get_metadata(self) -> EnvironmentMetadata:
        about = "A simulated world. A step can take minutes, so give the client message_timeout_s=3600."
        return EnvironmentMetadata(name=self._world, description=about, version=version("dreamenv"))

    def close(self) -> None:
        if self._entry:  # OpenEnv calls this from another thread
            self._loop.call_soon_threadsafe(self._registry.close, self._entry.id)


def openenv_app(registry: Registry, world: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    factory = partial(WorldEnvironment, registry, world, Toolbox(registry.hosted(world)))
    HTTPEnvServer(factory, WorldAction, WorldObservation, registry.limits.episodes, env_name=world).register_routes(app)
    app.router.routes[:] = [route for route in app.router.routes if getattr(route, "path", "") in ROUTES]

    def use_the_websocket(request: object) -> Response:
        return refusal(400, "Plain HTTP keeps no episode. Use OpenEnv's client, which connects to /ws.")

    for path in ("/reset", "/step", "/state"):
        app.add_route(path, use_the_websocket, ["GET", "POST"])
    return app
