"""What the reader of a format hands back, before any of it is checked."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from dreamenv.core.trajectory import Observation

MALFORMED = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError)
"""What a reader raises on a record that lacks its format's shape. Readers index freely, and callers report it."""

NOT_RUN = "replies that the agent's harness refused to run"


@dataclass(frozen=True)
class Step:
    place: str
    action: Any = None
    text: str | None = None
    """None when the log holds no result."""
    is_error: bool = False
    screen: str | None = None
    """What was on show before it, where the log says."""
    call_id: str = ""
    observation: Observation | None = None
    """In full, where the log is dreamenv's own."""
    target: bool = True
    problem: str = ""
    """Why this step is lost. It may have changed anything."""
    skipped: str = ""
    """Why this is no step, and nothing is lost without it. In the plural, as it is counted."""


@dataclass
class Log:
    """One run."""

    steps: list[Step]
    domain: str = ""
    """Empty for tool calls, whose domain is judged by the tools."""
    screen: str = ""
    task: str = ""
    source: str = ""
    from_start: bool = True
    meta: dict[str, Any] = field(default_factory=dict)
    exported: Any = None
    """What `dreamenv export` noted because the format has no field for it."""


class Entry(NamedTuple):
    """A JSON value in a file."""

    value: Any
    place: str
    path: Path
    container: str
    """The place of the array that holds it, or else the file."""
    losses: int = 0
    """How many records before it in the file could not be read."""


class Part(NamedTuple):
    """A record's share of a run that is spread over many records."""

    run: str
    value: Any
    order: float = 0
    """Parts come back sorted by this, then as they were read."""
    belongs_to: str = ""
    """A longer run, which takes in every part of this one."""


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[Any], bool]
    read: Callable[[Entry], Iterable[Log]]


@dataclass(frozen=True)
class SpreadFormat:
    name: str
    matches: Callable[[Any], bool]
    split: Callable[[Entry], Iterable[Part]]
    join: Callable[[Iterator[Entry]], Iterable[Log]]
    """Given the values of one run's parts."""


def has(*fields: str) -> Callable[[Any], bool]:
    return lambda record: isinstance(record, dict) and all(name in record for name in fields)


def complaint(error: Exception) -> str:
    return f"the field {error} is missing." if isinstance(error, KeyError) else "a field has the wrong type or size."


def each(items: Iterable[Any], place: str, read: Callable[[Any, str], Iterable[Step]]) -> list[Step]:
    """The steps of each item. A malformed item loses only its own."""
    steps: list[Step] = []
    for number, item in enumerate(items, 1):
        try:
            steps += list(read(item, f"{place} {number}"))
        except MALFORMED as error:
            steps.append(Step(f"{place} {number}", problem=complaint(error)))
    return steps


def text_of(content: Any) -> str:
    """A message's or result's content, which may be text, a list of parts, or any JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if content and isinstance(content, list) and None not in (parts := [_part_text(part) for part in content]):
        return "".join(map(str, parts))
    return json.dumps(content, ensure_ascii=False)


def _part_text(part: Any) -> Any:
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in ("text", "input_text", "output_text"):
        return part.get("text")
    is_image = kind in ("image", "image_url", "input_image") and part.keys() & {"source", "image_url", "data"}
    return "[image]" if is_image else None


def between(text: str, start: str, end: str) -> str:
    """What lies between two patterns, or '' if `start` is absent. The text's end also ends it."""
    found = re.search(rf"(?:{start})(.*?)(?:{end}|\Z)", text, re.DOTALL)
    return found[1].strip() if found else ""
