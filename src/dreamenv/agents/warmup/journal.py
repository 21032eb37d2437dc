"""One checkpoint's attempts at one suite, in a file that is also the only record of what is done."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from dreamenv.agents.attempt import attempt
from dreamenv.agents.warmup.contestant import Contestant, Entrant
from dreamenv.agents.warmup.suite import Problem, Suite
from dreamenv.agents.warmup.swebench import Checkout, patch_file
from dreamenv.core.errors import InputError
from dreamenv.core.files import read_records, validate, write_text
from dreamenv.core.trajectory import Trajectory, digest

_VERDICT = ("reward", "success", "scores", "reasons")


class Result(BaseModel):
    """What is kept in memory of a trajectory."""

    world: str
    task: str
    seed: int
    setup: str
    model: dict[str, JsonValue]
    ending: str
    steps: int
    window: int
    replies: dict[str, int]
    success: bool | None = None
    empty_patch: bool | None = None
    crash: str = ""


class Journal:
    def __init__(self, folder: Path, suite: Suite, side: str, contestant: Contestant, seeds: Sequence[int]) -> None:
        self.suite, self.side, self.contestant = suite, side, contestant
        self.path = folder / f"{suite.name}.{side}.jsonl"
        self.results: dict[tuple[str, str, int], Result] = {}
        """Of the attempts that were asked for."""
        self._seeds = seeds
        self._setups = {(problem.world, problem.task.name): _setup(problem) for problem in suite.problems}

    def resume(self) -> None:
        now = self.contestant.identity()
        for place, record in read_records(self.path):
            try:
                result = _result(validate(Trajectory, record, place))
            except ValidationError:
                raise InputError(f"{place}: is not from `dreamenv warmup`. Choose another folder with -o.") from None
            for name in (name for name in {**result.model, **now} if result.model.get(name) != now.get(name)):
                then, given = (json.dumps(model.get(name)) for model in (result.model, now))
                raise InputError(f"{place}: was made with {name} {then}, not {given}. Choose another folder with -o.")
            setup = self._setups.get((result.world, result.task))
            if setup and setup != result.setup:
                raise InputError(
                    f"{place}: was made before the task '{result.task}', its step limit or its world changed."
                    " Choose another folder with -o."
                )
            if setup and result.seed in self._seeds:
                self.results.setdefault((result.world, result.task, result.seed), result)

    def pending(self) -> Iterator[tuple[Problem, int]]:
        for problem in self.suite.problems:
            for seed in self._seeds:
                if (problem.world, problem.task.name, seed) not in self.results:
                    yield problem, seed

    async def make(self, problem: Problem, seed: int, append: Callable[[Trajectory], None]) -> Trajectory:
        """The attempt is kept unless its `meta` has a `failure`."""
        entrant, real = Entrant(self.contestant), problem.real()
        run = await attempt(entrant, problem.lender, problem.task, seed, real=lambda: real, name=problem.world)
        own = {"setup": _setup(problem), "window": await entrant.window(), "replies": dict(entrant.counts)}
        meta = {**run.meta, **own}
        if isinstance(real, Checkout) and "failure" not in meta:
            meta = {name: value for name, value in meta.items() if name not in _VERDICT}
            if real.patch is None:
                meta |= {"failure": "The patch could not be read from the sandbox.", "outage": False}
            else:
                write_text(patch_file(self.path.parent, self.side, seed, problem.task.name), [json.dumps(real.patch)])
                meta["empty_patch"] = not real.patch
        run = run.model_copy(update={"meta": meta})
        if "failure" not in meta:
            append(run)
            self.results[problem.world, problem.task.name, seed] = _result(run)
        return run


def _result(run: Trajectory) -> Result:
    return Result.model_validate({**run.meta, "steps": len(run.turns)})


def _setup(problem: Problem) -> str:
    return digest(problem.content, problem.task.model_dump(mode="json", exclude={"solution", "difficulty"}))
