"""An episode that another program drives, with its task's instruction, step limit and reward."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from dreamenv.agents.attempt import find_task
from dreamenv.agents.chat import SYSTEM
from dreamenv.agents.players import EpisodeOver
from dreamenv.agents.referee import Referee
from dreamenv.core.errors import InputError, SimulatorError
from dreamenv.core.protocols import Model
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import Action, Observation
from dreamenv.core.world import Tool
from dreamenv.evaluate.verify import Score, require_judge
from dreamenv.serve.registry import Hosted
from dreamenv.serve.toolbox import Toolbox
from dreamenv.simulate.simulator import Simulator

OVER = Observation(text="No more steps can be taken.", is_error=True)
DEFAULT_STEPS: int = Task.model_fields["max_steps"].default


class TaskEpisode:
    def __init__(self, world: Simulator, task: str | None, seed: int, judge: Model | None = None) -> None:
        """With no task there is no reward, and the instruction is the world's own."""
        self.task = None if task is None else find_task(world.world, task)
        if self.task:
            require_judge(self.task, judge)
        self._domain, self._judge = world.domain, judge
        self._hosted = Hosted(world)
        self.episode = self._hosted.start(seed, self.task)
        """All that happened, which is not for the agent."""
        self.instruction = self.task.instruction if self.task else world.world.task
        self.prompt = _prompt(self.instruction, self.episode.screen)
        self.max_steps = self.task.max_steps if self.task else DEFAULT_STEPS
        self._referee = Referee(self.episode, world.domain, self.episode.screen, self.max_steps, is_real=False)

    @cached_property
    def tools(self) -> list[Tool]:
        """The world's, or where actions are not tool calls, the one that the MCP server has."""
        if not self._domain.calls_tools:
            return [Tool(**listed) for listed in self._toolbox.listed(self.task).values()]
        if not self.episode.tools:
            raise InputError("The world lists no tools, so an agent could call none. Add 'tools:'.")
        return self.episode.tools

    @cached_property
    def _toolbox(self) -> Toolbox:
        return Toolbox(self._hosted)

    @property
    def cut_off(self) -> bool:
        """Whether the agent has asked for a step beyond the limit."""
        return self._referee.cut_off

    async def step(self, action: Action | JsonValue) -> Observation:
        """Only the text and `is_error`. A simulator failure is raised, now and by every later step and score."""
        try:
            return await self._referee.step(action)
        except InputError as mistake:
            return _complaint(mistake)
        except EpisodeOver:
            self.raise_failure()
            return OVER

    async def call(self, name: str, arguments: Any) -> Observation:
        """Call one of `tools`. This is for callers that would show an exception to the agent, so it raises none.

        A failure reads like the step limit, and is kept for `raise_failure` and `score`.
        """
        try:
            if self._domain.calls_tools:
                return await self.step({"name": name, "arguments": arguments})
            action = self._toolbox.action(name, arguments if isinstance(arguments, dict) else {"action": arguments})
            return Observation(text=self.episode.screen) if action is None else await self.step(action)
        except InputError as mistake:
            return _complaint(mistake)
        except SimulatorError:
            return OVER

    def raise_failure(self) -> None:
        if failure := self._referee.failure:
            raise SimulatorError(f"The environment failed: {failure}") from failure

    async def score(self, answer: str | None) -> Score:
        """`answer` is None if the agent was stopped. Raises `SimulatorError` rather than give a task no reward."""
        self.raise_failure()
        if self.task is None:
            return Score()
        score = await self._referee.score(self.task, answer, self._judge)
        if score.reward is None:
            raise SimulatorError(score.reasons[0])
        return score


def as_function(tool: Tool) -> dict[str, Any]:
    """As chat templates take it."""
    parameters = {"properties": {}, **tool.inputSchema}
    function = {"name": tool.name, "description": tool.description or "", "parameters": parameters}
    return {"type": "function", "function": function}


def opening(world: Simulator, task: Task) -> list[dict[str, str]]:
    """The messages that a tool-calling agent starts from."""
    asked = _prompt(task.instruction, world.pipeline.start.position.screen)
    return [{"role": "system", "content": SYSTEM}, {"role": "user", "content": asked}]


def chosen_tasks(world: Simulator, names: Iterable[str] | None) -> list[Task]:
    """Those named, or all."""
    names = [names] if isinstance(names, str) else names
    tasks = world.world.tasks if names is None else [find_task(world.world, name) for name in names]
    if not tasks:
        raise InputError("There is no task, so there would be no reward. Add 'tasks:' to the world.")
    return tasks


def _prompt(instruction: str, screen: str) -> str:
    return "\n\n".join(filter(None, (instruction, screen)))


def _complaint(mistake: InputError) -> Observation:
    return Observation(text=f"Error: {mistake}", is_error=True)
