"""The real files, seen through what earlier steps would have done to them. Nothing here writes."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join
from typing import Literal, NamedTuple

from dreamenv.core.programs.use import SOME_TEXT, Search, Unclear

MAX_ENTRIES = 200_000
MAX_LINKS = 40


class Entry(NamedTuple):
    kind: Literal["file", "folder", "link", "special", "absent", "gone"]
    real: str = ""
    """Where its content is on disk now, if anywhere."""
    target: str = ""
    is_new: bool = False
    """Made by these steps, so that replacing it loses nothing."""
    is_shared: bool = False
    """It has other names, through hard links."""

    @property
    def exists(self) -> bool:
        return self.kind not in ("absent", "gone")


@dataclass
class Disk:
    changes: dict[str, Entry] = field(default_factory=dict)

    def entry(self, path: str) -> Entry:
        """`path` is resolved, but for its last part."""
        if path in self.changes:
            return self.changes[path]
        if dirname(path) in self.changes:  # a folder that was made, copied or moved has all its entries listed
            return Entry("absent")
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode):
                return Entry("link", path, os.readlink(path))  # noqa: PTH115 (a Path would drop a closing slash)
        except (FileNotFoundError, NotADirectoryError):
            return Entry("absent")
        except OSError as error:
            raise Unclear(f"{path[:80]} cannot be examined: {error.strerror}") from None
        if stat.S_ISREG(status.st_mode):
            return Entry("file", path, is_shared=status.st_nlink > 1)
        return Entry("folder" if stat.S_ISDIR(status.st_mode) else "special", path)

    def resolve(self, folder: str, path: str, follow: bool = True) -> str:
        """As the kernel does it: `..` after a link leaves the link's target."""
        if SOME_TEXT in path:
            raise Unclear("a path is known only when it runs")
        here, pending, links = "/", join(folder, path).split("/")[::-1], 0
        while pending:
            name = pending.pop()
            if name == ".." and self.entry(here).kind != "folder":
                raise Unclear(f"{path} leads through a folder that does not exist")
            place = here if name in ("", ".") else dirname(here) if name == ".." else join(here, name)
            if re.match(r"/proc/(?:\d+|self|thread-self)$|/dev/(?:fd|std\w+)$", place):
                raise Unclear(f"where {path} leads depends on the process")
            entry = self.entry(place)
            if entry.kind == "link" and (follow or pending):
                if (links := links + 1) > MAX_LINKS:
                    raise Unclear(f"{path} is a loop of links")
                here, pending = "/", pending + join(here, entry.target).split("/")[::-1]
            else:
                here = place
        return here

    def names(self, folder: str) -> list[str]:
        if self.entry(folder).kind != "folder":
            return []
        try:
            names = set() if folder in self.changes else set(os.listdir(folder))  # noqa: PTH208
        except OSError as error:
            raise Unclear(f"{folder} cannot be listed: {error.strerror}") from None
        prefix = join(folder, "")
        own = {path[len(prefix) :]: entry for path, entry in self.changes.items() if path.startswith(prefix)}
        return sorted(name for name in names | own.keys() if "/" not in name and (name not in own or own[name].exists))

    def walk(self, top: str, scope: Search | None = None, most: int = MAX_ENTRIES) -> Iterator[tuple[str, Entry]]:
        """`top` and all below it that `scope` takes in, each folder before what it holds."""
        scope = scope or Search(top)
        # Only patterns that every program reads alike may narrow a search.
        names = scope.names if all(re.fullmatch(r"[\w*.-]+", name) for name in scope.names) else ()
        skips = [name for name in scope.skips if re.fullmatch(r"[\w*.-]+/?", name)]
        pending, seen = [top], {top}
        while pending:
            entry, name = self.entry(path := pending.pop()), basename(path)
            is_folder = entry.kind == "folder"
            if path != top and any(
                fnmatchcase(name, skip.rstrip("/")) and is_folder == skip.endswith("/") for skip in skips
            ):
                continue
            if entry.exists and (not names or any(fnmatchcase(name, wanted) for wanted in names)):
                yield path, entry
            inner = [join(path, name) for name in reversed(self.names(path))] if is_folder else []
            if entry.kind == "link" and scope.follows_links:
                inner = [self.resolve("/", path)]
            pending += [place for place in inner if place not in seen]
            seen.update(inner)
            if len(seen) > most:
                raise Unclear(f"{top} holds over {most:,} entries")

    def glob(self, folder: str, pattern: str) -> list[str]:
        """As bash does by default. In `pattern`, a backslash quotes the next character."""
        found = [""]
        for index, part in enumerate(pattern.split("/")):
            starts = [f"{path}/" if index else "" for path in found]
            if not is_pattern(part):
                found = [start + unescape(part) for start in starts]
                continue
            if not re.fullmatch(r"(?:\\.|\[!?(?:\d-\d|[\w.])+\]|\*(?!\*)|[^\\\[*])*", part, re.DOTALL):
                raise Unclear(f"what {unescape(pattern)} matches depends on the shell's settings")
            wanted = re.sub(r"\\(.)", lambda escape: f"[{escape[1]}]" if escape[1] in "*?[" else escape[1], part)
            found = [
                start + name
                for start in starts
                for name in self.names(self.resolve(folder, start))
                if fnmatchcase(name, wanted) and (name[0] != "." or wanted[0] == ".")
            ]
            if len(found) > MAX_ENTRIES:
                raise Unclear(f"{unescape(pattern)} matches over {MAX_ENTRIES:,} paths")
        return [path for path in found if self._is_there(folder, path)]

    def _is_there(self, folder: str, path: str) -> bool:
        entry = self.entry(self.resolve(folder, path, follow=False))
        return entry.kind == "folder" if path.endswith(("/", "/.")) else entry.exists


def is_pattern(escaped: str) -> bool:
    return bool(re.search(r"[*?]|\[.*\]", re.sub(r"(?s)\\.", "_", escaped), re.DOTALL))


def unescape(escaped: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", escaped)
