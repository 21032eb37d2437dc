"""Reading JSON and JSON Lines so that damage costs only the record that it is in."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from dreamenv.core.errors import InputError
from dreamenv.core.files import (
    BAD_BYTE,
    NOT_UTF8,
    Damage,
    damage_from,
    json_or_none,
    numbered_lines,
    open_text,
    parse_json,
    read_rest,
)
from dreamenv.record.formats.base import Entry

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")
_SEPARATORS = re.compile(r"[\s,]*")
_OPENING = re.compile(r'\{\s*"[^"\n]{1,80}"\s*:')
_decode = json.JSONDecoder().raw_decode


def read_entries(path: Path) -> Iterator[Entry]:
    """Each line of JSON Lines, or each item of a document's array. InputError says that the file is neither."""
    with open_text(path, errors="surrogateescape") as file:
        yield from _entries(file, path)


def _entries(file: TextIO, path: Path) -> Iterator[Entry]:
    lines = numbered_lines(file)
    head = list(islice(lines, 2))
    if not head:
        raise InputError(f"{path}: is empty.")
    (number, first), second = head[0], head[-1][1]
    if first.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise InputError(f"{path}: {NOT_UTF8}")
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
        begun = first + ("\n" * (head[1][0] - number - 1) + second if len(head) == 2 else "")
        yield from _scan(read_rest(file, path, begun), path, number)
        return
    for number, line in chain(head, lines):
        value, _ = parse_json(line)
        if isinstance(value, Damage) and line.lstrip().startswith("["):
            yield from _scan(line.rstrip(), path, number)
        else:
            yield Entry(value, f"{path}:{number}", path, str(path))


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
            value = Damage(NOT_UTF8) if BAD_BYTE.search(text, start, position) else value
        except (ValueError, RecursionError) as error:
            value, lines_before = damage_from(error)
            if isinstance(error, json.JSONDecodeError):
                place = f"{path}:{first_line + lines_before}"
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
