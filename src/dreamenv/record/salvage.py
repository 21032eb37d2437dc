"""Reading JSON and JSON Lines so that damage costs only the record that it is in."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from dreamenv.core.errors import InputError
from dreamenv.core.files import MAX_CHARACTERS, json_or_none
from dreamenv.record.formats.base import Entry

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_SEPARATORS = re.compile(r"[\s,]*")
_OPENING = re.compile(r'\{\s*"[^"\n]{1,80}"\s*:')
_decode = json.JSONDecoder().raw_decode


class Damage(str):
    """Stands for a value that could not be read, and says why."""


def read_entries(path: Path) -> Iterator[Entry]:
    """Each line of JSON Lines, or each item of a document's array. InputError says that the file is neither."""
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            yield from _entries(file, path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def _entries(file: TextIO, path: Path) -> Iterator[Entry]:
    lines = _lines(file)
    head = list(islice(lines, 2))
    if not head:
        raise InputError(f"{path}: is empty.")
    (number, first), second = head[0], head[-1][1]
    if first.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.")
    opens = first.lstrip().startswith(("{", "["))
    if not (opens or second.startswith("{") or path.suffix.lower() in _SUFFIXES):
        raise InputError(f"{path}: is not JSON.")
    if not opens and second.rstrip() in ("[", "{"):  # a title or a code fence above a document
        yield Entry(Damage("is not JSON."), f"{path}:{number}", path, str(path))
        head = [head[1], *islice(lines, 1)]
        (number, first), second, opens = head[0], head[-1][1], True
    # A first line that is not whole starts a document, unless the next is whole: then it is a damaged line.
    a_line_each = second.startswith(("{", "[")) and json_or_none(second) is not None
    if first.strip() == "[" or (opens and len(head) == 2 and not a_line_each and json_or_none(first) is None):
        text = first + ("\n" * (head[1][0] - number - 1) + second if len(head) == 2 else "") + file.read(MAX_CHARACTERS)
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{path}: is a document of over {MAX_CHARACTERS:,} characters. Make it JSON Lines.")
        yield from _scan(text, path, number)
        return
    for number, line in chain(head, lines):
        value = line if isinstance(line, Damage) else _parse(line.rstrip())
        if isinstance(value, Damage) and line.lstrip().startswith("["):
            yield from _scan(line.rstrip(), path, number)
        else:
            yield Entry(value, f"{path}:{number}", path, str(path))


def _lines(file: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_CHARACTERS), ""), 1):
        if len(line) == MAX_CHARACTERS:
            while line and not line.endswith("\n"):
                line = file.readline(2**20)
            yield number, Damage(f"is a line of over {MAX_CHARACTERS:,} characters. Put each run on a line of its own.")
        elif not line.isspace():
            yield number, line


def _parse(line: str) -> Any:
    try:
        return Damage("is not UTF-8 text.") if not line.isascii() and _BAD_BYTE.search(line) else json.loads(line)
    except (ValueError, RecursionError) as error:
        return _damage(error)


def _damage(error: Exception) -> Damage:
    if isinstance(error, json.JSONDecodeError):
        return Damage(f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}.")
    return Damage("the JSON is nested too deeply or holds a huge number.")


def _scan(text: str, path: Path, first_line: int) -> Iterator[Entry]:
    """The values in a document, with arrays opened one level."""
    position, line, array, count = 0, first_line, "", 0
    opening = "\n{"  # how a value begins, so that the next can be found after damage
    while (start := _skip(text, position)) < len(text):
        line += text.count("\n", position, start)
        position = start + 1
        if text[start] == ("]" if array else "["):
            array, count, opening = "" if array else f"{path}:{line}", 0, "\n{"
            continue
        count += 1
        at_line_start = text[text.rfind("\n", max(start - 80, 0), start) : start]
        if array and count == 1 and (first_field := _OPENING.match(text, start)):
            opening = at_line_start + "{" if at_line_start.isspace() else first_field[0]
        place = f"{path}:{line}" + (f": item {count}" if array and not at_line_start.isspace() else "")
        try:
            value, position = _decode(text, start)
            value = Damage("is not UTF-8 text.") if _BAD_BYTE.search(text, start, position) else value
        except (ValueError, RecursionError) as error:
            value = _damage(error)
            if isinstance(error, json.JSONDecodeError):
                place = f"{path}:{first_line + error.lineno - 1}"
            if (position := text.find(opening, start + 1)) < 0:
                yield Entry(Damage(f"{value} Nothing after it could be read."), place, path, str(path))
                return
        yield Entry(value, place, path, array or str(path))
        line += text.count("\n", start, position)
    if array:
        yield Entry(Damage("the array is cut off."), f"{path}:{line}", path, array)


def _skip(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position
