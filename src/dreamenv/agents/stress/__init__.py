"""Finding the faults that an agent fails under, and the smallest schedule that reproduces each failure."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

from dreamenv.agents.attempt import attempt, find_task
from dreamenv.agents.players import AnyAgent, as_player
from dreamenv.agents.stress.reduce import prove, shrink
from dreamenv.agents.stress.report import Failure, Report, symptoms
from dreamenv.agents.stress.schedules import Schedule, blows, chosen_kinds, extensions, fired
from dreamenv.agents.stress.trials import Case, OutOfBudget, Trials, failed, passed
from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Environment, Model
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Trajectory, digest
from dreamenv.evaluate.verify import require_judge
from dreamenv.simulate.blocking import wait
from dreamenv.simulate.simulator import Simulator

__all__ = ["Failure", "Report", "async_stress", "stress"]

BATCH = 32
"""Attempts are chosen this many at a time, so that the concurrency does not change what is found."""

Plan = tuple[Case, Schedule]


def stress(agent: AnyAgent, world: Simulator, **options: Any) -> Report:
    """`async_stress` without the await."""
    return wait(async_stress(agent, world, **options))


async def async_stress(
    agent: AnyAgent,
    world: Simulator,
    *,
    tasks: Sequence[Task | str] | None = None,
    seeds: Iterable[int] = range(3),
    kinds: Sequence[str] | None = None,
    depth: int = 2,
    repeats: int = 3,
    budget: int = 500,
    concurrency: int = 1,
    real: Callable[[], Environment] | None = None,
    judge: Model | None = None,
    on_progress: Callable[[int, int], None] = lambda attempts, failures: None,
    on_failures: Callable[[list[Failure]], None] = lambda failures: None,
) -> Report:
    """Try no faults, then those declared, then each of the `kinds` on each call, up to `depth` of them in a run.

    `budget` is a number of attempts. `real` makes a fresh environment to use instead of the simulation.
    `on_failures` gets all that are known so far, each time they change.
    """
    player, seeds = as_player(agent), list(dict.fromkeys(seeds))
    chosen = {task.name: task for task in (find_task(world.world, given) for given in tasks or world.world.tasks)}
    if not chosen:
        raise InputError("The world has no tasks, so nothing says whether an agent fails. Add 'tasks:'.")
    if min(len(seeds), depth + 1, repeats, budget, concurrency) < 1:
        raise InputError("There must be a seed, and repeats, budget and concurrency must be at least 1.")
    for task in chosen.values():
        require_judge(task, judge)

    async def run(case: Case, schedule: Schedule) -> Trajectory:
        return await attempt(player, world, case.task, case.seed, faults=schedule, real=real, judge=judge)

    trials = Trials(run, budget, concurrency, lambda: on_progress(trials.made, len(search.failures)))
    search = _Search(world, trials, chosen_kinds(kinds, world.domain), repeats, max(BATCH, concurrency), on_failures)
    with suppress(OutOfBudget):
        await search.explore([Case(task, seed) for seed in seeds for task in chosen.values()], depth)
    return Report(
        failures=list(search.failures.values()),
        attempts=trials.made,
        depth=depth,
        depth_reached=search.reached,
        unscored=dict(trials.unscored),
        outage=trials.is_down,
    )


class _Search:
    def __init__(
        self,
        world: Simulator,
        trials: Trials,
        kinds: Sequence[str],
        repeats: int,
        batch: int,
        tell: Callable[[list[Failure]], None],
    ) -> None:
        self._tell = tell
        self._world, self._trials, self._kinds, self._repeats, self._batch = world, trials, kinds, repeats, batch
        self.failures: dict[str, Failure] = {}
        self.reached: int | None = None
        self._fatal: set[object] = set()
        """Single faults that are known to fail a case, and so are not tried again with others."""
        self._hopeless: set[object] = set()
        """Cases that do not always pass even with no faults."""

    async def explore(self, cases: Sequence[Case], depth: int) -> None:
        survived = [found async for found in self._survivors((case, ()) for case in cases)]
        declared = [(case, (*self._world.world.faults, *case.task.faults)) for case, _ in survived]
        async for _ in self._survivors(plan for plan in declared if plan[1]):
            pass
        self.reached = 0
        # Seeds on which all went alike would only find the same again.
        distinct: dict[str, tuple[Case, Trajectory]] = {}
        for case, run in survived:
            if case.key not in self._hopeless:
                distinct.setdefault(_course(case, run), (case, run))
        survived = list(distinct.values())
        for size in range(1, depth + 1):
            survived = [found async for found in self._survivors(self._one_more(survived))]
            survived = [(case, run) for case, run in survived if len(fired(run)) == size]
            self.reached = size

    def _one_more(self, survived: Sequence[tuple[Case, Trajectory]]) -> Iterator[Plan]:
        """From each run in turn, so that a small budget is spread over all tasks."""

        def plans(case: Case, run: Trajectory) -> Iterator[Plan]:
            for blow, schedule in extensions(run, self._world, self._kinds):
                if (case.key, blow) not in self._fatal:
                    yield case, schedule

        return (plan for row in zip_longest(*(plans(*found) for found in survived)) for plan in row if plan)

    async def _survivors(self, plans: Iterable[Plan]) -> AsyncIterator[tuple[Case, Trajectory]]:
        """Runs the plans, and follows up each that fails."""
        pending = (plan for plan in plans if plan[0].key not in self._hopeless)
        # Some of the budget is held back, for reducing what a batch finds.
        while batch := list(islice(pending, max(min(self._batch, self._trials.left // 4), 1))):
            for (case, _), [run] in zip(batch, await self._trials.run(batch), strict=True):
                if passed(run):
                    yield case, run
                elif failed(run) and case.key not in self._hopeless:
                    await self._follow_up(case, run)
            if self._trials.unscored.total() == self._trials.made >= self._batch:
                raise OutOfBudget  # something is down

    async def _follow_up(self, case: Case, run: Trajectory) -> None:
        run = await shrink(self._trials, case, run)
        if (known := self.failures.get(_group(run))) and known.status in ("minimal", "no faults"):
            failure = known
        else:
            status, note = await prove(self._trials, case, fired(run), self._repeats)
            if status == "flaky" and fired(run) and (alone := await self._failure_without_faults(case)):
                return await self._follow_up(case, alone)
            failure = Failure.of(run, status, note)
            if known and status != "minimal":
                failure = known
        seeds = sorted({*(known.seeds if known else ()), case.seed})
        count = known.count + 1 if known else 1
        self.failures[_group(run)] = failure.model_copy(update={"seeds": seeds, "count": count})
        self._tell(list(self.failures.values()))
        if not blows(run):
            self._hopeless.add(case.key)
        elif len(blows(run)) == 1:
            self._fatal.add((case.key, *blows(run)))

    async def _failure_without_faults(self, case: Case) -> Trajectory | None:
        try:
            [runs] = await self._trials.run([(case, ())], self._repeats)
        except OutOfBudget:
            return None
        return next(filter(failed, runs), None)


def _course(case: Case, run: Trajectory) -> str:
    return digest(case.task.name, [(turn.action.text, turn.observation.text) for turn in run.turns])


def _group(run: Trajectory) -> str:
    """Equal for failures of one task, in the same way, under the same kinds of fault on the same tools."""
    return digest(run.meta["task"], sorted((fault.kind, fault.tool or "") for fault in fired(run)), symptoms(run))
