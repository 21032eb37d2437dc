"""Reading actions, taking a step and showing it, the same way in every command."""

import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamenv.cli.display import show_step, tell, working
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.core.trajectory import Observation
    from dreamenv.core.world import Tool
    from dreamenv.domains import Domain
    from dreamenv.simulate.blocking import Episode
    from dreamenv.simulate.simulator import Simulator

LINE_FORM = 'Each line is a JSON string such as "ls", or {"name": "tool", "arguments": {...}}.'


def take_step(episode: "Episode", action: Any, progress: str = "", instruction: str = "") -> "Observation":
    with working(f"Simulating {progress}"):
        observation = episode.step(action, instruction)
    if observation.narrowed:
        _tell_once(f"To fit the model's window, narrowed {'; '.join(observation.narrowed)}.")
    return observation


@lru_cache(maxsize=1)
def _tell_once(text: str) -> None:
    """A long episode is narrowed in the same way for many steps in a row."""
    tell(text)


def step_and_show(
    simulator: "Simulator", episode: "Episode", action: Any, progress: str = "", instruction: str = ""
) -> None:
    began = time.monotonic()
    observation = take_step(episode, action, progress, instruction)
    label = simulator.domain.label(simulator.domain.action(action))
    show_step(episode.steps, label, observation, time.monotonic() - began)


def parse_typed(line: str, domain: "Domain", tools: "Sequence[Tool]") -> Any:
    """JSON, `tool {arguments}`, or the action's own text."""
    from dreamenv.core.files import json_or_none

    if isinstance(value := json_or_none(line), str | list | dict):
        return value
    name, _, arguments = line.partition(" ")
    if domain.calls_tools:
        if line.startswith("{"):
            raise InputError('That is not valid JSON. Write a call as: tool {"argument": "value"}')
        is_tool = name in {tool.name for tool in tools}
        if domain.name == "mcp" or (is_tool and arguments.lstrip()[:1] in ("", "{")):
            return {"name": name, "arguments": arguments}
    return line


def read_actions(path: Path, domain: "Domain", instructed: bool = False) -> list[tuple[str, Any]]:
    """Each line's place and the line as written. All are checked before any slow step."""
    from dreamenv.core.files import read_json_lines

    lines = list(read_json_lines(path, LINE_FORM))
    if not lines:
        raise InputError(f"{path}: holds no actions. {LINE_FORM}")
    for place, line in lines:
        try:
            domain.action(with_instruction(line)[0] if instructed else line)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return lines


def with_instruction(line: Any) -> tuple[Any, str]:
    """The line's action, and its instruction for that step."""
    if not isinstance(line, dict) or "action_type" in line or not {"action", "instruction"} & line.keys():
        return line, ""
    if line.keys() != {"action", "instruction"} or not isinstance(line["instruction"], str):
        raise InputError('write an instructed step as {"action": ..., "instruction": "text"}.')
    return line["action"], line["instruction"]
