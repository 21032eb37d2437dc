"""A world as a Gymnasium environment: text in, text out, and the task's reward at the end."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium

from dreamenv.agents.attempt import find_task
from dreamenv.agents.loop import Answer
from dreamenv.agents.players import shown_tool
from dreamenv.core.errors import InputError
from dreamenv.core.files import json_or_none
from dreamenv.core.protocols import Model
from dreamenv.serve.adapters.task_episode import TaskEpisode
from dreamenv.simulate.blocking import wait
from dreamenv.simulate.simulator import Simulator, load


class AnyText(gymnasium.Space[str]):
    """Gymnasium's `Text` must list its characters and have a longest length. A sample is one of the `examples`."""

    def __init__(self, examples: Sequence[str] = ()) -> None:
        super().__init__()
        self.examples = tuple(examples) or ("",)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return self.examples[self.np_random.integers(len(self.examples))]

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)

    def __repr__(self) -> str:
        return "AnyText()"


class WorldEnv(gymnasium.Env[str, Any]):
    def __init__(
        self, world: Simulator | str | Path, task: str | None = None, judge: Model | None = None, **options: Any
    ) -> None:
        """`options` are `dreamenv.load`'s. With no `task`, each seed picks one of the world's."""
        self._owns_world = not isinstance(world, Simulator)
        if not isinstance(world, Simulator):
            world = load(world, **options)
        elif options:
            raise InputError(f"The world is already loaded, so give {', '.join(options)} to dreamenv.load instead.")
        self.world, self._judge = world, judge
        self._tasks = [task.name for task in ([find_task(world.world, task)] if task else world.world.tasks)]
        self.current: TaskEpisode | None = None
        self._ended = False
        self.observation_space = AnyText()
        self.action_space = AnyText([s if isinstance(s, str) else json.dumps(s) for s in world.world.suggestions])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**31)) if seed is None else seed
        task = (options or {}).get("task") or (self._tasks[seed % len(self._tasks)] if self._tasks else None)
        self.current, self._ended = TaskEpisode(self.world, task, seed, self._judge), False
        tools = [shown_tool(tool) for tool in self.current.episode.tools]
        return self.current.prompt, {"task": task, "seed": seed, "max_steps": self.current.max_steps, "tools": tools}

    def step(self, action: Any) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if self.current is None or self._ended:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset().")
        if isinstance(action, Answer):
            action = {"answer": action}
        elif isinstance(action, str) and isinstance(parsed := json_or_none(action), dict | list):
            action = parsed
        answer = None
        if isinstance(action, dict) and action.keys() == {"answer"}:
            answer = action["answer"] if isinstance(action["answer"], str) else json.dumps(action["answer"])
        else:
            seen = wait(self.current.step(action))
            if not self.current.cut_off:
                return seen.text, 0.0, False, False, {"is_error": seen.is_error}
        score = wait(self.current.score(answer))
        self._ended = True
        return "", score.reward or 0.0, answer is not None, answer is None, asdict(score) if self.current.task else {}

    def close(self) -> None:
        if self._owns_world:
            self.world.close()


gymnasium.register("dreamenv/World-v0", f"{__name__}:WorldEnv")
