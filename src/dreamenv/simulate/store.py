"""Generated answers, kept so that a world and a seed always give the same ones."""

import json
import sqlite3
import threading
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Action, Observation, Turn

APPLICATION_ID = 0x6472656D
VERSION = 1
RECENT_READS = 500

Row = tuple[object, ...]
"""An answer on its way from one store to another."""

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS answers (
    scope TEXT, key TEXT, read_in_state TEXT, action TEXT, text TEXT, is_error INTEGER, UNIQUE (scope, key)
);
CREATE INDEX IF NOT EXISTS reads ON answers (scope, read_in_state);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""
_INSERT = "INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?, ?)"


class Store:
    """SQLite, in memory unless given a file. Processes may share the file: the first answer wins."""

    def __init__(self, path: Path | None = None, *, write_ahead: bool = False) -> None:
        """`write_ahead` spares each answer a wait for the disk, and keeps a log beside the file until it is closed."""
        self._path, self._write_ahead = path, write_ahead
        self._lock = threading.Lock()
        with self._guarded():
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False)
            tables, application, version = self._db.execute(
                "SELECT (SELECT count(*) FROM sqlite_master), * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if not tables:
                self._db.executescript(_SCHEMA)
            elif application != APPLICATION_ID:
                raise InputError(f"{path}: is another program's database. Give --store a new file.")
            elif version != VERSION:
                raise InputError(f"{path}: this dreamenv reads version {VERSION}, not {version}. Upgrade dreamenv.")
            if write_ahead:
                with suppress(sqlite3.OperationalError):  # a file that is read-only or in use still serves
                    self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")

    def get(self, scope: str, key: str) -> Observation | None:
        with self._guarded():
            row = self._db.execute("SELECT text, is_error FROM answers WHERE scope = ? AND key = ?", (scope, key))
            return next((_known(*found) for found in row.fetchall()), None)

    def put(self, scope: str, key: str, turn: Turn, read_in_state: str | None) -> bool:
        """False if another answer got there first."""
        row = (
            scope,
            key,
            read_in_state,
            # Only a read's action is looked at again, and another may be a login.
            json.dumps(None if read_in_state is None else turn.action.root),
            turn.observation.text,
            turn.observation.is_error,
        )
        with self._guarded():
            return self._db.execute(_INSERT, row).rowcount == 1

    def reads(self, scope: str, states: Sequence[str], seen: Container[str] = ()) -> list[tuple[str, Turn]]:
        """The latest reads answered in any of `states`, oldest first, each with its state. `seen` has keys to skip."""
        with self._guarded():
            rows = self._db.execute(
                "SELECT key, read_in_state, action, text, is_error FROM answers"
                " WHERE scope = ? AND read_in_state IN (SELECT value FROM json_each(?)) ORDER BY rowid DESC LIMIT ?",
                (scope, json.dumps(states), RECENT_READS),
            ).fetchall()
        return [(row[1], _read(*row[2:])) for row in rows[::-1] if row[0] not in seen]

    def export(self, scope: str, after: int = 0) -> tuple[list[Row], int]:
        """The answers in `scope` since the mark `after`, oldest first, and the mark to pass next time."""
        query = "SELECT rowid, * FROM answers WHERE scope = ? AND rowid > ? ORDER BY rowid"
        with self._guarded():
            rows = self._db.execute(query, (scope, after)).fetchall()
        return [row[1:] for row in rows], rows[-1][0] if rows else after

    def merge(self, rows: Sequence[Row]) -> None:
        """Add all of these or none. An answer that is here already stays."""
        with self._guarded(), self._db:
            self._db.execute("BEGIN")
            self._db.executemany(_INSERT, rows)

    def forget(self, scope: str) -> None:
        with self._guarded():
            self._db.execute("DELETE FROM answers WHERE scope = ?", (scope,))

    def close(self) -> None:
        if self._write_ahead:
            with suppress(sqlite3.Error):  # another process has it open, or the disk is full: the log stays
                self._db.execute("PRAGMA journal_mode = DELETE")
        self._db.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"{self._path or 'The store'}: cannot be used as a store: {error}.") from None


@lru_cache(maxsize=4 * RECENT_READS)
def _read(action: str, text: str, is_error: int) -> Turn:
    """Each step of an episode asks for nearly the same reads again."""
    return Turn(action=Action(json.loads(action)), observation=_known(text, is_error))


def _known(text: str, is_error: int) -> Observation:
    return Observation(text=text, is_error=bool(is_error), source="known", origin="generated")
