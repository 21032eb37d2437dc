"""Recording episodes of a real environment into a file that survives being killed."""

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from dreamenv.agents.loop import run_agent
from dreamenv.core.concurrency import run_workers
from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Agent, Environment
from dreamenv.core.trajectory import Trajectory, read_trajectories
from dreamenv.core.world import World
from dreamenv.domains import Domain
from dreamenv.record.secrets import mask


@dataclass(frozen=True)
class Take:
    """One episode to record."""

    environment: Environment
    agent: Agent
    source: str
    """The workspace, site, server or app. Splits keep each source on one side."""
    start: World | None = None
    """What a simulator may be told of the initial state: files, tools, a description."""
    task: str = ""
    from_start: bool = True
    """False when an earlier episode may have changed what `reset` cannot restore."""


@dataclass(frozen=True)
class _Recorder:
    prepare: Callable[[int], Awaitable[Take]]
    domain: Domain
    max_steps: int
    names: dict[str, str]

    async def take(self, seed: int, on_interrupt: Callable[[Trajectory], None] | None = None) -> Trajectory:
        def labelled(run: Trajectory) -> Trajectory:
            meta = {**run.meta, "source": take.source, **self.names, "seed": seed}
            if take.start:
                meta["start"] = take.start.model_dump(exclude_defaults=True, by_alias=True)
            return run.model_copy(update={"meta": meta, "task": take.task, "from_start": take.from_start})

        take = await self.prepare(seed)
        keep = (lambda run: on_interrupt(labelled(run))) if on_interrupt else None
        try:
            return labelled(await run_agent(take.agent, take.environment, self.domain, self.max_steps, keep))
        finally:
            await take.environment.close()


async def record(
    prepare: Callable[[int], Awaitable[Take]],
    seeds: Iterable[int],
    domain: Domain,
    output: Path,
    *,
    setup: str,
    environment: str = "",
    keep_unfinished: bool = False,
    max_steps: int = 50,
    concurrency: int = 1,
    ray: str | None = None,
    on_finished: Callable[[Trajectory], None] = lambda trajectory: None,
) -> None:
    """Append an episode for each seed that `output` does not yet hold for this `setup`.

    `environment` names the system alone, whoever acts in it. `keep_unfinished` is for steps that cannot be redone.
    With `ray`, a cluster's address, `prepare` and the episodes run on its workers.
    """
    recorder = _Recorder(prepare, domain, max_steps, {"environment": environment, "setup": setup})

    def save(run: Trajectory) -> None:
        if run.turns:
            append(run)
            on_finished(run)

    async def take(seed: int) -> Trajectory:
        if crew:
            run: Trajectory = await crew.run(seed, lambda worker: worker.call("take", seed))
            return run
        return await recorder.take(seed, save if keep_unfinished else None)

    async def work() -> None:
        for seed in pending:
            save(await take(seed))

    with ExitStack() as stack:
        append, crew = stack.enter_context(appending(output)), None
        done = {run.meta.get("seed") for run in read_trajectories(output) if run.meta.get("setup") == setup}
        pending = (seed for seed in seeds if seed not in done)
        if ray is not None:
            from dreamenv.agents.cluster import hire

            crew = stack.enter_context(hire(ray, lambda: recorder, concurrency))
        await run_workers(work, concurrency)


@contextmanager
def appending(path: Path) -> Iterator[Callable[[Trajectory], None]]:
    """A function that masks a trajectory's secrets and adds it to the file in one write."""

    def append(trajectory: Trajectory) -> None:
        with _writing(path):
            # If the disk has room again, a line that it cut short is finished first, so that only the last is torn.
            unwritten.extend(mask(trajectory)[0].to_line().encode())
            while unwritten:
                del unwritten[: file.write(unwritten)]

    unwritten = bytearray()
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _drop_torn_line(path)
        file = path.open("ab", buffering=0)
    with file:
        yield append


def _drop_torn_line(path: Path) -> None:
    if not path.exists():
        return
    with path.open("rb+") as file:
        last = written = b""
        for last in file:
            written = last.removeprefix(b"\xef\xbb\xbf").strip() or written
        if not written.startswith(b'{"version": '[: len(written)]):
            raise InputError(f"{path}: is not a recording, so nothing is added to it. Choose another file with -o.")
        if last.strip() and not last.endswith(b"\n"):
            try:
                json.loads(last)
                file.write(b"\n")
            except ValueError:
                file.truncate(file.tell() - len(last))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
