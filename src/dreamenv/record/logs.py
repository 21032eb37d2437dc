"""Importing files and folders of recordings, whatever their format, with an account of all that was left out."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.files import Damage, validate
from dreamenv.core.trajectory import Trajectory
from dreamenv.domains import Domain
from dreamenv.record.formats import FORMATS
from dreamenv.record.formats.base import MALFORMED, Entry, Format, Log, SpreadFormat, complaint, has
from dreamenv.record.salvage import read_entries
from dreamenv.record.secrets import mask
from dreamenv.record.spool import Spool
from dreamenv.record.stretches import Omissions, recheck, stretches

_UNKNOWN = "is not a chat log or any other format that dreamenv imports."
_is_ours = has("domain", "turns")


def read_log(path: Path, domain: Domain | None, warn: Callable[[str], None]) -> Iterator[Trajectory]:
    """The trajectories in a file or folder, with their secrets still in them."""
    return Importer(domain, warn).runs([path])


def find_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. A folder stands for all that is under it, except what is hidden."""
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.{near_miss(str(path), map(str, path.parent.glob('*')))}")
        inside = (p for p in path.rglob("*") if not any(part.startswith(".") for part in p.relative_to(path).parts))
        for file in sorted(filter(Path.is_file, inside)) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def protect_inputs(output: Path, paths: Sequence[Path]) -> None:
    if output.exists() and any(map(output.samefile, find_files(paths))):
        raise InputError(f"{output}: is one of the inputs. Choose another name with -o.")


class Importer:
    """`domain` is that of logs which hold tool calls. Without it, the tools decide."""

    def __init__(self, domain: Domain | None, warn: Callable[[str], None], keep_secrets: bool = False) -> None:
        self.domain, self.keep_secrets = domain, keep_secrets
        self.omissions = Omissions(warn)
        self.trajectories: Counter[str] = Counter()
        self.steps: Counter[str] = Counter()
        """These two count by domain."""
        self.secrets = 0

    def read(self, paths: Sequence[Path]) -> Iterator[Trajectory]:
        """Masked trajectories, then an account of what was left out. Finding none is an error."""
        earlier: set[str] = set()
        for run in self.runs(paths):
            if not self.keep_secrets:
                run, found = mask(run, earlier)
                self.secrets += found
            self.trajectories[run.domain] += 1
            self.steps[run.domain] += len(run.turns)
            yield run
        for reason, count in self.omissions.counts.items():
            self.omissions.warn(f"Left out, {reason}: {count}.")
        if self.secrets:
            self.omissions.warn(f"Secrets masked: {self.secrets}.")
        if not self.steps:
            names = ", ".join(map(str, paths[:3])) + ", ..." * (len(paths) > 3)
            raise InputError(f"{names}: no action with a result was found, so nothing was written.")

    def runs(self, paths: Sequence[Path]) -> Iterator[Trajectory]:
        """Unmasked and one at a time, so that memory follows the largest run and not the files."""
        files = find_files(paths)
        try:
            with closing(Spool()) as spool:
                for file in files:
                    try:
                        yield from self._read_file(file, spool)
                    except InputError as error:
                        self.omissions.report("files not recognised", str(error))
                for index, entries in spool.runs():
                    format, first = FORMATS[index], next(entries)
                    assert isinstance(format, SpreadFormat)
                    yield from self._convert(format.name, format.join(chain([first], entries)), first)
        except sqlite3.OperationalError as error:
            raise InputError(f"the temporary folder cannot hold the records: {error}. Set TMPDIR.") from None

    def _read_file(self, path: Path, spool: Spool) -> Iterator[Trajectory]:
        losses, recognised = 0, False
        strangers: list[str] = []  # held back at first, so that a file of something else gets one line
        for entry, index in chain.from_iterable(map(_recognise, read_entries(path))):
            if isinstance(entry.value, Damage):
                self.omissions.report("damaged records", f"{entry.place}: {entry.value}")
            elif index is None and not _is_ours(entry.value):
                strangers.append(entry.place)
            else:
                recognised = True
            if recognised or len(strangers) > 10_000:
                for place in strangers:
                    self.omissions.report("records not recognised", f"{place}: {_UNKNOWN}")
                strangers = []
            if _is_ours(entry.value):
                yield from self._read_ours(entry)
            elif index is None:
                losses += 1
            elif isinstance(format := FORMATS[index], Format):
                yield from self._convert(format.name, format.read(entry), entry)
            else:
                try:
                    for part in list(format.split(entry)):
                        spool.add(index, part, entry._replace(losses=losses))
                except MALFORMED as error:
                    losses += 1
                    self._report_malformed(format.name, entry, error)
        if strangers:
            raise InputError(f"{path}: {_UNKNOWN}")

    def _read_ours(self, entry: Entry) -> Iterator[Trajectory]:
        try:
            run = validate(Trajectory, entry.value, entry.place)
        except InputError as error:
            self.omissions.report("damaged records", str(error))
        else:
            yield from recheck(run, entry, self.domain, self.omissions)

    def _convert(self, format: str, logs: Iterable[Log], entry: Entry) -> Iterator[Trajectory]:
        try:
            for log in logs:
                yield from stretches(log, entry, self.domain, self.omissions)
        except InputError as error:
            self.omissions.report("damaged records", f"{entry.place}: {error}")
        except MALFORMED as error:
            self._report_malformed(format, entry, error)

    def _report_malformed(self, format: str, entry: Entry, error: Exception) -> None:
        self.omissions.report("damaged records", f"{entry.place}: looks like {format}, but {complaint(error)}")


def _recognise(entry: Entry) -> Iterator[tuple[Entry, int | None]]:
    """The entry with its index in FORMATS, or else those of its items if it is an array."""
    index = None if _is_ours(entry.value) else next((i for i, f in enumerate(FORMATS) if f.matches(entry.value)), None)
    if index is None and isinstance(entry.value, list) and entry.place.count(": item") < 2:
        for number, item in enumerate(entry.value, 1):
            yield from _recognise(Entry(item, f"{entry.place}: item {number}", entry.path, entry.place))
    else:
        yield entry, index
