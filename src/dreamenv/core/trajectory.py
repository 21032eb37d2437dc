"""Actions, observations and the one trajectory format: JSON Lines, a trajectory a line."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue, RootModel

from dreamenv.core.errors import InputError
from dreamenv.core.files import read_records, validate, write_text

Source = Literal["fault", "contract", "known", "model", "real"]
Origin = Literal["recorded", "derived", "generated"]


def digest(*parts: object) -> str:
    """A stable name for JSON values, whatever the order of their keys."""
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


def _readable(version: int) -> int:
    if version != 1:
        raise ValueError(f"this dreamenv reads version 1, not {version}. Upgrade dreamenv")
    return version


Version = Annotated[int, AfterValidator(_readable)]
"""Of a stored format."""


class Record(BaseModel):
    """Immutable data that refuses fields it does not know, so that a typo is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Action(RootModel[JsonValue]):
    """What an agent does, as its domain writes it: a tool call, keystrokes, or a GUI action."""

    model_config = ConfigDict(frozen=True)

    @property
    def name(self) -> str:
        """The tool's name, or '' when this is not a tool call."""
        name = self.root.get("name") if isinstance(self.root, dict) else None
        return name if isinstance(name, str) else ""

    @property
    def arguments(self) -> dict[str, Any]:
        arguments = self.root.get("arguments") if isinstance(self.root, dict) else None
        return arguments if isinstance(arguments, dict) else {}

    @cached_property
    def text(self) -> str:
        """One spelling for equal actions."""
        return self.root if isinstance(self.root, str) else json.dumps(self.root, sort_keys=True, ensure_ascii=False)


class Usage(Record):
    prompt_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0


class Firing(Record):
    """What a fault did to one step."""

    kind: str
    applied: bool
    """Whether the action reached the environment."""
    truth: "Turn | None" = None
    """What the environment was then asked, and what it answered."""
    pin: dict[str, JsonValue] | None = None
    """The fields of a fault that fires here alone. None for a sequel to a firing, such as a later page."""
    cursor: str = ""
    """Leads to the next page."""

    @property
    def is_a_call(self) -> bool:
        """Whether the step counts towards a fault's `nth`. One that only dismissed a dialog does not."""
        return bool(self.pin) or self.kind == "paginate"


class Observation(Record):
    """What the environment returned. Only `text` and `is_error` are for the agent."""

    text: str
    is_error: bool = False
    source: Source = "real"
    """Which stage answered."""
    origin: Origin = "recorded"
    """Where the text first came from. A repeated guess has source `known` and origin `generated`."""
    reasoning: str = ""
    usage: Usage | None = None
    narrowed: tuple[str, ...] = ()
    """What was left out of the prompt to fit the model's window."""
    fault: Firing | None = None
    instruction: str = ""
    """What the model was told for this episode or step, beyond the world's own instructions."""


class Turn(Record):
    action: Action
    observation: Observation
    target: bool = True
    """False for a turn that a model is shown as context but never trained to predict."""

    @property
    def truth(self) -> "Turn | None":
        """The turn as the environment took it, or None if a fault kept it from the environment."""
        return self.observation.fault.truth if self.observation.fault else self


Firing.model_rebuild()
Observation.model_rebuild()


class Trajectory(Record):
    version: Version = 1
    domain: str
    screen: str = ""
    """What was on show before the first action."""
    task: str = ""
    from_start: bool = True
    """False when earlier steps are missing, so the state that these began in is unknown."""
    turns: list[Turn]
    meta: dict[str, JsonValue] = {}

    def without_faults(self) -> Self:
        """The run as its environment took it."""
        return self.model_copy(update={"turns": [turn.truth for turn in self.turns if turn.truth]})

    def to_line(self) -> str:
        # ASCII, so that no reader splits a row at U+2028.
        return json.dumps({"version": self.version, **self.model_dump(exclude_defaults=True)}) + "\n"


def read_trajectories(path: Path) -> Iterator[Trajectory]:
    for place, record in read_records(path):
        if isinstance(record, list):
            raise InputError(f"{place}: is an array. Put each trajectory on a line, as `dreamenv import` does.")
        yield validate(Trajectory, record, place)


def write_trajectories(path: Path, trajectories: Iterable[Trajectory]) -> None:
    write_text(path, (trajectory.to_line() for trajectory in trajectories))
