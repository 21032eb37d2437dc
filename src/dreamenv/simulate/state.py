"""A world's initial state as text for the model: whole, as an outline, or the parts that bear on an action."""

import json
import posixpath
from collections.abc import Iterator
from functools import cached_property

from pydantic import JsonValue

from dreamenv.core.world import World
from dreamenv.simulate.ranking import Ranking

PART = 1_500
"""Characters in one part of a state that has been split."""
LEFT_OUT = "\n[... left out ...]\n"
SHOWN_OMISSIONS = {"binary": "binary", "link": "symbolic link"}


class StateText:
    def __init__(self, world: World, first_screen: str) -> None:
        self._world = world
        on_screen = isinstance(world.state, str) and world.state.rstrip("\n") == first_screen
        self._state = None if on_screen else world.state
        self._files = {path: text for path, text in (world.files or {}).items() if not path.endswith("/")}

    @cached_property
    def whole(self) -> str:
        files = [f"{file_heading(path, text)}\n{text.removesuffix(chr(10))}" for path, text in self._files.items()]
        return "\n\n".join(filter(None, [_text(self._state), self._listing(), *files]))

    def outline(self, room: int) -> str:
        """The same for every action, so that the start of the prompt stays cached."""
        listing = self._listing()
        state = clip(_text(self._state), room // 2 if listing else room)
        return "\n\n".join(filter(None, [state, clip(listing, room - len(state))]))

    def bearing_on(self, query: str) -> list[tuple[str, str]]:
        """Named parts, best first: those that the query names, then those that share its rarer words."""
        parts, names, contents = self._parts
        named = [
            index for index in names.best(query, 30) if posixpath.basename(parts[index][0]).split(" (")[0] in query
        ]
        return [parts[index] for index in dict.fromkeys([*sorted(named), *contents.best(query, 30)])]

    @cached_property
    def _parts(self) -> tuple[list[tuple[str, str]], Ranking, Ranking]:
        parts = list(_split("state", self._state))
        for path, text in self._files.items():
            parts += _split(f"{path} ({_measures(text)})", text)
        for folder, names in self.folders.items():
            parts += _split(f"{folder} (folder)", "\n".join(names))
        return parts, Ranking(name for name, _ in parts), Ranking(f"{name} {text}" for name, text in parts)

    @cached_property
    def files(self) -> dict[str, str]:
        """By absolute path."""
        return {self._path(path): text for path, text in self._files.items()}

    def below(self, folder: str) -> list[str]:
        """The folder and those within it, shallowest first."""
        return [inner for inner in self.folders if f"{inner}/".startswith(f"{folder.rstrip('/')}/")]

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """What each holds, by absolute path."""
        entries: dict[str, set[str]] = {}
        for path in (*(self._world.files or ()), *self._world.left_out):
            reason = self._world.left_out.get(path)
            note = f" ({SHOWN_OMISSIONS.get(reason, 'contents not shown')})" if reason else ""
            *folders, name = path.removesuffix("/").split("/")
            names = [*(f"{folder}/" for folder in folders), name + "/" * path.endswith("/") + note]
            for depth, entry in enumerate(names):
                entries.setdefault(self._path("/".join(folders[:depth])), set()).add(entry)
            if path.endswith("/") and not reason:
                entries.setdefault(self._path(path), set())
        return {folder: sorted(entries[folder]) for folder in sorted(entries, key=lambda f: (f.count("/"), f))}

    def _listing(self) -> str:
        if self._world.files is None:
            return ""
        lines = [f"{folder}: {', '.join(names) or 'nothing'}" for folder, names in self.folders.items()]
        return "\n".join(["Folders and what they hold:", *(lines or [f"{self._world.root}: nothing"])])

    def _path(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._world.root, path))


def clip(text: str, room: int) -> str:
    """At most `room` characters: the beginning and the end, with a mark between."""
    if len(text) <= room:
        return text
    keep = max(room - len(LEFT_OUT), 0)
    return text[: keep - keep // 4] + LEFT_OUT + text[len(text) - keep // 4 :] if keep else ""


def in_sections(sections: dict[str, list[str]], room: int) -> str:
    return clip("\n\n".join("\n".join([title, *lines]) for title, lines in sections.items() if lines), room)


def file_heading(path: str, text: str) -> str:
    return f"--- {path} ({_measures(text)}) ---"


def _measures(text: str) -> str:
    """No model can count, and a shell shows these often."""
    return f"{text.count(chr(10))} lines, {len(text.split())} words, {len(text.encode(errors='replace'))} bytes"


def _text(value: JsonValue) -> str:
    if value is None:
        return ""
    return value.rstrip("\n") if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def _split(name: str, value: JsonValue) -> Iterator[tuple[str, str]]:
    text = _text(value)
    if len(text) <= PART:
        if value is not None:
            yield name, text
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _split(f"{name}/{key}", inner)
    else:
        start, line = 0, 1
        while start < len(text):
            end = text.rfind("\n", start, start + PART) + 1 if start + PART < len(text) else 0
            end = end or start + PART
            yield f"{name} (from line {line})", text[start:end].removesuffix("\n")
            start, line = end, line + text.count("\n", start, end)
