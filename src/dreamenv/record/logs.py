"""Reading files of recordings, whichever way they are laid out."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dreamenv.core.errors import InputError
from dreamenv.core.files import read_records, validate
from dreamenv.core.trajectory import Trajectory
from dreamenv.domains import Domain
from dreamenv.record.chat import find_messages, is_message, read_chat


def read_log(path: Path, domain: Domain, warn: Callable[[str], None]) -> Iterator[Trajectory]:
    """The trajectories in a file of chat logs, or of dreamenv's own."""
    for place, record in _runs(path):
        if isinstance(record, dict) and "turns" in record and "domain" in record:
            yield validate(Trajectory, record, place)
        elif find_messages(record):
            yield from read_chat(record, domain, lambda problem, place=place: warn(f"{place}: {problem}"))  # type: ignore[misc]
        elif record == [] or (isinstance(record, dict) and [] in record.values()):
            warn(f"{place}: has no messages.")
        else:
            raise InputError(f"{place}: is not a chat log. It should hold a list of messages, each with a 'role'.")


def _runs(path: Path) -> Iterator[tuple[str, Any]]:
    loose: list[Any] = []
    for place, record in read_records(path):
        if is_message(record):  # one conversation, a message a line
            loose.append(record)
        elif isinstance(record, list) and not find_messages(record):
            yield from ((f"{place}: run {number}", run) for number, run in enumerate(record, 1))
        else:
            yield place, record
    if loose:
        yield str(path), loose
