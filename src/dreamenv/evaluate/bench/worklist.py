"""The rows of a run: where they come from, which are chosen, and in what order they are asked."""

import json
import marshal
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.files import read_json_lines, validate
from dreamenv.evaluate.bench.results import Fields, Result
from dreamenv.evaluate.bench.rows import SUFFIX, Row, data_files, domain_of
from dreamenv.evaluate.bench.suite import check

DATA_SET = "Qwen/AgentWorldBench"

_SCHEMA = """
PRAGMA page_size = 32768;
CREATE TABLE rows (position INTEGER PRIMARY KEY, domain, system, trajectory, turn, fields);
CREATE INDEX by_prefix ON rows (domain, system, trajectory, turn);
CREATE TABLE copies (key PRIMARY KEY, count);
CREATE TABLE lines (file, position, line, PRIMARY KEY (file, position));
"""


def download(data_set: str) -> Path:
    """The folder of a Hugging Face data set's files, in its cache. `NAME@REVISION` pins them."""
    from huggingface_hub import snapshot_download

    name, _, revision = data_set.partition("@")
    try:
        return Path(
            snapshot_download(name, repo_type="dataset", revision=revision or None, allow_patterns=f"*{SUFFIX}")
        )
    except Exception as error:  # it lets its HTTP client's own errors through, such as a proxy's
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
        raise InputError(f"Cannot download the data set '{data_set}': {cause}. --data-dir takes a folder.") from None


@dataclass(frozen=True)
class Selection:
    domains: Sequence[str] = ()
    ids: Sequence[str] = ()
    limit: int | None = None
    """The first so many of each domain."""

    def read(self, source: Path) -> Iterator[tuple[str, Fields]]:
        """The place and fields of each chosen row."""
        domains = {domain_of(name) for names in self.domains for name in names.split(",")}
        chosen: Counter[str] = Counter()
        seen, unseen_ids = set(), set(self.ids)
        for path in data_files(source):
            for place, fields in read_json_lines(path):
                if not isinstance(fields, dict):
                    raise InputError(f"{place}: should be a JSON object, one row a line.")
                domain, row_id = domain_of(str(fields.get("task", "mcp"))), str(fields.get("id"))
                seen.add(domain)
                unseen_ids.discard(row_id)
                wanted = (not domains or domain in domains) and (not self.ids or row_id in self.ids)
                if wanted and chosen[domain] != self.limit:
                    chosen[domain] += 1
                    yield place, fields
        for name in sorted(domains - seen):
            raise InputError(
                f"{source}: has no '{name}' rows.{near_miss(name, seen)} It has {', '.join(sorted(seen))}."
            )
        if unseen_ids:
            raise InputError(f"{source}: has no row with the id {', '.join(sorted(unseen_ids))}.")
        if not chosen:
            raise InputError(f"{source}: has no rows{' that match both --domain and --id' if seen else ''}.")


def read_result(place: str, fields: Fields) -> Result:
    if "gen" not in fields and "failed" not in fields:
        raise InputError(f"{place}: has no 'gen' field, so it is not a prediction. Run `dreamenv bench infer` first.")
    return validate(Result, fields, place)


@contextmanager
def _in_temporary_room() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"Cannot keep a temporary copy of the rows: {error}. Point TMPDIR at more room.") from None


class Worklist:
    """Rows and finished lines wait in a temporary database, so memory does not grow with their number."""

    def __init__(self, source: Path, selection: Selection, *, predicted: bool = False) -> None:
        """Every row is checked now, before any is paid for. Unless `predicted`, earlier results are dropped."""
        self.files = data_files(source)
        self.domains: Counter[str] = Counter()
        self._database = sqlite3.connect("")
        with _in_temporary_room():
            self._database.executescript(_SCHEMA)
            for place, fields in selection.read(source):
                row = validate(Row, fields, place)
                check(fields, None, place)
                if predicted:
                    read_result(place, fields)
                else:
                    fields.pop("dreamenv", None)
                self.domains[row.domain] += 1
                # The system prompt's beginning sorts those with a common template together.
                text = (row.system_str or "").encode(errors="replace")
                system = text[:200] + zlib.crc32(text).to_bytes(4)
                values = (ascii(row.domain), system, ascii(row.trajectory), row.turn_idx, marshal.dumps(fields))
                self._database.execute("INSERT INTO rows VALUES (NULL, ?, ?, ?, ?, ?)", values)

    def __len__(self) -> int:
        return self.domains.total()

    def __iter__(self) -> Iterator[tuple[int, Fields]]:
        """Each row's position and fields. Rows that share a prefix come together, the shortest first."""
        query = "SELECT position, fields FROM rows ORDER BY domain, system, trajectory, turn, position"
        for position, fields in self._database.execute(query):
            yield position, marshal.loads(fields)

    def copy_number(self, key: str) -> int:
        """Counts up from 1, so that rows with the same content stay separate samples."""
        query = "INSERT INTO copies VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET count = count + 1 RETURNING count"
        with _in_temporary_room():
            return int(self._database.execute(query, (key,)).fetchall()[0][0])

    def finish(self, file: str, position: int, fields: Fields) -> None:
        # ASCII, so that no reader splits a row at U+2028, and upstream's script reads it in any locale.
        with _in_temporary_room():
            self._database.execute("INSERT INTO lines VALUES (?, ?, ?)", (file, position, json.dumps(fields) + "\n"))

    def lines(self, file: str) -> Iterator[str]:
        """In the order of the input."""
        for (line,) in self._database.execute("SELECT line FROM lines WHERE file = ? ORDER BY position", (file,)):
            yield line

    def close(self) -> None:
        self._database.close()
