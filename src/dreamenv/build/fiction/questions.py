"""Questions about a world. Each is written with its SQL, and its answer is whatever that SQL returns."""

import json
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Literal

from dreamenv.build.fiction import grammar
from dreamenv.build.fiction.rows import Row, identifier
from dreamenv.build.fiction.spec import Column, Spec, Table
from dreamenv.core import tasks

GROUP_SIZES = range(3, 9)
ATTEMPTS = 200
STEPS_FOR_A_ROW = 4
"""A search, the row's two pages and a wrong one."""
SPARE_STEPS = 4


@dataclass(frozen=True)
class Path:
    """A way to one row: a name, and links to follow from it."""

    start: Row
    labels: tuple[str, ...] = ()

    @property
    def rows(self) -> list[Row]:
        rows = [self.start]
        for label in self.labels:
            rows.append(rows[-1].links[label])
        return rows

    @property
    def sql(self) -> str:
        """The last row's id. Its one parameter is the name."""
        sql = f"(SELECT id FROM {identifier(self.start.table.plural)} WHERE name = ?)"
        for row, label in zip(self.rows, self.labels, strict=False):
            sql = _cell(row.table, label, sql)
        return sql


@dataclass(frozen=True)
class Group:
    """The rows that link to the end of a path."""

    path: Path
    label: str
    rows: list[Row]

    @property
    def table(self) -> Table:
        return self.rows[0].table

    @property
    def sql(self) -> str:
        return f"FROM {identifier(self.table.plural)} AS _member WHERE {identifier(self.label)} = {self.path.sql}"

    @property
    def visits(self) -> int:
        return len(self.path.rows) + len(self.rows)


@dataclass(frozen=True)
class Question:
    text: str
    columns: list[str]
    sql: str
    parameters: list[str | int]
    visits: int
    """How many rows must be looked up."""


def ask(database: sqlite3.Connection, spec: Spec, rows: dict[str, list[Row]], random: Random) -> list[tasks.Task]:
    """The world's tasks. Their SQL is kept in the table `_questions`."""
    asker = _Asker(spec, [row for table in rows.values() for row in table], random)
    plan: list[tuple[str, Literal["easy", "medium", "hard"], Callable[[], Question | None]]] = [
        ("fact-1", "easy", lambda: asker.value(0)),
        ("fact-2", "easy", lambda: asker.value(0)),
        ("hops-1", "medium", lambda: asker.value(1)),
        ("hops-2", "medium", lambda: asker.value(2)),
        ("hops-3", "medium", lambda: asker.value(3) or asker.value(2)),
        ("count", "medium", asker.count),
        ("sum", "hard", asker.sum),
        ("extreme", "hard", asker.extreme),
        ("table-1", "hard", lambda: asker.table(is_wide=False)),
        ("table-2", "hard", lambda: asker.table(is_wide=True)),
    ]
    database.execute("CREATE TABLE _questions (name, instruction, sql, parameters, answer)")
    made, asked = [], set()
    for name, difficulty, make in plan:
        drafts = (make() for _ in range(ATTEMPTS))
        question = next((draft for draft in drafts if draft and (draft.sql, *draft.parameters) not in asked), None)
        if question is None:  # a model's spec may leave no room for one kind
            continue
        asked.add((question.sql, *question.parameters))
        answer = [list(row) for row in database.execute(question.sql, question.parameters)]
        instruction = f"{question.text}\n{random.choice(grammar.FORMS).format(columns=' | '.join(question.columns))}"
        audit = name, instruction, question.sql, json.dumps(question.parameters), json.dumps(answer)
        database.execute("INSERT INTO _questions VALUES (?, ?, ?, ?, ?)", audit)
        check = tasks.Check(table=tasks.Table(columns=question.columns, key=question.columns[:1], rows=answer))
        steps = STEPS_FOR_A_ROW * question.visits + SPARE_STEPS
        made.append(
            tasks.Task(name=name, difficulty=difficulty, instruction=instruction, max_steps=steps, checks=[check])
        )
    return made


class _Asker:
    """Each method makes one attempt. Every answer holds a number or a choice, and no snippet has either."""

    def __init__(self, spec: Spec, rows: list[Row], random: Random) -> None:
        self._spec, self._rows, self._random = spec, rows, random
        self._groups = [
            Group(Path(row), label, members)
            for row in rows
            for (_, label), members in row.members.items()
            if len(members) in GROUP_SIZES
        ]

    def value(self, hops: int) -> Question | None:
        path = Path(self._random.choice(self._rows))
        for _ in range(hops):
            if not (links := path.rows[-1].links):
                return None
            path = Path(path.start, (*path.labels, self._random.choice(list(links))))
        table = path.rows[-1].table
        column = self._random.choice([column for column in table.columns if not column.to])
        text = self._words("value", path=self._path(path.start, *path.labels, column.label))
        return Question(
            text, [column.label], f"SELECT {_cell(table, column.label, path.sql)}", [path.start.name], hops + 1
        )

    def count(self) -> Question | None:
        if not (chosen := self._group_and_column(lambda column: not column.to)):
            return None
        group, column = chosen
        values = sorted({row.values[column.label] for row in group.rows})
        if len(values) < 2:
            return None
        if column.choices:
            sign, word, bound = "=", "", self._random.choice(values)
        else:
            # No row has the bound itself, so it does not matter whether "above" includes it.
            bound = self._random.randint(int(values[0]), int(values[-1]))
            sign, words = self._random.choice([(">", grammar.ABOVE), ("<", grammar.BELOW)])
            word = f"{words[_scale(column)]} "
            if bound in values:
                return None
        text = self._words("count", group, test=f"the {column.label} is {word}{column.written(bound)}")
        sql = f"SELECT count(*) {group.sql} AND {identifier(column.label)} {sign} ?"
        return Question(text, ["count"], sql, [group.path.start.name, bound], group.visits)

    def sum(self) -> Question | None:
        if not (chosen := self._group_and_column(lambda column: column.is_amount)):
            return None
        group, column = chosen
        text, sql = self._words("sum", group, label=column.label), f"SELECT sum({identifier(column.label)}) {group.sql}"
        return Question(text, ["total"], sql, [group.path.start.name], group.visits)

    def extreme(self) -> Question | None:
        if not (chosen := self._group_and_column(lambda column: column.is_amount or bool(column.years))):
            return None
        group, column = chosen
        order, ends = self._random.choice([("DESC", grammar.HIGH_ENDS), ("ASC", grammar.LOW_ENDS)])
        best, second, *_ = sorted((row.values[column.label] for row in group.rows), reverse=order == "DESC")
        if best == second:
            return None
        text = self._words("extreme", group, label=column.label, end=ends[_scale(column)])
        sql = f"SELECT name, {identifier(column.label)} {group.sql} ORDER BY 2 {order} LIMIT 1"
        return Question(text, [group.table.noun, column.label], sql, [group.path.start.name], group.visits)

    def table(self, is_wide: bool) -> Question | None:
        if not (chosen := self._group_and_column(lambda column: not column.to)):
            return None
        group, first = chosen
        others = [column for column in group.table.columns if column.label not in (group.label, first.label)]
        columns = [first, *self._random.sample(others, min(len(others), 3 if is_wide else 1))]
        cells = {group.table.noun: "name"}
        for column in columns:
            cells[column.label] = self._linked(column, "name") if column.to else identifier(column.label)
        visits = group.visits
        if is_wide and (links := [link for link in others if link.to]):
            link = self._random.choice(links)
            label = self._random.choice([c.label for c in self._spec.table(link.to).columns if not c.to])
            cells[f"{link.label}'s {label}"] = self._linked(link, label)
            visits += len(group.rows)
        if len(set(map(tasks.heading, cells))) < len(cells):
            return None
        sql = f"SELECT {', '.join(cells.values())} {group.sql} ORDER BY name"
        return Question(self._words("table", group), list(cells), sql, [group.path.start.name], visits)

    def _linked(self, link: Column, label: str) -> str:
        """SQL for a cell of the row that a group's member links to."""
        return _cell(self._spec.table(link.to), label, f"_member.{identifier(link.label)}")

    def _group_and_column(self, fits: Callable[[Column], bool]) -> tuple[Group, Column] | None:
        group = self._random.choice(self._groups)
        # The row that the group hangs on is sometimes named only by way of another.
        ways = [
            Path(row, (label,))
            for (_, label), members in group.path.start.members.items()
            for row in members
            if members is not group.rows
        ]
        if ways and self._random.random() < 0.4:
            group = Group(self._random.choice(ways), group.label, group.rows)
        columns = [column for column in group.table.columns if fits(column)]
        return (group, self._random.choice(columns)) if columns else None

    def _path(self, start: Row, *labels: str) -> str:
        text = start.name
        for index, label in enumerate(labels):
            text = f"{text}'s {label}" if index == 0 and self._random.random() < 0.4 else f"the {label} of {text}"
        return text

    def _words(self, kind: str, group: Group | None = None, **slots: str) -> str:
        if group:
            path = self._path(group.path.start, *group.path.labels)
            slots["group"] = self._random.choice(grammar.GROUPS).format(
                plural=group.table.plural, label=group.label, path=path
            )
        return self._random.choice(grammar.QUESTIONS[kind]).format(**slots)


def _cell(table: Table, label: str, row_id: str) -> str:
    return f"(SELECT {identifier(label)} FROM {identifier(table.plural)} WHERE id = {row_id})"


def _scale(column: Column) -> str:
    return "year" if column.years else "amount"
