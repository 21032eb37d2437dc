"""Recording episodes of a real environment into a file that survives being killed."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from dreamenv.agents.loop import run_agent
from dreamenv.core.concurrency import run_workers
from dreamenv.core.protocols import Agent, Environment
from dreamenv.core.trajectory import Trajectory, read_trajectories
from dreamenv.core.world import World
from dreamenv.domains import Domain
from dreamenv.record.appending import appending, only_run

__all__ = ["Take", "appending", "record"]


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
        stack.enter_context(only_run(output))
        append, crew = stack.enter_context(appending(output)), None
        done = {run.meta.get("seed") for run in read_trajectories(output) if run.meta.get("setup") == setup}
        pending = (seed for seed in seeds if seed not in done)
        if ray is not None:
            from dreamenv.agents.cluster import hire

            crew = stack.enter_context(hire(ray, lambda: recorder, concurrency))
        await run_workers(work, concurrency)
