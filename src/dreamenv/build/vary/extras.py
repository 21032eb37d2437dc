"""Invented files for a world's folder. Each is a distractor for most tasks, and the subject of some."""

import json
from collections.abc import Collection
from random import Random
from typing import Any

from dreamenv.build.fiction.names import Names

_FOLDERS = ("ops", "deploy", "fixtures", "samples", "site", "etc", "extras", "records", "staging", "assets")
_AMOUNTS = ("port", "timeout", "retries", "workers", "max_size", "keep_days", "batch_size", "interval", "quota")
_WORDS = ("owner", "host", "queue", "bucket", "cluster", "channel", "profile")
_TABLES = {
    "stock": ("item", {"aisle": "north south east west"}, ("quantity", "price")),
    "jobs": ("job", {"status": "passed failed queued", "runner": "linux mac windows"}, ("seconds",)),
    "hosts": ("host", {"role": "web cache database worker"}, ("memory", "disk")),
    "invoices": ("customer", {"state": "paid due overdue"}, ("amount", "days")),
    "parcels": ("recipient", {"service": "ground express freight"}, ("weight", "distance")),
    "builds": ("branch", {"result": "green red flaky"}, ("tests", "warnings")),
}
_CHORES = ("Review", "Archive", "Rename", "Back up", "Document", "Retire")


def extra_files(taken: Collection[str], names: Names, random: Random) -> dict[str, str]:
    """All in one new folder. Settings name other files, so that one read can lead to the next."""
    tops = {path.partition("/")[0] for path in taken}
    folder = random.choice([name for name in _FOLDERS if name not in tops] or [names.word().lower()])
    files: dict[str, str] = {}
    for table in random.sample(list(_TABLES), random.randint(1, 3)):
        rows = _rows(table, names, random)
        if random.random() < 0.6:
            lines = [[*rows[0]], *([*row.values()] for row in rows)]
            files[f"{folder}/{table}.csv"] = "".join(",".join(map(str, line)) + "\n" for line in lines)
        else:
            files[f"{folder}/{table}.json"] = f'{{"{table}": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]}\n"
    for _ in range(random.randint(1, 4)):
        target = random.choice(list(files))
        values: dict[str, object] = {name: random.randint(2, 9_999) for name in random.sample(_AMOUNTS, 3)}
        values |= {name: names.word().lower() for name in random.sample(_WORDS, random.randint(1, 3))}
        values["include" if target.endswith(".conf") else "data"] = target
        spell, sign = random.choice(((str.upper, "="), (str.lower, " = "), (str.lower, ": ")))
        text = "".join(f"{spell(name)}{sign}{value}\n" for name, value in values.items())
        files[f"{folder}/{names.word().lower()}.conf"] = text
    chores = (f"- {random.choice(_CHORES)} {names.word()}\n" for _ in range(random.randint(2, 6)))
    return files | {f"{folder}/{random.choice(('TODO.md', 'notes.txt', 'PLAN.md'))}": "".join(chores)}


def _rows(table: str, names: Names, random: Random) -> list[dict[str, Any]]:
    key, categories, amounts = _TABLES[table]
    return [
        {key: names.word().lower()}
        | {field: random.choice(values.split()) for field, values in categories.items()}
        | {field: random.randint(1, 500) for field in amounts}
        for _ in range(random.randint(3, 9))
    ]
