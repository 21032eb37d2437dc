"""A scripted agent that answers an invented world's questions with the search tools, to show that it can be done.

It is given the instruction and a `Reader`, which knows wording and no facts. All else it learns from observations.
"""

import re
from collections.abc import Generator, Sequence
from typing import Any, TypeVar

from pydantic import JsonValue

from dreamenv.agents.loop import Answer
from dreamenv.agents.players import Briefing, take_turns
from dreamenv.build.fiction import grammar
from dreamenv.build.fiction.reading import Reader, value_of
from dreamenv.build.fiction.spec import Table
from dreamenv.build.fiction.themes import catalogue
from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Environment
from dreamenv.core.trajectory import Action, Turn
from dreamenv.domains.search import OPEN, RESULT, SEARCH

T = TypeVar("T")
Work = Generator[JsonValue, str, T]
"""Yields tool calls, is sent what they return, and ends with its result."""

_WORDS = "[a-z]+(?: [a-z]+){0,3}"
_PATH = f"(?:the {_WORDS} of )*{grammar.NAME}(?:'s {_WORDS})?"
_SLOTS = {"path": _PATH, "label": _WORDS, "plural": _WORDS, "end": "[a-z]+est", "group": ".+?", "test": "the .+ is .+"}
_COMPARISON = f"(?:(?P<side>{'|'.join([*grammar.ABOVE.values(), *grammar.BELOW.values()])}) (?=\\d))?"
_TEST = re.compile(f"the (?P<label>.+) is {_COMPARISON}(?P<value>.+)")


class _NotFound(Exception):
    pass


class Solver:
    """A `Player`. It knows the wording of `tables`: by default that of all the built-in themes together."""

    def __init__(self, tables: Sequence[Table] = ()) -> None:
        self._reader = Reader(tables or catalogue().tables)

    def identity(self) -> JsonValue:
        return "scripted searcher"

    async def play(self, briefing: Briefing, environment: Environment) -> str:
        return await take_turns(Searcher(briefing.instruction, self._reader), briefing, environment)

    async def aclose(self) -> None:
        pass


class Searcher:
    """An `Agent` for one question."""

    def __init__(self, instruction: str, reader: Reader) -> None:
        self._reader = reader
        self._facts: dict[tuple[str, str], Any] = {}
        self._results: dict[str, list[str]] = {}
        """By name, the addresses that a search found and that are not yet opened."""
        question, _, form = instruction.partition("\n")
        self._columns = form.partition("|")[2].strip("| \n").split(" | ")
        self._work = self._solve(*_understand(question))

    async def act(self, screen: str, turns: Sequence[Turn]) -> Action | JsonValue:
        try:
            return self._work.send(turns[-1].observation.text) if turns else next(self._work)
        except StopIteration as done:
            lines = [self._columns, ["---"] * len(self._columns), *done.value]
            return Answer("\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines))
        except _NotFound as missing:
            return Answer(f"I could not find {missing}.")

    def _solve(self, kind: str, slots: dict[str, str]) -> Work[list[list[Any]]]:
        if kind == "value":
            return [[(yield from self._follow(*_steps(slots["path"])))]]
        owner = yield from self._follow(*_steps(slots["path"]))
        test = _TEST.fullmatch(slots.get("test", ""))
        wanted = self._columns[1:] if kind == "table" else [test["label"] if test else slots["label"]]
        rows = []
        for name in (yield from self._look_up(owner, slots["list"])):
            rows.append([name])
            for column in wanted:
                rows[-1].append((yield from self._follow(name, column.split("'s "))))
        if test:
            return [[sum(_passes(value, test["side"], value_of(test["value"])) for _, value in rows)]]
        if kind == "sum":
            return [[sum(value for _, value in rows)]]
        if kind == "extreme":
            return [(max if slots["end"] in grammar.HIGH_ENDS.values() else min)(rows, key=lambda row: row[1])]
        return rows

    def _follow(self, name: str, labels: Sequence[str]) -> Work[Any]:
        for label in labels:
            name = yield from self._look_up(name, label)
        return name

    def _look_up(self, name: str, label: str) -> Work[Any]:
        while (name, label) not in self._facts:
            if name not in self._results:
                results = RESULT.finditer((yield {"name": SEARCH, "arguments": {"query": name}}))
                self._results[name] = [r["url"] for r in results if name in re.findall(grammar.NAME, r["title"])]
            if not self._results[name]:
                raise _NotFound(f"the {label} of {name}")
            page = yield {"name": OPEN, "arguments": {"url": self._results[name].pop(0)}}
            self._facts |= {(fact.name, fact.label): fact.value for fact in self._reader.facts(page)}
        return self._facts[name, label]


def _understand(question: str) -> tuple[str, dict[str, str]]:
    for kind, forms in grammar.QUESTIONS.items():
        if slots := _match(forms, question):
            if kind == "value":
                return kind, slots
            if group := _match(grammar.GROUPS, slots["group"]):
                return kind, slots | {"path": group["path"], "list": f"{group['plural']}/{group['label']}"}
    raise InputError(f"The scripted searcher knows only the questions that `world invent` writes, and not: {question}")


def _match(forms: Sequence[str], text: str) -> dict[str, str] | None:
    for form in forms:
        pattern = re.sub(r"\\\{(\w+)\\\}", lambda slot: f"(?P<{slot[1]}>{_SLOTS[slot[1]]})", re.escape(form))
        if found := re.fullmatch(pattern, text):
            return found.groupdict()
    return None


def _steps(path: str) -> tuple[str, list[str]]:
    """The name that a path starts from, and the labels to follow."""
    outer, name, inner = re.split(f"({grammar.NAME})", path)
    labels = [part.strip().removesuffix(" of") for part in re.split(r"\bthe ", outer)]
    return name, [label for label in (inner.removeprefix("'s "), *reversed(labels)) if label]


def _passes(value: Any, side: str | None, bound: int | str) -> bool:
    return bool(value > bound if side in grammar.ABOVE.values() else value < bound if side else value == bound)
