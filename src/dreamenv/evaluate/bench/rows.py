"""AgentWorldBench's rows. Each holds a trajectory up to the turn whose observation is to be predicted."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, JsonValue, field_validator, model_validator

from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Case, Message
from dreamenv.core.trajectory import digest
from dreamenv.core.wire import MARKER

SUFFIX = "_test.jsonl"
_ACTION = re.compile(r"\*\*Action:\*\*\n```\w*\n")


class Row(BaseModel):
    """Fields that are not listed here, such as a stage's results, are kept."""

    model_config = ConfigDict(frozen=True, extra="allow")

    task: str = "mcp"
    id: JsonValue = None
    system_str: str | None = None
    prompt: list[str]
    response: list[str]
    current_prompt: str | None = None
    """The turn as the judge is shown it."""
    turn_idx: int
    """From 1."""
    total_turns: int | None = None

    @field_validator("prompt", "response", mode="before")
    @classmethod
    def _one_or_many(cls, turns: Any) -> Any:
        return [turns] if isinstance(turns, str) else turns

    @model_validator(mode="after")
    def _holds_its_turn(self) -> Self:
        if not 1 <= self.turn_idx <= min(len(self.prompt), len(self.response)):
            raise ValueError(
                f"turn_idx is {self.turn_idx}, but it counts from 1 and the row has {len(self.prompt)} prompts"
                f" and {len(self.response)} responses"
            )
        return self

    @property
    def domain(self) -> str:
        return domain_of(self.task)

    @property
    def messages(self) -> list[Message]:
        """What the model is sent: the system prompt, every earlier turn and this turn's action, untouched."""
        messages = [Message(role="system", content=self.system_str)] if self.system_str else []
        for prompt, response in zip(self.prompt[: self.turn_idx], self.response, strict=False):
            messages += [Message(role="user", content=prompt), Message(role="assistant", content=response)]
        return messages[:-1]

    @property
    def action(self) -> str:
        """The code of this turn's."""
        return _split(self.prompt[self.turn_idx - 1])[1]

    @property
    def case(self) -> Case:
        if self.turn_idx > 1:
            before = unmarked(self.response[self.turn_idx - 2])
        else:
            before = _split(self.prompt[0])[0].partition("**Current State:**\n")[2].rstrip("\n")
        return Case(self.domain, self.messages, unmarked(self.response[self.turn_idx - 1]), before)

    @cached_property
    def key(self) -> str:
        """By content, since ids repeat."""
        return digest(self.domain, self.messages, self.response[self.turn_idx - 1])

    @property
    def trajectory(self) -> str:
        """The row's own `trajectory` field. Without one, rows that begin alike and are as long belong together."""
        named = (self.model_extra or {}).get("trajectory")
        if isinstance(named, str | int):
            return str(named)
        return digest(self.domain, _split(self.prompt[0]), self.response[0], self.total_turns)


def domain_of(task: str) -> str:
    return task.rpartition("/")[2].strip().lower()


def unmarked(response: str) -> str:
    return response.removeprefix(MARKER.strip()).removeprefix("\n") if response.startswith(MARKER.strip()) else response


def _split(prompt: str) -> tuple[str, str]:
    """What comes before the action, and its code. The closing instruction, which only a last turn has, is left out."""
    if fence := _ACTION.search(prompt):
        return prompt[: fence.start()], prompt[fence.end() :].partition("\n```")[0]
    return "", prompt


def data_files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    files = sorted(path for path in source.iterdir() if path.name.lower().endswith(SUFFIX) and path.name[0] != ".")
    if not files:
        raise InputError(f"{source}: holds no file named like terminal{SUFFIX}. `dreamenv bench make` writes them.")
    return files
