"""What both checkpoints are asked to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random

from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Environment
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import digest
from dreamenv.core.world import World
from dreamenv.models import ScriptedModel
from dreamenv.simulate.simulator import Simulator, load

SPARE_STEPS = 2
"""Beyond those of a generated task's solution."""
MOST_TASKS = 900
"""The board has few more distinct cases of its simplest kind."""


@dataclass(frozen=True)
class Problem:
    world: str
    task: Task
    content: str
    """Names all that bears on an attempt, except the task and the agent."""
    lender: Simulator
    """Lends its tools and faults. Nothing is simulated."""
    real: Callable[[], Environment]


@dataclass(frozen=True)
class Suite:
    name: str
    problems: Sequence[Problem]


def lender(world: World) -> Simulator:
    return load(world, ScriptedModel())


def generated(name: str, kinds: Sequence[Callable[[Random, str], Problem]], size: int) -> Suite:
    """The kinds take turns, and a larger suite begins with a smaller one. Each is given its task's name."""
    if not 0 < size <= MOST_TASKS:
        raise InputError(f"The {name} suite has from 1 to {MOST_TASKS} tasks, not {size}.")
    problems: dict[str, Problem] = {}
    for draw in count():
        kind = kinds[len(problems) % len(kinds)]
        problem = kind(Random(f"{name} {draw}"), f"{kind.__name__.strip('_').replace('_', '-')}-{len(problems) + 1}")
        problems.setdefault(digest(problem.task.instruction, problem.content), problem)
        if len(problems) == size:
            break
    return Suite(name, list(problems.values()))
