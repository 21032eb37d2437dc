"""A world's facts, drawn from its spec."""

import re
import sqlite3
from dataclasses import dataclass, field
from random import Random

from dreamenv.build.fiction.names import Names
from dreamenv.build.fiction.spec import Column, Spec, Table

ROWS = (300, 500)
ADULTHOOD = 21
TWINS = 0.15
"""The share of rows whose name is nearly another's."""


@dataclass(eq=False)
class Row:
    table: Table
    id: int
    name: str
    values: dict[str, int | str] = field(default_factory=dict)
    """By label. A link's is the name of the row that it points to."""
    links: dict[str, "Row"] = field(default_factory=dict)
    members: dict[tuple[str, str], list["Row"]] = field(default_factory=dict)
    """The rows that link here, by their table's noun and the link's label."""
    twin: "Row | None" = None
    since: int | None = None
    """The first year in which a row that links here can be dated."""


def draw_rows(spec: Spec, names: Names, random: Random) -> dict[str, list[Row]]:
    """By their table's noun."""
    rows: dict[str, list[Row]] = {}
    taken: set[str] = set()
    for table, size in zip(spec.tables, _sizes(spec, random), strict=True):
        own = rows[table.noun] = _named_rows(table, size, names, taken, random)
        for link in table.links:
            # Only some rows are linked to, so that those have groups worth asking about.
            targets = rows[str(link.to)]
            targets = random.sample(targets, min(len(targets), size // 4))
            for row in own:
                row.links[link.label] = target = random.choice(targets)
                target.members.setdefault((table.noun, link.label), []).append(row)
        for row in own:
            _fill(row, spec.era, random)
    return rows


def _sizes(spec: Spec, random: Random) -> list[int]:
    """A table is larger than those it links to."""
    depths: dict[str | None, int] = {}
    for table in spec.tables:
        depths[table.noun] = max((depths[link.to] + 1 for link in table.links), default=0)
    weights = [(1 + min(depth, 3)) * random.uniform(0.8, 1.2) for depth in depths.values()]
    total = random.randint(*ROWS)
    sizes = [int(total * weight / sum(weights)) for weight in weights]
    return [*sizes[:-1], total - sum(sizes[:-1])]


def _named_rows(table: Table, size: int, names: Names, taken: set[str], random: Random) -> list[Row]:
    rows: list[Row] = []
    last_word = ""
    while len(rows) < size:
        twin = rows[-1] if rows and not rows[-1].twin and random.random() < TWINS else None
        word = last_word if twin else names.word()
        if twin and random.random() < 0.5:
            name = twin.name.replace(word, names.alike(word))
        else:
            name = names.name(table.names, word)
        if name not in taken:
            taken.add(name)
            last_word = word
            rows.append(Row(table, len(rows) + 1, name, twin=twin))
            if twin:
                twin.twin = rows[-1]
    return rows


def _fill(row: Row, era: int, random: Random) -> None:
    """Years rise along a row, and start after whatever it links to."""
    dates = [target.since for target in row.links.values() if target.since is not None]
    year, first = max([era, *dates]), None
    for column in row.table.columns:
        value: int | str
        if column.range:
            value = round(random.triangular(*column.range, column.range[0]))
        elif column.years:
            value = year = year + random.randint(*column.years)
            first = first or year + (0 if row.table.names else ADULTHOOD)
        elif column.of:
            value = sum(int(row.values[part]) for part in column.of)
        else:
            value = row.links[column.label].name if column.to else random.choice(column.choices)
        row.values[column.label] = value
    row.since = first or max(dates, default=None)


def identifier(words: str) -> str:
    """A table's or a column's name in SQL. Only letters get through, so no spec can write SQL."""
    return f'"{re.sub("[^a-z]+", "_", words)}"'


def store_rows(database: sqlite3.Connection, spec: Spec, rows: dict[str, list[Row]]) -> None:
    def declaration(column: Column) -> str:
        target = f" REFERENCES {identifier(spec.table(column.to).plural)}" if column.to else ""
        return f"{identifier(column.label)} {'TEXT' if column.choices else 'INTEGER'} NOT NULL{target}"

    for table in spec.tables:
        name, columns = identifier(table.plural), ", ".join(map(declaration, table.columns))
        database.execute(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, name TEXT NOT NULL, {columns})")
        database.executemany(
            f"INSERT INTO {name} VALUES (?, ?{', ?' * len(table.columns)})",
            [
                (row.id, row.name, *(row.links[k].id if k in row.links else v for k, v in row.values.items()))
                for row in rows[table.noun]
            ],
        )
