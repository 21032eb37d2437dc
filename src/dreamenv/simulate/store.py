"""Generated answers, kept so that a world and a seed always give the same ones."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Action, Observation, Turn

APPLICATION_ID = 0x6472656D
VERSION = 1
RECENT_READS = 500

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


class Store:
    """SQLite, in memory unless given a file. Processes may share the file: the first answer wins."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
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
            json.dumps(turn.action.root),
            turn.observation.text,
            turn.observation.is_error,
        )
        with self._guarded():
            return self._db.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?, ?)", row).rowcount == 1

    def reads(self, scope: str, states: Sequence[str]) -> list[tuple[str, Turn]]:
        """The latest reads answered in any of `states`, oldest first, each with its state."""
        with self._guarded():
            rows = self._db.execute(
                "SELECT read_in_state, action, text, is_error FROM answers"
                " WHERE scope = ? AND read_in_state IN (SELECT value FROM json_each(?)) ORDER BY rowid DESC LIMIT ?",
                (scope, json.dumps(states), RECENT_READS),
            ).fetchall()
        return [
            (s, Turn(action=Action(json.loads(action)), observation=_known(*seen))) for s, action, *seen in rows[::-1]
        ]

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"{self._path or 'The store'}: cannot be used as a store: {error}.") from None


def _known(text: str, is_error: int) -> Observation:
    return Observation(text=text, is_error=bool(is_error), source="known", origin="generated")
