"""A world's tasks for TRL's `GRPOTrainer`: its `train_dataset`, `environment_factory` and `reward_funcs`."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from datasets import Dataset  # type: ignore[import-untyped]

from dreamenv.core.errors import InputError, SimulatorError
from dreamenv.core.protocols import Model
from dreamenv.core.wire import END_THINK
from dreamenv.core.world import Tool
from dreamenv.evaluate.verify import Score
from dreamenv.serve.adapters.task_episode import TaskEpisode, as_function, chosen_tasks, opening
from dreamenv.simulate.simulator import Simulator


def trainer_arguments(
    world: Simulator,
    seeds: Iterable[int],
    tasks: Iterable[str] | None = None,
    *,
    judge: Model | None = None,
    skip_failures: bool = False,
) -> dict[str, Any]:
    """A row for each task and seed. TRL repeats a row to make a group, so a group lives in one world."""
    rows, factories, seeds = [], {}, list(seeds)
    if not seeds:
        raise InputError("Give at least one seed, such as seeds=range(100).")
    for task in chosen_tasks(world, tasks):
        begin = partial(TaskEpisode, world, task.name, judge=judge)
        prompt, tools = opening(world, task), begin(seeds[0]).tools
        rows += [{"prompt": prompt, "environment": task.name, "seed": seed} for seed in seeds]
        factories[task.name] = partial(_class_with(tools), begin, tools)

    async def task_reward(
        environments: list[Environment], completions: list[Any], log_metric: Callable[[str, float], None], **_: Any
    ) -> list[float | None]:
        answers = [_answer(completion) for completion in completions]
        scoring = [each.current.score(answer) for each, answer in zip(environments, answers, strict=True)]
        results = await asyncio.gather(*scoring, return_exceptions=True)
        scores = [result for result in results if isinstance(result, Score)]
        for result in results:
            if isinstance(result, BaseException) and not (skip_failures and scores and type(result) is SimulatorError):
                raise result
        cut_off = sum(each.current.cut_off or said is None for each, said in zip(environments, answers, strict=True))
        log_metric("dreamenv/success", sum(bool(score.success) for score in scores) / len(scores))
        log_metric("dreamenv/cut_off", cut_off / len(results))
        log_metric("dreamenv/failed", 1 - len(scores) / len(results))
        return [result.reward if isinstance(result, Score) else None for result in results]

    return {"train_dataset": Dataset.from_list(rows), "environment_factory": factories, "reward_funcs": [task_reward]}


class Environment:
    """TRL takes each public method of the class for a tool, and then gets it from the instance."""

    current: TaskEpisode

    def __init__(self, begin: Callable[[int], TaskEpisode], tools: list[Tool]) -> None:
        self._begin = begin
        vars(self).update({tool.name: _Method(self, tool) for tool in tools})

    def reset(self, seed: int, **_: Any) -> None:
        self.current = self._begin(seed)


class _Method(dict[str, Any]):
    """A tool that is its own schema, since one made from type hints would lose nested objects, bounds and patterns."""

    __defaults__ = __kwdefaults__ = None

    def __init__(self, environment: Environment, tool: Tool) -> None:
        super().__init__(as_function(tool))
        self._environment, self.__name__ = environment, tool.name
        self.__code__ = _Method.__call__.__code__  # `inspect` then knows it is async, and TRL runs rollouts together

    async def __call__(self, /, **arguments: Any) -> str:
        return (await self._environment.current.call(self.__name__, arguments)).text


def _class_with(tools: list[Tool]) -> type[Environment]:
    for tool in tools:
        if tool.name in ("reset", "get_reward", "current") or tool.name.startswith("_"):
            raise InputError(f"A TRL environment cannot have a tool named '{tool.name}'. Rename it in the world.")
    return type("Environment", (Environment,), {tool.name: _Method.__call__ for tool in tools})


def _answer(completion: list[dict[str, Any]]) -> str | None:
    """None if one of TRL's own limits stopped the agent while it was still calling tools."""
    last = completion[-1]
    if last["role"] != "assistant" or last.get("tool_calls"):
        return None
    return str(last.get("content") or "").rpartition(END_THINK)[2].strip()
