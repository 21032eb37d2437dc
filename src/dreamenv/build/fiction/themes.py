"""Specs without a model: a seeded pick of one or two themes, and of their columns."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random

from dreamenv.build.fiction.spec import Column, Spec, Table
from dreamenv.core.trajectory import Record
from dreamenv.core.yamlfile import read_yaml

PAIRED = 0.6
"""The share of worlds with two themes."""
KEPT = 0.7
"""The share of a table's columns that a world has."""


class Theme(Record):
    subject: str
    era: tuple[int, int]
    people: tuple[str, str]
    """The noun and its plural."""
    tables: list[Table]
    """They may link to `town`, `body` and `person`, which each world names in its own way."""


class Catalogue(Record):
    regions: list[str]
    towns: list[tuple[str, str]]
    bodies: list[tuple[str, str, list[str]]]
    shared: list[Column]
    """Here only for the tables to refer to."""
    town: Table
    person: Table
    body: Table
    themes: list[Theme]

    @property
    def tables(self) -> list[Table]:
        """Every kind of table that a world may have, with all its wording."""
        named = [
            *((self.town, kind) for kind in self.towns),
            *((self.body, kind[:2]) for kind in self.bodies),
            *((self.person, theme.people) for theme in self.themes),
        ]
        own = [table for theme in self.themes for table in theme.tables]
        return [*(_called(table, *kind) for table, kind in named), *own]


@cache
def catalogue() -> Catalogue:
    return read_yaml(Catalogue, Path(__file__).with_suffix(".yaml"))


def draw_spec(random: Random) -> Spec:
    known = catalogue()
    first = random.choice(known.themes)
    era = random.randint(*first.era)
    others = [theme for theme in known.themes if theme is not first and theme.era[0] <= era <= theme.era[1]]
    themes = [first, random.choice(others)] if others and random.random() < PAIRED else [first]
    town, (body, bodies, patterns) = random.choice(known.towns), random.choice(known.bodies)
    nouns = {"town": town[0], "body": body}
    tables = [_varied(_called(known.town, *town), nouns, random)]
    for theme in themes:
        nouns["person"] = theme.people[0]
        kinds = [_called(known.person, *theme.people), *theme.tables]
        if theme is first:
            kinds.insert(1, _called(known.body, body, bodies).model_copy(update={"names": patterns}))
        tables += [_varied(table, nouns, random) for table in kinds]
    subject = " and ".join(theme.subject for theme in themes)
    return Spec(subject=subject, regions=[random.choice(known.regions)], era=era, tables=tables)


def _called(table: Table, noun: str, plural: str) -> Table:
    return table.model_copy(update={"noun": noun, "plural": plural})


def _varied(table: Table, nouns: dict[str, str], random: Random) -> Table:
    """The first three columns always stay, which keeps the tables joined."""
    kept: dict[str, Column] = {}
    for index, column in enumerate(table.columns):
        if (index < 3 or column.of or random.random() < KEPT) and set(column.of) <= set(kept):
            changes: dict[str, object] = {"choices": _some(column.choices, 3, random)}
            if column.to:
                changes["to"] = nouns.get(column.to, column.to)
            if column.range:
                low, high = column.range
                changes["range"] = low, low + round((high - low) * random.uniform(0.6, 1.2))
            kept[column.label] = column.model_copy(update=changes)
    return table.model_copy(update={"columns": list(kept.values()), "names": _some(table.names, 3, random)})


def _some(options: Sequence[str], fewest: int, random: Random) -> list[str]:
    return random.sample(options, random.randint(min(fewest, len(options)), len(options)))
