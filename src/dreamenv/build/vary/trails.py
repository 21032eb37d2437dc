"""A random walk through a world's data: from a read into its lists, to one entry, and on to another read."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from pydantic import JsonValue

from dreamenv.build.vary.sources import Source, Sources
from dreamenv.build.vary.wording import details, is_id, label, literal, say, thing

MAX_MOVES = 4
MAX_EACH = 8
"""Reads that one list may lead to."""

Leaf = str | int | float


@dataclass(frozen=True)
class Trail:
    value: Any = None
    """Where it has got to: one object, or a list of entries."""
    sentences: tuple[str, ...] = ()
    shape: tuple[str, ...] = ()
    actions: tuple[JsonValue, ...] = ()
    evidence: tuple[Leaf, ...] = ()
    passed: tuple[Any, ...] = ()
    """The objects on the way and the values that led on from them. Coming back to one would make the way needless."""

    def on(self, value: Any, sentence: str, step: str, reads: Sequence[Source] = (), *evidence: Leaf) -> "Trail":
        actions = (*self.actions, *(read.action.root for read in reads))
        sentences, passed = (*self.sentences, sentence), (*self.passed, self.value, *(evidence if reads else ()))
        return Trail(value, sentences, (*self.shape, step), actions, (*self.evidence, *evidence), passed)

    def has_told(self, value: Leaf) -> bool:
        return value in self.passed or any(literal(value) in sentence for sentence in self.sentences)


def begin(source: Source, random: Random) -> Trail:
    if source.path:
        sentence = say(random, "open", path=literal(source.path))
    elif source.command:
        sentence = say(random, "run", command=literal(source.command))
    else:
        arguments = {name: literal(value) for name, value in source.action.arguments.items()}
        sentence = say(random, "call", thing=thing(source.tool) + details(arguments))
    return Trail().on(source.value, sentence, source.tool, [source])


def wander(trail: Trail, sources: Sources, random: Random) -> Trail:
    for _ in range(random.randint(0, MAX_MOVES)):
        rows = entries(trail.value)
        kinds = [_picks(trail, rows, random)] if rows else [move(trail, sources, random) for move in _FROM_AN_OBJECT]
        if not (moves := [found for kind in kinds if (found := [to for to in kind if to.value not in to.passed])]):
            break
        trail = random.choice(random.choice(moves))
    return trail


def entries(value: Any) -> list[dict[str, Any]]:
    """A list of objects, or an object of objects under their own ids. Otherwise none."""
    if isinstance(value, dict) and all(isinstance(row, dict) and key in row.values() for key, row in value.items()):
        return list(value.values())
    return value if isinstance(value, list) and all(isinstance(row, dict) for row in value) else []


def leaves(value: Any, prefix: str = "", depth: int = 2) -> dict[str, Leaf]:
    """An object's short values, and those of the objects in it under dotted names."""
    found: dict[str, Leaf] = {}
    for name, inner in value.items() if isinstance(value, dict) and not entries(value) else ():
        if depth and isinstance(inner, dict):
            found |= leaves(inner, f"{prefix}{name}.", depth - 1)
        elif is_leaf(inner) and is_leaf(name):
            found[prefix + name] = inner
    return found


def is_leaf(value: Any) -> bool:
    if isinstance(value, str):
        is_short = re.fullmatch(r"(?=.*[^\W_])[^`]{1,80}", value) and value.isprintable() and value == value.strip()
        return bool(is_short) and "SECRET_" not in value
    return type(value) in (int, float) and abs(value) < 1e12 and math.isfinite(value)


def columns(rows: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """The fields that every entry has."""
    flat = [leaves(row) for row in rows]
    return {field: [row[field] for row in flat] for field in flat[0] if all(field in row for row in flat)}


def is_amount(field: str, values: Sequence[Leaf]) -> bool:
    return not is_id(field) and not any(isinstance(value, str) for value in values)


def folded(value: Leaf) -> str:
    """Equal for values that a reader could take for one another."""
    return " ".join(value.casefold().split()) if isinstance(value, str) else str(value).removesuffix(".0")


def _picks(trail: Trail, rows: list[dict[str, Any]], random: Random) -> Iterator[Trail]:
    for field, values in columns(rows).items():
        counts = Counter(map(folded, values))
        if alone := [at for at, v in enumerate(values) if counts[folded(v)] == 1 and not trail.has_told(v)]:
            at = random.choice(alone)
            sentence = say(random, "pick", field=label(field), value=literal(values[at]))
            yield trail.on(rows[at], sentence, "pick", (), values[at])
        if len(rows) > 1 and is_amount(field, values):
            end, best = random.choice([("highest", max(values)), ("lowest", min(values))])
            if counts[folded(best)] == 1:
                sentence = say(random, "extreme", end=end, field=label(field))
                yield trail.on(rows[values.index(best)], sentence, "extreme", (), *values)


def _lists(trail: Trail, sources: Sources, random: Random) -> Iterator[Trail]:
    for field, inner in trail.value.items() if isinstance(trail.value, dict) else ():
        if is_leaf(field) and entries(inner):
            yield trail.on(inner, say(random, "enter", field=label(field)), "enter")


def _hops(trail: Trail, sources: Sources, random: Random) -> Iterator[Trail]:
    for field, value in leaves(trail.value).items():
        for read in _leads_to(field, value, sources):
            if read.action.root not in trail.actions and not trail.has_told(value):
                sentence = say(random, "follow" if read.path else "hop", field=label(field), thing=thing(read.tool))
                yield trail.on(read.value, sentence, read.tool, [read], value)


def _fans(trail: Trail, sources: Sources, random: Random) -> Iterator[Trail]:
    for field, values in trail.value.items() if isinstance(trail.value, dict) else ():
        if isinstance(values, list) and 1 < len(values) <= MAX_EACH and all(map(is_leaf, [field, *values])):
            found = [{read.tool: read for read in _leads_to(field, value, sources)} for value in values]
            for tool in (tool for tool in found[0] if all(tool in reads for reads in found)):
                reads = [each[tool] for each in found]
                if entries(rows := [read.value for read in reads]):
                    sentence = say(random, "each", field=label(field), thing="file" if reads[0].path else thing(tool))
                    yield trail.on(rows, sentence, f"each {tool}", reads, *values)


def _leads_to(field: str, value: Leaf, sources: Sources) -> list[Source]:
    """A plain word or number may be equal by chance, so its field must have the argument's name."""
    is_telling = isinstance(value, str) and bool(re.search(r"\D\d|\d\D|[/@.]|^[A-Z]{5}", value))
    return [read for read in sources.by_argument.get(value, ()) if is_telling or field in read.action.arguments]


_FROM_AN_OBJECT = (_lists, _hops, _fans)
