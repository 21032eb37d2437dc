"""SQL for a tool that takes it, over the tables and columns seen so far."""

from random import Random
from typing import Any

from dreamenv.agents.explorers.clues import Clues, words
from dreamenv.core.world import Tool

_NEW_TABLES = ("parts", "visits", "readings", "loans", "batches", "routes")
_LABELS = ("north", "spare", "urgent", "copper", "retired", "weekly")


def statement(tool: Tool, description: str, clues: Clues, random: Random, astray: bool) -> tuple[str, bool]:
    """And whether its table or columns are guessed. Only a tool that asks for more gets anything but a SELECT."""
    if not tool.reads and "CREATE TABLE" in description:
        return f"CREATE TABLE {random.choice(_NEW_TABLES)} (id INTEGER PRIMARY KEY, label TEXT, amount INTEGER)", False
    tables = [] if astray else clues.under("table_name")
    described = [table for table in tables if clues.columns.get(table)]
    if not tool.reads and {"write", "execute"} & set(words(tool.name)):
        table = random.choice(described or tables or _NEW_TABLES)
        return _change(_name(table), clues.columns.get(table) or ["id", "label"], clues, random), not described
    table = random.choice(described if described and random.random() < 0.8 else tables or _NEW_TABLES)
    if not clues.columns.get(table):
        return f"SELECT * FROM {_name(table)} LIMIT {random.randint(2, 9)}", not tables
    chosen = random.choice(clues.columns[table])
    table, column = _name(table), _name(chosen)
    selects = (
        f"SELECT * FROM {table} LIMIT 20",
        f"SELECT * FROM {table} WHERE {column} = {_value(chosen, clues, random)} LIMIT 20",
        f"SELECT COUNT(*) AS total FROM {table}",
        f"SELECT {column}, COUNT(*) AS total FROM {table} GROUP BY {column} LIMIT 20",
        f"SELECT {column} FROM {table} ORDER BY {column} DESC LIMIT {random.randint(1, 5)}",
    )
    return random.choice(selects), False


def _change(table: str, columns: list[str], clues: Clues, random: Random) -> str:
    fields, where = columns[1:] or columns, f"{_name(columns[0])} = {_value(columns[0], clues, random)}"
    rows = [", ".join(_value(field, clues, random) for field in fields) for _ in range(random.randint(1, 3))]
    insert = f"INSERT INTO {table} ({', '.join(map(_name, fields))}) VALUES ({'), ('.join(rows)})"
    update = f"UPDATE {table} SET {_name(fields[-1])} = {_value(fields[-1], clues, random)} WHERE {where}"
    return random.choice((insert, insert, insert, update, f"DELETE FROM {table} WHERE {where}"))


def _name(name: Any) -> str:
    text = str(name)
    return text if text.isidentifier() else '"{}"'.format(text.replace('"', '""'))


def _value(column: str, clues: Clues, random: Random) -> str:
    is_number = words(column)[-1] in ("id", "amount", "count", "price", "quantity", "total", "year")
    made_up = random.randint(1, 3 if words(column)[-1] == "id" else 90) if is_number else random.choice(_LABELS)
    value = random.choice([*clues.for_argument(column), made_up])
    return "'{}'".format(value.replace("'", "''")) if isinstance(value, str) else str(value)
