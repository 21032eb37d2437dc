"""Reading facts back out of an invented world's pages, knowing only how such pages are worded."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dreamenv.build.fiction.grammar import GROUPS, JOINER, NAME
from dreamenv.build.fiction.spec import Column, Table

_FIELD = re.compile(r"^(?:- \*\*)?([A-Z][a-z ]*):(?:\*\*)? (.+)$", re.M)
_LISTS = [
    re.compile(form.format(plural="## (?P<plural>[A-Z][a-z ]*?)", label="(?P<label>[a-z ]+)", path=f"(?P<name>{NAME})"))
    for form in GROUPS
]
_VALUE = re.compile(rf"\d[\d,]*|{NAME}")


class Fact(NamedTuple):
    name: str
    label: str
    """For a list of the rows that link here, their plural and the link's label, joined by a slash."""
    value: int | str | tuple[str, ...]


class Reader:
    """`tables` give the phrases that pages may use. They hold no facts."""

    def __init__(self, tables: Sequence[Table]) -> None:
        columns = [column for table in tables for column in table.columns]
        self._labels = {column.label for column in columns}
        self._subjects = sorted({f"The {table.noun} " for table in tables} | {"It "}, key=len, reverse=True)
        self._meanings: dict[str, dict[str, str | None]] = defaultdict(dict)
        """By a clause with `{}` for its name or number: each label that it may state, and the choice if it is one."""
        for column in columns:
            for clause, choice in _clauses(column):
                self._meanings[clause][column.label] = choice

    def facts(self, page: str) -> Iterator[Fact]:
        """Tables of different kinds may share a phrase, so one clause can come back under several labels."""
        blocks = page.split("\n\n")
        for block, following in zip(blocks, [*blocks[1:], ""], strict=True):
            if heading := next(filter(None, (form.fullmatch(block) for form in _LISTS)), None):
                label = f"{heading['plural'].lower()}/{heading['label']}"
                yield Fact(heading["name"], label, tuple(re.findall(NAME, following)))
            elif block.startswith("|"):
                labels, _, *rows = (line.strip("| ").split(" | ") for line in block.splitlines())
                for name, *cells in rows:
                    yield from (Fact(name, k.lower(), value_of(v)) for k, v in zip(labels[1:], cells, strict=True))
            elif fields := [(k.lower(), v) for k, v in _FIELD.findall(block) if k.lower() in self._labels]:
                yield from (Fact(blocks[0].removeprefix("# "), label, value_of(text)) for label, text in fields)
            elif subject := re.match(NAME, block):
                yield from self._paragraph(subject[0], block)

    def _paragraph(self, name: str, text: str) -> Iterator[Fact]:
        for sentence in text.removesuffix(".").split(". "):
            subject = next((start for start in (f"{name} ", *self._subjects) if sentence.startswith(start)), "")
            for clause in sentence.removeprefix(subject).split(JOINER):
                for label, choice in self._meanings.get(_VALUE.sub("{}", clause), {}).items():
                    yield Fact(name, label, choice or value_of(_VALUE.findall(clause)[0]))


def value_of(text: str) -> int | str:
    """A number without its unit, or the text itself."""
    return int(text.split()[0].replace(",", "")) if text[0].isdigit() else text


def _clauses(column: Column) -> Iterator[tuple[str, str | None]]:
    for phrase in column.phrases:
        if column.choices:
            yield from ((phrase.format(choice), choice) for choice in column.choices)
        else:
            yield phrase.format(f"{{}} {column.unit}" if column.unit else "{}"), None
