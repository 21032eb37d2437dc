"""The file that `fidelity -o` saves: JSON Lines, with the settings first and then an outcome a line."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.files import read_json_lines, replacing, validate
from dreamenv.core.trajectory import Record, Version
from dreamenv.evaluate.outcome import Outcome

Mode = Literal["stepwise", "free"]
"""Each step on the true history, or free-running on the simulator's own."""


class _Header(Record):
    kind: Literal["fidelity"]
    version: Version
    settings: dict[str, JsonValue]


class _Line(Record):
    mode: Mode
    outcome: Outcome


def begins_results(record: object) -> bool:
    """Whether a file with this first line is one of these."""
    return isinstance(record, dict) and record.get("kind") == "fidelity"


def read_results(path: Path) -> tuple[dict[str, JsonValue], Iterator[tuple[Mode, Outcome]]]:
    """The settings, and each outcome with its mode. A step has a different key in each mode."""
    records = read_json_lines(path)
    place, first = next(records, (str(path), None))
    if not begins_results(first):
        raise InputError(f"{place}: is not the start of a file saved by `dreamenv fidelity -o`.")
    lines = (validate(_Line, record, place) for place, record in records)
    return validate(_Header, first, place).settings, ((line.mode, line.outcome) for line in lines)


@contextmanager
def writing_results(path: Path, settings: Mapping[str, JsonValue]) -> Iterator[Callable[[Mode, Outcome], object]]:
    """Call what it yields with each outcome. The file appears only once it is whole."""
    with replacing(path) as file:
        file.write(json.dumps({"kind": "fidelity", "version": 1, "settings": dict(settings)}) + "\n")
        yield lambda mode, outcome: file.write(json.dumps({"mode": mode, "outcome": outcome.model_dump()}) + "\n")
