"""The stage, on Ray. A worker is sent a scene's files and stored answers, and returns the new ones with each attempt.

So only the driver writes, and a scene that moves to a new worker is still the world that its saved attempts saw.
"""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from dreamenv.agents.cluster import Crew, Worker, hire
from dreamenv.agents.rollout.plan import Entry, Job, Scene
from dreamenv.agents.rollout.stage import Cast, Stage
from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Trajectory
from dreamenv.simulate.store import Row, Store


@dataclass
class _Visit:
    worker: Worker
    arrival: asyncio.Future[None]
    received: int = 0
    """The mark of the last row that is known to have come back."""


class RemoteStage:
    def __init__(self, crew: Crew, store: Store, entries: Sequence[Entry], seeds: Sequence[int]) -> None:
        self._crew, self._store = crew, store
        self._visits: dict[tuple[str, int], _Visit] = {}
        # By content, since files that differ only in their tasks or faults share their answers too.
        setups = dict.fromkeys(entry.setup for entry in entries)
        self._firsts = {setup: number * len(seeds) for number, setup in enumerate(setups)}
        self._seeds = seeds

    async def attempt(self, job: Job) -> Trajectory:
        scene = job.scene

        async def work(worker: Worker) -> tuple[Trajectory, list[Row]]:
            visit = self._visits.get(scene.key)
            if not visit or visit.worker is not worker:
                sent = worker.call("enter", scene, _read(scene.world.files), self._store.export(scene.scope)[0])
                visit = self._visits[scene.key] = _Visit(worker, asyncio.ensure_future(sent))
            await visit.arrival
            run, rows, mark = await worker.call("attempt", job, visit.received)
            visit.received = max(visit.received, mark)
            return run, rows

        run, rows = await self._crew.run(self._number(scene), work)
        self._store.merge(rows)
        return run

    async def leave(self, scene: Scene) -> None:
        del self._visits[scene.key]
        await self._crew.run(self._number(scene), lambda worker: worker.call("leave", scene))

    def _number(self, scene: Scene) -> int:
        return self._firsts[scene.world.setup] + self._seeds.index(scene.seed)


@contextmanager
def on_ray(
    address: str, cast: Cast, store: Store, entries: Sequence[Entry], seeds: Sequence[int], jobs: int
) -> Iterator[RemoteStage]:
    with hire(address, partial(_Guest, cast), min(jobs, len(entries) * len(seeds))) as crew:
        yield RemoteStage(crew, store, entries, seeds)


class _Guest:
    """In a worker."""

    def __init__(self, cast: Cast) -> None:
        self._store = Store()
        self._stage = Stage(cast, self._store)
        self._scopes: dict[tuple[str, int], str] = {}
        self._folders: dict[str, TemporaryDirectory[str]] = {}

    async def enter(self, scene: Scene, files: dict[Path, bytes], rows: list[Row]) -> None:
        """The first of the files is the world's own."""
        name = scene.world.name
        if name not in self._folders:
            self._folders[name] = TemporaryDirectory(prefix="dreamenv-")
            for path, content in files.items():
                copy = Path(self._folders[name].name, path)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
        self._scopes[scene.key] = scene.scope
        self._store.merge(rows)
        self._stage.open(scene, Path(self._folders[name].name, next(iter(files))))

    async def attempt(self, job: Job, received: int) -> tuple[Trajectory, list[Row], int]:
        run = await self._stage.attempt(job)
        return run, *self._store.export(job.scene.scope, received)

    async def leave(self, scene: Scene) -> None:
        if not self._scopes.pop(scene.key, None):  # it was another worker's, which died
            return
        await self._stage.leave(scene)
        if scene.scope not in self._scopes.values():
            self._store.forget(scene.scope)
        if all(name != scene.world.name for name, _ in self._scopes):
            self._folders.pop(scene.world.name).cleanup()


def _read(paths: Sequence[Path]) -> dict[Path, bytes]:
    """By their places under the root, so that the paths between them still hold in a copy."""
    try:
        return {Path(*Path(os.path.normpath(each.absolute())).parts[1:]): each.read_bytes() for each in paths}
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}.") from None
