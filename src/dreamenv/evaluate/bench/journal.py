"""Every finished answer, kept the moment it arrives, so that a run killed at any point can resume."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dreamenv.core.errors import InputError
from dreamenv.evaluate.bench.results import Fields

JOURNAL = "journal.sqlite"
VERSION = 1

# An exclusive lock keeps a second run out of the folder, and lets the write-ahead log work on a network drive.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, fields TEXT);
"""


class Journal:
    """Keys hold the settings as well as the row, so answers under other settings are neither reused nor lost."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: str) -> Fields | None:
        found = self._database.execute("SELECT fields FROM answers WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else None

    def put(self, key: str, fields: Fields) -> None:
        self._database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (key, json.dumps(fields)))


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    path = folder / JOURNAL
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made a folder: {error.strerror}. Give --output-dir another.") from None
    try:
        with closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) not in (0, VERSION):
                raise InputError(f"{path}: this dreamenv reads version {VERSION}, not {version}. Upgrade dreamenv.")
            database.executescript(f"{_SCHEMA} PRAGMA user_version = {VERSION};")
            yield Journal(database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{folder}: another run is writing here. Wait, or give --output-dir another.") from None
        raise InputError(f"{path}: cannot be used as a journal: {error}.") from None
