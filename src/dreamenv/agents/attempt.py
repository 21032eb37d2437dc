"""One attempt: an agent, an environment, a task and a seed, to a scored trajectory."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from dreamenv.agents.players import AnyAgent, Briefing, Player, as_player
from dreamenv.agents.referee import Referee
from dreamenv.agents.user_code import describe
from dreamenv.core.errors import ContextOverflow, DreamenvError, InputError, NoUsableReply, SimulatorError, near_miss
from dreamenv.core.protocols import Environment, Model
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Trajectory
from dreamenv.core.world import World
from dreamenv.evaluate.verify import Score, Unscored, require_judge
from dreamenv.simulate.episode import AsyncEpisode
from dreamenv.simulate.faults import Declared, Faulty
from dreamenv.simulate.simulator import Simulator

AGENT_MODEL_FAILED = "The agent's model failed:"
SECONDS_TO_UNWIND = 5

_UNUSABLE = NoUsableReply | ContextOverflow
"""The model answered, so these say nothing about other attempts."""


async def attempt(
    agent: AnyAgent,
    world: Simulator,
    task: Task | str,
    seed: int = 0,
    *,
    faults: Sequence[Declared] | None = None,
    real: Callable[[], Environment] | None = None,
    judge: Model | None = None,
    name: str | None = None,
) -> Trajectory:
    """`faults` replace those of the world and the task. `real` makes an environment to use instead of the simulation.

    `name` is the world's in `meta`, by default a hash of its content. When the environment, the judge or the agent's
    endpoint fails, `meta` has `failure` and no reward, and `outage` says whether other attempts are likely to fail too.
    """
    player, task = as_player(agent), find_task(world.world, task)
    require_judge(task, judge)
    faults = [*world.world.faults, *task.faults] if faults is None else faults
    environment: Faulty | AsyncEpisode
    if real:
        tools, traces = world.pipeline.setting.tools.values(), world.pipeline.recordings.runs
        environment = Faulty(real(), world.domain, tools, faults, seed, traces)
    else:
        environment = world.async_episode(seed, faults=faults)
    meta: dict[str, Any] = {
        "world": name or world.pipeline.content,
        "task": task.name,
        "seed": seed,
        "model": player.identity(),
        "settings": {
            "max_steps": task.max_steps,
            "environment": "real" if real else world.model.identity(),
            **({"judge": judge.identity()} if judge and task.rubric else {}),
        },
    }
    run = Trajectory(domain=world.domain.name, task=task.instruction, turns=[])
    try:
        try:
            screen = await environment.reset()
        except DreamenvError as error:
            meta |= {"ending": "cut off", "failure": _broke(error), "outage": True}
            return run.model_copy(update={"meta": meta})
        referee = Referee(environment, world.domain, screen, task.max_steps, is_real=real is not None)
        briefing = Briefing(task.instruction, environment.tools, world.domain, screen, seed, task.max_steps)
        ended = await _play(player, briefing, referee)
        meta |= {"ending": "done" if isinstance(ended, str) else "cut off"}
        if referee.failure:
            meta |= {"failure": _broke(referee.failure), "outage": not isinstance(referee.failure, _UNUSABLE)}
        elif isinstance(ended, SimulatorError) and not isinstance(ended, _UNUSABLE):
            meta |= {"failure": f"{AGENT_MODEL_FAILED} {ended}", "outage": True}
        elif isinstance(ended, BaseException):
            meta["crash"] = describe(ended)
            meta |= vars(Score(0.0, False, reasons=[f"The agent crashed: {meta['crash']}."]))
        else:
            meta["answer"] = ended or ""
            if isinstance(score := await referee.score(task, ended, judge), Unscored):
                meta |= {"failure": score.reasons[0], "outage": score.is_outage}
            else:
                meta |= vars(score)
    finally:
        await environment.close()
    return run.model_copy(update={"screen": screen, "turns": referee.turns, "meta": meta})


def outages_to_stop(in_flight: int) -> int:
    """As many attempts as are made at once must meet an outage in a row to stop a run, within bounds."""
    return min(max(in_flight, 4), 64)


def find_task(world: World, task: Task | str) -> Task:
    if isinstance(task, Task):
        return task
    tasks = {declared.name: declared for declared in world.tasks}
    if task not in tasks:
        listed = f"It has: {', '.join(list(tasks)[:10])}." if tasks else "It has none; add 'tasks:'."
        raise InputError(f"The world has no task '{task}'.{near_miss(task, tasks)} {listed}")
    return tasks[task]


async def _play(player: Player, briefing: Briefing, referee: Referee) -> str | BaseException | None:
    """The answer, what the agent raised, or None if it was stopped."""

    async def play() -> str | BaseException:
        try:
            return await player.play(briefing, referee)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # sys.exit() in an agent ends the agent alone
            return error

    playing, stopped = asyncio.create_task(play()), asyncio.create_task(referee.over.wait())
    try:
        await asyncio.wait([playing, stopped], return_when=asyncio.FIRST_COMPLETED)
        await referee.close()
    finally:
        referee.over.set()
        stopped.cancel()
        playing.cancel()
        await asyncio.wait([playing], timeout=SECONDS_TO_UNWIND)
    return None if referee.cut_off or referee.failure else playing.result()


def _broke(error: Exception) -> str:
    return f"The environment failed: {error if isinstance(error, DreamenvError) else describe(error)}"
