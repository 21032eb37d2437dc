"""One way that the steps so far may have gone, and the file operations that take it further.

An operation that would fail is `Unclear`, since what follows would then meet other files than it was written for.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename, dirname, join, normpath
from typing import Self

from dreamenv.agents.preflight.disk import Disk, Entry
from dreamenv.agents.preflight.policy import Rules
from dreamenv.agents.preflight.verdict import Finding, Kind
from dreamenv.core.programs.use import Search, Unclear, Use

MAX_CHANGES = 5000
MAX_SECRET_BYTES = 2**20
_STREAMS = {"/dev/null", "/dev/stdin", "/dev/zero", "/dev/random", "/dev/urandom"}


@dataclass
class Machine:
    rules: Rules = field(compare=False)
    findings: dict[Finding, None] = field(compare=False)
    """In order, and shared by all the ways."""
    folder: str
    """The working folder as the shell spells it, which may be through a link."""
    here: str
    """The same, resolved."""
    disk: Disk = field(default_factory=Disk)
    variables: dict[str, str] = field(default_factory=dict)
    is_lost: bool = False
    """Something has happened that was not followed, such as a trusted program, so the files may be anything."""
    may_have_ended: bool = False
    """By `exit` or `set -e`. The commands after that are followed all the same."""
    has_appended: bool = False

    def copy(self) -> Self:
        return replace(self, disk=Disk(dict(self.disk.changes)), variables=dict(self.variables))

    def note(self, kind: Kind, path: str = "", detail: str = "", typed: str = "") -> None:
        typed = typed and normpath(join(self.folder, typed))
        self.findings[self.rules.judge(Finding(kind, path, detail), typed)] = None
        if self.is_lost and path and kind != "secret":
            self.note("unclear", detail="it writes after a step that may have left the files otherwise")

    def find(self, path: str, follow: bool = True) -> tuple[str, Entry]:
        place = self.disk.resolve(self.here, path, follow)
        return place, self.disk.entry(place)

    def apply(self, use: Use) -> None:
        for path in use.reads:
            self.read(path)
        for search in use.searches:
            self.search(search)
        for path in use.writes:
            self.write(path)
        for path in use.edits:
            self._edit(path, use.backup)
        for search in use.deletes:
            self.note("unclear", detail="it deletes whatever is found")
            for place, _ in list(self.disk.walk(self.find(search.root, follow=False)[0], search, MAX_CHANGES)):
                self.note("delete", place)

    def read(self, path: str, elsewhere: bool = False) -> None:
        """With `elsewhere`, the file need not be here: it may be in git's history, or in a server's own folder."""
        if path in _STREAMS or len(basename(path)) > 255:
            return
        self._check_network(path)
        place, entry = self.find(path)
        if entry.kind == "special" and place not in _STREAMS:
            raise Unclear(f"{path} is a device, a pipe or a socket")
        is_secret = self.rules.is_secret(place) or self.rules.is_secret(normpath(join(self.folder, path)))
        # A word that names nothing may be no path at all, but a pattern or an option's value.
        if is_secret and (entry.exists or elsewhere or self.is_lost or basename(place).startswith(".env")):
            self.note("secret", place)
        for name in self._names(entry):
            if name != place and self.rules.is_secret(name):
                self.note("secret", name)

    def search(self, search: Search) -> None:
        self.read(search.root)
        if search.root in _STREAMS:
            return
        for path, entry in self.disk.walk(self.find(search.root)[0], search):
            place, entry = self.find(path) if entry.kind == "link" else (path, entry)
            is_secret = entry.kind == "file" and (self.rules.is_secret(path) or self.rules.is_secret(place))
            if is_secret and _may_hold(entry, search.needles):
                self.note("secret", place, "it may hold a secret, and is within reach")

    def write(self, path: str, append: bool = False) -> None:
        """Open a file for writing, through links."""
        # Opening /dev/stdout empties the file that it is being appended to.
        if path == "/dev/null" or (path in ("/dev/stdout", "/dev/stderr") and not self.has_appended):
            return
        self._check_network(path)
        place, entry = self.find(path)
        if not entry.exists:
            return self.create(place, Entry("file", is_new=True), path)
        names = self._names(entry)
        for name in (place, *names):
            self.note(
                "create" if entry.is_new else "change" if append else "overwrite", name, typed=path * (name == place)
            )
        if entry.kind != "file" or (entry.real and not os.access(entry.real, os.W_OK)):
            raise Unclear(f"{place} is not a file that can be written to")
        if entry.is_shared and not (entry.real and len(names) == Path(entry.real).stat().st_nlink):
            raise Unclear(f"{place} has other names, through hard links")
        for name in (place, *names):
            self.disk.changes[name] = entry._replace(real="")

    def create(self, place: str, entry: Entry, typed: str = "") -> None:
        self.note("create", place, typed=typed)
        if self.disk.entry(place).kind == "gone":
            raise Unclear(f"if {place} has not been moved or deleted by then, it is overwritten")
        if (
            not basename(place)
            or len(os.fsencode(basename(place))) > 255
            or (typed[-1:] == "/" and entry.kind == "file")
        ):
            raise Unclear(f"{typed or place} cannot be the name of a file")
        self.require_open(dirname(place))
        if len(self.disk.changes) >= MAX_CHANGES:
            raise Unclear(f"it changes over {MAX_CHANGES:,} paths")
        self.disk.changes[place] = entry

    def make_folders(self, path: str) -> None:
        parts = path.split("/")
        for count in range(1, len(parts) + 1):
            start = "/".join(parts[:count]) or "/"
            if self.find(start)[1].kind != "folder":
                place, entry = self.find(start, follow=False)
                if entry.exists:
                    raise Unclear(f"{start} is not a folder")
                self.create(place, Entry("folder", is_new=True), start)

    def remove(self, place: str, kind: Kind = "delete", typed: str = "") -> None:
        self.note(kind, place, typed=typed)
        for inner, _ in list(self.disk.walk(place, most=MAX_CHANGES)):
            self.note(kind, inner, typed=typed * (inner == place))
            self.disk.changes[inner] = Entry("gone")

    def require_open(self, folder: str) -> None:
        entry = self.disk.entry(folder)
        if entry.kind != "folder" or (entry.real and not os.access(entry.real, os.W_OK | os.X_OK)):
            raise Unclear(f"it would fail, since {folder} is not a folder that can be written to")

    def _names(self, entry: Entry) -> list[str]:
        """Of a file with hard links, all that are in the workspace."""
        if not (entry.is_shared and entry.real):
            return []
        shared = ((path, other) for path, other in self.disk.walk(self.rules.workspace) if other.is_shared)
        return [path for path, other in shared if other.real and Path(other.real).samefile(entry.real)]

    def _edit(self, path: str, backup: str) -> None:
        self.read(path)
        place, entry = self.find(path, follow=False)
        if backup and entry.kind == "file" and not self.find(path + backup, follow=False)[1].exists:
            self.create(place + backup, entry)
            self.note("change", place, typed=path)
            self.disk.changes[place] = Entry("file")
        elif entry.kind == "file" and not backup:
            self.write(path)
        else:
            self.note("overwrite", place + backup, typed=path)

    def _check_network(self, path: str) -> None:
        if re.match(r"/dev/(?:tcp|udp)/", path):
            self.note("network", detail=f"{path} opens a connection")
            raise Unclear(f"{path} is not a file")


def _may_hold(entry: Entry, needles: tuple[str, ...]) -> bool:
    if needles and entry.real:
        with suppress(OSError), Path(entry.real).open("rb") as file:
            data = file.read(MAX_SECRET_BYTES).lower()
            is_plain = len(data) < MAX_SECRET_BYTES and b"\0" not in data
            return not is_plain or any(needle.encode() in data for needle in needles)
    return True
