"""An agent over worlds, tasks and seeds, in groups, into a file that survives being killed."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamenv.agents.attempt import outages_to_stop
from dreamenv.agents.players import AnyAgent, as_player
from dreamenv.agents.rollout.ledger import Ledger, Summary, open_ledger
from dreamenv.agents.rollout.named import NamedAgent
from dreamenv.agents.rollout.plan import name_worlds, require_tasks, survey
from dreamenv.agents.rollout.schedule import Schedule
from dreamenv.agents.rollout.stage import Cast, Stage
from dreamenv.core.concurrency import run_workers
from dreamenv.core.errors import InputError, SimulatorError
from dreamenv.core.protocols import Model
from dreamenv.models import open_model
from dreamenv.simulate.blocking import wait
from dreamenv.simulate.store import Store

if TYPE_CHECKING:
    from dreamenv.agents.rollout.remote import RemoteStage

__all__ = ["Outage", "Summary", "async_rollout", "rollout"]

TRIES = 3

Worlds = str | Path | Iterable[str | Path]


class Outage(SimulatorError):
    """Attempt after attempt failed through no fault of the agent's."""

    def __init__(self, failure: str) -> None:
        super().__init__(f"{failure} The run was stopped, since no attempt could be scored. Run it again to go on.")


def rollout(agent: AnyAgent | str, worlds: Worlds, output: str | Path, **options: Any) -> Summary:
    """`async_rollout`, without the await."""
    return wait(async_rollout(agent, worlds, output, **options))


async def async_rollout(
    agent: AnyAgent | str,
    worlds: Worlds,
    output: str | Path,
    *,
    model: Model | None = None,
    tasks: Sequence[str] | None = None,
    seeds: Iterable[int] = range(3),
    group: int = 1,
    jobs: int = 1,
    store: str | Path | None = None,
    judge: Model | None = None,
    ray: str | None = None,
    on_progress: Callable[[str], None] = lambda news: None,
) -> Summary:
    """Add to `output` each attempt that it lacks. `worlds` are files, folders of them or bundled names."""
    output, wanted = Path(output), [tasks] if isinstance(tasks, str) else tasks or []
    seeds = seeds if isinstance(seeds, range) else list(dict.fromkeys(seeds))
    if min(group, jobs, len(seeds)) < 1:
        raise InputError("'group' and 'jobs' should be at least 1, and 'seeds' should not be empty.")
    # There is always a store, so that the rest of an interrupted group meets the same world.
    store = Path(store or f"{output}.store")
    if store.resolve() == output.resolve():
        raise InputError(f"{output}: cannot be both the output and the store. Give --store another file.")
    cast = Cast(NamedAgent(agent) if isinstance(agent, str) else as_player(agent), model or open_model(), judge)

    entries, paths = [], name_worlds([worlds] if isinstance(worlds, str | Path) else worlds)
    for name, path in paths.items():
        entry, declared = survey(name, path, cast.model, judge, wanted)
        for flag, written in (("-o", output), ("--store", store)):
            if written.resolve() in map(Path.resolve, entry.files):
                raise InputError(f"{written}: is also an input. Give {flag} another file.")
        entries.append(entry)
        on_progress(f"Checked {len(entries)} of {len(paths)} worlds")
        await asyncio.sleep(0)  # for Ctrl-C
    require_tasks(wanted, entries, declared)

    async with AsyncExitStack() as stack:
        stack.push_async_callback(cast.aclose)
        ledger = stack.enter_context(open_ledger(output, cast, entries, seeds, group))
        if jobs := min(jobs, ledger.planned - ledger.scored):
            answers = stack.enter_context(closing(Store(store, write_ahead=True)))
            stage: Stage | RemoteStage = Stage(cast, answers)
            if ray is not None:
                from dreamenv.agents.rollout.remote import on_ray

                stage = stack.enter_context(on_ray(ray, cast, answers, entries, seeds, jobs))
            await _work_through(ledger, stage, jobs, on_progress)
        return ledger.summary()


async def _work_through(ledger: Ledger, stage: "Stage | RemoteStage", jobs: int, tell: Callable[[str], None]) -> None:
    schedule = Schedule(ledger.pending(), jobs)
    failing: set[object] = set()

    async def work() -> None:
        while job := schedule.take():
            run = await stage.attempt(job)
            failure = str(run.meta.get("failure", ""))
            again = bool(failure) and job.tries + 1 < TRIES
            if not failure:
                ledger.add(run)
                failing.clear()
            elif run.meta["outage"]:
                failing.add((job.scene.key, job.task, job.member))
                if len(failing) >= outages_to_stop(jobs):
                    raise Outage(failure)
            if failure and not again:
                ledger.give_up(failure)
            given_up = f" Given up: {ledger.unscored.total()}." if ledger.unscored else ""
            tell(f"Scored {ledger.scored} of {ledger.planned} attempts.{given_up}")
            if schedule.finish(job, again):
                await stage.leave(job.scene)

    tell(f"Scored {ledger.scored} of {ledger.planned} attempts.")
    await run_workers(work, jobs)
