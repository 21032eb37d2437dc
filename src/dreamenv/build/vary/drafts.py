"""A task before it is proven."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from pydantic import JsonValue

from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Record, Turn
from dreamenv.simulate.simulator import Simulator

SPARE_STEPS = 4


class Dropped(Exception):
    """Its text says why, in the same words for all that are dropped for that reason."""


class Draft(Record):
    task: Task
    shape: str
    """Its steps and their tools, without any value, field, wording or fault."""
    form: str = ""
    """The end of the instruction, which says how to answer. It is never reworded."""
    evidence: list[str] | None = None
    """What the solution must be shown for its answer to follow. None for a seed's own task."""
    confirmations: dict[int, JsonValue] = {}
    """By a write's place in the solution, a read that shows whether it took effect."""

    def with_task(self, **changes: Any) -> "Draft":
        return self.model_copy(update={"task": self.task.model_copy(update=changes)})


class Proof(Record):
    clean: list[Turn]
    """The solution's run with no faults."""
    faulty: list[Turn]
    used_model: bool


Prover = Callable[[Simulator, Draft], Awaitable[Proof]]
"""Raises `Dropped`. Proving takes the verifier, which is in a layer that this one cannot import."""


def draft(
    shape: Sequence[str], sentences: Sequence[str], checks: Any, actions: Any, answer: str = "", **more: Any
) -> Draft:
    task = {
        "name": shape[-1],
        "instruction": " ".join(sentences),
        "max_steps": 2 * len(actions) + SPARE_STEPS,
        "checks": checks,
        "solution": {"actions": actions, "answer": answer},
    }
    return Draft.model_validate({"task": task, "shape": " > ".join(shape), "evidence": [], **more})
