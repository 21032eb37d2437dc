"""The warm-up test: two checkpoints as agents, on the same real tasks and the same terms."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from dreamenv.agents.attempt import outages_to_stop
from dreamenv.agents.rollout import Outage
from dreamenv.agents.warmup import swebench
from dreamenv.agents.warmup.contestant import Contestant, Terms
from dreamenv.agents.warmup.journal import Journal
from dreamenv.agents.warmup.report import Report, cautions, tabulate
from dreamenv.agents.warmup.suite import Suite
from dreamenv.core.concurrency import run_workers
from dreamenv.core.protocols import Model
from dreamenv.core.trajectory import Trajectory
from dreamenv.record.appending import appending, only_run

__all__ = ["Report", "Terms", "async_warmup"]


async def async_warmup(
    a: Model,
    b: Model,
    suites: Sequence[Suite],
    folder: Path,
    terms: Terms,
    seeds: Sequence[int] = range(3),
    jobs: int = 16,
    on_progress: Callable[[str], None] = lambda news: None,
) -> Report:
    """Add to `folder` each attempt that it lacks, and report on all that were asked for."""
    sides = {"a": Contestant(a, terms), "b": Contestant(b, terms)}
    pairs = [[Journal(folder, suite, *side, seeds) for side in sides.items()] for suite in suites]
    journals, unscored = [journal for pair in pairs for journal in pair], Counter[str]()
    planned = 2 * len(seeds) * sum(len(suite.problems) for suite in suites)

    def tell() -> None:
        on_progress(f"Finished {sum(len(journal.results) for journal in journals)} of {planned} attempts.")

    async with AsyncExitStack() as stack:
        for journal in journals:
            stack.enter_context(only_run(journal.path))
        appends = {journal: stack.enter_context(appending(journal.path)) for journal in journals}
        for journal in journals:
            journal.resume()
        for side, contestant in sides.items():
            stack.push_async_callback(contestant.model.aclose)
            if any(journal.side == side and any(journal.pending()) for journal in journals):
                on_progress(f"Loading {side.upper()}")
                await contestant.get_ready()
        for journal, append in appends.items():
            await _work_through(journal, append, jobs, unscored, tell)
        predictions = [
            str(_predictions(journal, seed))
            for journal in journals
            if journal.suite.name == swebench.NAME
            for seed in seeds
        ]
    tables = {first.suite.name: table for first, second in pairs if (table := tabulate(first, second))}
    return Report(
        terms=terms,
        seeds=list(seeds),
        suites=tables,
        predictions=predictions,
        unscored=dict(unscored.most_common()),
        warnings=list(cautions(tables, journals, terms)),
    )


async def _work_through(
    journal: Journal, append: Callable[[Trajectory], None], jobs: int, unscored: Counter[str], tell: Callable[[], None]
) -> None:
    waiting, outages = journal.pending(), 0

    async def work() -> None:
        nonlocal outages
        for problem, seed in waiting:
            meta = (await journal.make(problem, seed, append)).meta
            if failure := meta.get("failure"):
                unscored[f"{journal.side.upper()}: {failure}"] += 1
            outages = outages + bool(meta["outage"]) if failure else 0
            if outages >= outages_to_stop(jobs):
                raise Outage(f"{journal.side.upper()}: {failure}")
            tell()

    await run_workers(work, jobs)


def _predictions(journal: Journal, seed: int) -> Path:
    model = str(getattr(journal.contestant.model, "name", "model"))
    done = sorted(task for _, task, its_seed in journal.results if its_seed == seed)
    return swebench.write_predictions(journal.path.parent, journal.side, seed, model, done)
