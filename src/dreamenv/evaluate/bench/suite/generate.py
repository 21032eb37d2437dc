"""The suite's rows, the same for the same seed."""

from collections.abc import Iterator
from itertools import product
from random import Random
from typing import Any

from dreamenv.core.trajectory import Turn
from dreamenv.evaluate.bench.make import row_for
from dreamenv.evaluate.bench.suite.checks import Checks
from dreamenv.evaluate.bench.suite.questions import QUESTIONS, Play
from dreamenv.evaluate.bench.suite.stages import STAGES
from dreamenv.models import ScriptedModel
from dreamenv.simulate.history import History
from dreamenv.simulate.simulator import load

DISTANCE = 60


def plays(count: int, seed: int = 0, distance: int = DISTANCE) -> Iterator[tuple[str, Play, Checks]]:
    """`count` of each question on each stage, with their names. Asking for more leaves the first ones as they were."""
    for stage, (skill, questions) in product(STAGES, QUESTIONS.items()):
        for question, number in product(questions, range(1, count + 1)):
            name = f"suite-{seed}-{stage.world.domain}-{question.__name__}-{number}"
            play = Play(stage, Random(name), distance)
            yield name, play, Checks(skill=skill, name=question.__name__, rules=question(play))


def suite_rows(count: int, seed: int = 0, distance: int = DISTANCE) -> Iterator[dict[str, Any]]:
    for name, play, checks in plays(count, seed, distance):
        world = play.stage.world.model_copy(update={"instructions": play.instructions})
        pipeline = load(world, ScriptedModel()).pipeline  # only its prompts are wanted
        domain = pipeline.domain
        *past, last = (Turn(action=domain.action(a), observation=domain.observation(text)) for a, text in play.steps)
        history = History(pipeline.start)
        for turn in past:
            history.add(turn)
        row = row_for(pipeline, history, last)
        yield {"id": name, "trajectory": name, **row, "checks": checks.model_dump(exclude_none=True)}
