"""The playground shows what agents must never see, so it has a key and a registry of its own."""

import asyncio
import hmac
import json
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from pydantic import Field, JsonValue
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

from dreamenv.core.errors import SimulatorError
from dreamenv.core.files import json_or_none, validate
from dreamenv.core.trajectory import Action, Record
from dreamenv.serve.guard import refusal
from dreamenv.serve.playground import views
from dreamenv.serve.playground.gestures import Gesture, action_for
from dreamenv.serve.registry import Entry, Gone, Refused, Registry
from dreamenv.simulate.episode import AsyncEpisode
from dreamenv.simulate.watching import Progress, watching

KEY_HEADER = "dreamenv-playground-key"
QUIET_SECONDS = 10
"""A silent step repeats its last line this often, so that no proxy gives up on it."""

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FILES = {file.name: file for file in Path(__file__).with_name("static").iterdir() if file.suffix in _TYPES}

R = TypeVar("R", bound=Record)


class Opening(Record):
    world: str
    seed: int | None = None
    task: str | None = None


class Step(Record):
    action: JsonValue = None
    gesture: Gesture | None = None
    instruction: str = ""


class Controls(Record):
    faults: list[JsonValue] | None = None
    instructions: str | None = None


class Fork(Record):
    steps: int | None = Field(default=None, ge=0)
    """How many to keep."""


class Answer(Record):
    answer: str = ""


class Playground:
    def __init__(self, served: Registry) -> None:
        self.key = secrets.token_urlsafe(24)
        # So it cannot reach an agent's episode, use up their room, or add to their output.
        self.registry = Registry(served.worlds, served.limits, judge=served.judge)
        self._seconds: WeakKeyDictionary[AsyncEpisode, list[float]] = WeakKeyDictionary()

    def link(self, address: str) -> str:
        """A browser sends no fragment, so no proxy or log is given the key."""
        return f"{address}/#key={self.key}"

    def routes(self) -> list[Route]:
        calls = [
            ("GET", "worlds", self._worlds),
            ("POST", "episodes", self._open),
            ("GET", "episodes/{id}", self._get),
            ("DELETE", "episodes/{id}", self._close),
            ("POST", "episodes/{id}/step", self._step),
            ("POST", "episodes/{id}/undo", self._undo),
            ("POST", "episodes/{id}/fork", self._fork),
            ("POST", "episodes/{id}/controls", self._control),
            ("POST", "episodes/{id}/score", self._score),
            ("GET", "episodes/{id}/trajectory", self._trajectory),
            ("GET", "episodes/{id}/compare/{other}", self._compare),
        ]
        keyed = [Route(f"/playground/{path}", self._keyed(call), methods=[method]) for method, path, call in calls]
        return [Route("/", _file), Route("/playground/static/{name}", _file), *keyed]

    def _keyed(self, call: Callable[[Request], Awaitable[Any]]) -> Callable[[Request], Awaitable[Response]]:
        async def checked(request: Request) -> Response:
            if not hmac.compare_digest(request.headers.get(KEY_HEADER, "").encode(), self.key.encode()):
                return refusal(403, "The playground needs the link that `dreamenv serve` printed.")
            answer = await call(request)
            response = (
                answer if isinstance(answer, Response) else Response(_line(answer), media_type="application/json")
            )
            response.headers["cache-control"] = "no-store"
            return response

        return checked

    def _entry(self, request: Request, parameter: str = "id") -> Entry:
        return self.registry.get(request.path_params[parameter])

    def _state(self, entry: Entry, since: int = 0) -> views.View:
        return views.episode(entry, self._seconds[entry.episode], since)

    async def _worlds(self, request: Request) -> list[views.View]:
        return [views.world(name, hosted) for name, hosted in self.registry.worlds.items()]

    async def _open(self, request: Request) -> views.View:
        choice = await _body(request, Opening)
        entry = self.registry.open(choice.world, choice.seed, choice.task)
        self._seconds[entry.episode] = []
        return self._state(entry)

    async def _get(self, request: Request) -> views.View:
        # A step that was just cancelled may have finished first, so wait to see which.
        async with (entry := self._entry(request)).lock:
            return self._state(entry)

    async def _close(self, request: Request) -> None:
        self.registry.close(request.path_params["id"])

    async def _step(self, request: Request) -> Response:
        step, entry = await _body(request, Step), self._entry(request)
        domain = entry.simulator.domain
        action = domain.action(action_for(step.gesture, entry.episode.screen) if step.gesture else step.action)
        lines = self._stream(entry, action, step.instruction)
        return StreamingResponse(lines, media_type="application/x-ndjson", headers={"x-accel-buffering": "no"})

    async def _stream(self, entry: Entry, action: Action, instruction: str) -> AsyncIterator[str]:
        """The step so far, a line at a time, and then its end. A reader who leaves cancels the step."""
        label, latest, changed = entry.simulator.domain.label(action), Progress(0), asyncio.Event()

        def hear(progress: Progress) -> None:
            nonlocal latest
            latest = progress
            changed.set()

        with watching(hear):
            stepping = asyncio.create_task(self._take(entry, action, instruction))
        stepping.add_done_callback(lambda _: changed.set())
        try:
            while not stepping.done():
                changed.clear()
                yield _line({"progress": {"label": label, **vars(latest)}})
                quiet = asyncio.get_running_loop().call_later(QUIET_SECONDS, changed.set)
                await changed.wait()
                quiet.cancel()
            yield _line(stepping.result())
        finally:
            stepping.cancel()

    async def _take(self, entry: Entry, action: Action, instruction: str) -> views.View:
        began = time.monotonic()
        try:
            await self.registry.step(entry, action, instruction)
        except SimulatorError as error:  # the registry keeps the cause from agents, but the operator may read it
            return {"error": {"status": 502, "message": str(error.__cause__ or error)}}
        except Refused as error:
            return {"error": {"status": error.status, "message": str(error)}}
        self._seconds[entry.episode].append(time.monotonic() - began)
        return {"episode": self._state(entry, entry.episode.steps - 1)}

    async def _undo(self, request: Request) -> views.View:
        self._take_back(entry := self._entry(request))
        return self._state(entry, entry.episode.steps)

    def _take_back(self, entry: Entry) -> None:
        entry.episode.undo()
        entry.cut_off = False
        self._seconds[entry.episode].pop()

    async def _fork(self, request: Request) -> views.View:
        kept, entry = (await _body(request, Fork)).steps, self._entry(request)
        twin = self.registry.fork(entry)
        self._seconds[twin.episode] = list(self._seconds[entry.episode])
        while kept is not None and twin.episode.steps > kept:
            self._take_back(twin)
        return self._state(twin)

    async def _control(self, request: Request) -> views.View:
        controls, entry = await _body(request, Controls), self._entry(request)
        if controls.faults is not None:
            entry.episode.faults = controls.faults
        if controls.instructions is not None:
            entry.episode.instructions = controls.instructions
        return self._state(entry, entry.episode.steps)

    async def _score(self, request: Request) -> views.View:
        """Of a fork, so that the run can go on. The score's parts and reasons would give the checks away."""
        answer, twin = (await _body(request, Answer)).answer, self.registry.fork(self._entry(request))
        try:
            score = await self.registry.finish(twin, answer)
        finally:
            self.registry.close(twin.id)
        return {"reward": score.reward, "success": score.success}

    async def _trajectory(self, request: Request) -> Response:
        return Response(self._entry(request).trajectory.to_line(), media_type="application/x-ndjson")

    async def _compare(self, request: Request) -> views.View:
        one, other = self._entry(request).episode, self._entry(request, "other").episode
        return await asyncio.to_thread(views.comparison, one.turns, other.turns)


async def _file(request: Request) -> Response:
    if not (file := _FILES.get(request.path_params.get("name", "index.html"))):
        raise Gone("The playground has no such file.")
    return FileResponse(file, media_type=_TYPES[file.suffix], headers={"cache-control": "no-cache"})


async def _body(request: Request, form: type[R]) -> R:
    return validate(form, json_or_none((await request.body()).decode(errors="replace") or "{}"), "The request")


def _line(value: object) -> str:
    return json.dumps(value) + "\n"
