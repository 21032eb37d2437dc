"""Reading a table out of an answer, and scoring it by item and by row, as WideSearch does."""

import csv
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import regex

from dreamenv.core.files import json_or_none
from dreamenv.core.tasks import Table, heading
from dreamenv.evaluate.verify.text import NUMBER, bare, stretches, to_number

Row = dict[str, Any]
"""Cells by `heading`."""
_RULE = regex.compile(r":?-+:?")
_LINK = regex.compile(r"\A\W{0,3}\[([^\[\]]++)\]\(https?://[^\s()]++\)\W{0,3}\Z")


class TableScore(NamedTuple):
    item_f1: float
    row_f1: float
    problem: str = ""
    is_hedged: bool = False
    """Several values were given where one was wanted. By F1, that would pay better than a guess."""

    @property
    def score(self) -> float:
        return 0 if self.is_hedged else self.item_f1


def score_table(table: Table, answer: str) -> TableScore:
    """Rows are paired by their keys. An item is a cell, and a row is right when all its cells are."""
    columns, key = [heading(name) for name in table.columns], [heading(name) for name in table.key]
    rows = read_table(answer, key, columns)
    if not rows:
        return TableScore(0, 0, f"The answer has no table with a column for {' and '.join(table.key)}.")
    given: dict[object, Row] = {}
    for row in rows:
        given.setdefault(tuple(_value(row.get(name)) for name in key), row)
    paired = items = whole = 0
    for cells in table.rows:
        wanted = dict(zip(columns, map(_value, cells), strict=True))
        if found := given.get(tuple(wanted[name] for name in key)):
            right = sum(name in found and _value(found[name]) == wanted[name] for name in columns)
            paired, items, whole = paired + 1, items + right, whole + (right == len(columns))
    both = max(len(given), paired) + len(table.rows)
    flaws = {"missing": len(table.rows) - paired, "with a wrong cell": paired - whole, "extra": len(given) - paired}
    listed = ", ".join(f"{count} {flaw}" for flaw, count in flaws.items() if count > 0)
    problem, is_hedged = listed and f"The table's rows: {listed}.", len(given) > 1 == len(table.rows) == len(columns)
    return TableScore(2 * items / (both * len(columns)), 2 * whole / both, problem, is_hedged)


def read_table(answer: str, key: Sequence[str], columns: Sequence[str]) -> list[Row]:
    """Of the tables in Markdown, JSON or CSV that have the `key`, the last with the most of the `columns`."""

    def table_in(text: str) -> list[Row]:
        tables = (read(text, key) for read in (_from_json, _from_markdown, _from_csv))
        return next((rows for rows in tables if rows and all(name in rows[0] for name in key)), [])

    answer = regex.sub(r"\r\n?", "\n", answer.lstrip("\ufeff"))
    tables = filter(None, map(table_in, reversed(stretches(answer))))
    return max(tables, key=lambda rows: sum(name in rows[0] for name in columns), default=[])


def _value(cell: object) -> str | float:
    text = bare("" if cell is None else _LINK.sub(r"\1", str(cell)))
    # An identifier such as 007, or one too long for a float, stays text.
    is_number = NUMBER.fullmatch(text) and not regex.match(r"0\d|\d{16}", text)
    return to_number(text) if is_number else text


def _from_json(text: str, key: Sequence[str]) -> list[Row]:
    data = json_or_none(text) or json_or_none(text[text.find("[") : text.rfind("]") + 1])
    if isinstance(data, dict):
        lists = [value for value in data.values() if isinstance(value, list)]
        data = lists[0] if len(lists) == 1 and not set(key) <= set(map(heading, data)) else [data]
    if not isinstance(data, list):
        return []
    if all(isinstance(row, list) for row in data):
        return _under_heading((["" if cell is None else str(cell) for cell in row] for row in data), key)
    return [{heading(name): cell for name, cell in row.items()} for row in data if isinstance(row, dict)]


def _from_markdown(text: str, key: Sequence[str]) -> list[Row]:
    def cells(line: str) -> list[str]:
        parts = regex.split(r"(?<!\\)\|", line.strip().removeprefix("|"))
        return [part.strip().replace("\\|", "|") for part in (parts if parts[-1] else parts[:-1])]

    lines = (cells(line) if "|" in line else [] for line in text.split("\n"))
    return _under_heading((line for line in lines if not (line and all(map(_RULE.fullmatch, line)))), key)


def _from_csv(text: str, key: Sequence[str]) -> list[Row]:
    for delimiter in ",\t;":
        with suppress(csv.Error):
            lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            if (rows := _under_heading(lines, key)) and (len(rows[0]) > 1 or delimiter not in text):
                return rows
    return []


def _under_heading(lines: Iterable[list[str]], key: Sequence[str]) -> list[Row]:
    """The rows from the last line that names the key columns to the next blank one."""
    names: list[str] = []
    rows: list[Row] = []
    for line in lines:
        if not names and set(key) <= set(headings := [heading(cell) for cell in line]):
            names, rows = headings, []
        elif not any(line):
            names = []
        elif names:
            rows.append(dict(zip(names, line, strict=False)))
    return rows
