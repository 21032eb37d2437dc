"""Attempts under a budget, each remembered so that no schedule is run more often than is asked."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from dreamenv.agents.attempt import outages_to_stop
from dreamenv.agents.stress.schedules import Schedule, written
from dreamenv.core.concurrency import run_workers
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Trajectory, digest


class Case(NamedTuple):
    task: Task
    seed: int

    @property
    def key(self) -> tuple[str, int]:
        return self.task.name, self.seed


class OutOfBudget(Exception):
    pass


def failed(run: Trajectory) -> bool:
    return run.meta.get("success") is False


def passed(run: Trajectory) -> bool:
    return run.meta.get("success") is True


class Trials:
    def __init__(
        self,
        attempt: Callable[[Case, Schedule], Awaitable[Trajectory]],
        budget: int,
        concurrency: int,
        on_attempt: Callable[[], None],
    ) -> None:
        self._attempt, self._on_attempt = attempt, on_attempt
        self._concurrency, self._outages_on_end = concurrency, 0
        self._runs: defaultdict[str, list[Trajectory]] = defaultdict(list)
        self.left, self.made = budget, 0
        self.unscored: Counter[str] = Counter()
        """How often each failure of the environment, the judge or an endpoint happened."""

    @property
    def is_down(self) -> bool:
        """Attempt after attempt has met an outage, so no more are made."""
        return self._outages_on_end >= outages_to_stop(self._concurrency)

    async def run(self, wanted: Iterable[tuple[Case, Schedule]], times: int = 1) -> list[list[Trajectory]]:
        """That many runs of each. If the budget cannot cover them all, none is made."""
        keyed = [(digest(case.key, written(schedule)), case, schedule) for case, schedule in wanted]
        distinct = {key: (case, schedule) for key, case, schedule in keyed}
        needed = [key for key in distinct for _ in range(times - len(self._runs[key]))]
        if len(needed) > self.left or self.is_down:
            raise OutOfBudget
        self.left -= len(needed)
        waiting, done = enumerate(needed), dict[int, Trajectory]()

        async def work() -> None:
            for place, key in waiting:
                done[place] = await self._one(*distinct[key])

        await run_workers(work, min(self._concurrency, len(needed)))
        for place, key in enumerate(needed):
            self._runs[key].append(done[place])
        return [self._runs[key][:times] for key, _, _ in keyed]

    async def _one(self, case: Case, schedule: Schedule) -> Trajectory:
        run = await self._attempt(case, schedule)
        self.made += 1
        self._outages_on_end = self._outages_on_end + 1 if run.meta.get("outage") else 0
        if "failure" in run.meta:
            self.unscored[str(run.meta["failure"])] += 1
        self._on_attempt()
        if self.is_down:
            raise OutOfBudget
        return run
