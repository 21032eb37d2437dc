"""SWE's file tools, answered exactly from the world's files for as long as those are certain."""

from collections import ChainMap
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Self

import regex

from dreamenv.core.ignores import unignored
from dreamenv.core.trajectory import Action, Observation, Turn
from dreamenv.core.world import World
from dreamenv.domains.file_tools import TOOL_FOLDERS, FileTools, Refused, Unanswerable, folders_of

LAYER = 128


@dataclass(frozen=True)
class Files(FileTools):
    world: World
    base: Mapping[str, str]
    folders: frozenset[str]
    written: ChainMap[str, str] = field(default_factory=ChainMap)
    certain: frozenset[str] | None = None
    """The only paths still known, once something other than a file tool has written. Until then, None."""
    is_grep: bool = False

    @classmethod
    def of(cls, world: World) -> Self:
        files = world.files or {}
        folders = {folder for path in (*files, *world.left_out) for folder in folders_of(path)}
        return cls(
            world, {path: text for path, text in files.items() if not path.endswith("/")}, frozenset({"", *folders})
        )

    def answer(self, action: Action) -> Observation | None:
        files = replace(self, is_grep=True) if action.name == "grep_search" else self
        try:
            return Observation(text=files.result(action), source="known", origin="derived")
        except Refused as refusal:
            return Observation(text=f"Error: {refusal}", is_error=True, source="known", origin="derived")
        except Unanswerable:
            return None

    def last_known(self, action: Action) -> Observation | None:
        """What the answer would be if nothing had changed behind the file tools' back."""
        return replace(self, certain=None, world=self.world.model_copy(update={"left_out": {}})).answer(action)

    def after_write(self, turn: Turn) -> Self:
        name, arguments, derived = turn.action.name, turn.action.arguments, turn.observation.origin == "derived"
        files = self if derived else self.doubted()
        if name not in ("write_file", "edit") or not turn.observation.text.startswith(("Wrote ", "Edited ")):
            return files
        try:
            if name == "edit":
                path, text = replace(self, certain=None).edited(**arguments)
            else:
                path, text = self._relative(arguments["file_path"]), arguments["content"]
        except (Unanswerable, Refused):
            return files
        # An edit to a doubtful file improves the last known text without making it certain.
        certain = files.certain if files.certain is None or name == "edit" else frozenset({path})
        if path in self.folders or any(folder in self._texts for folder in folders_of(path)):
            return files.doubted()  # a command has swapped a file and a folder
        folders = self.folders if folders_of(path) <= self.folders else self.folders | folders_of(path)
        # Every step's files are kept for undo, so recent writes are shared in layers rather than copied.
        recent, *older = self.written.maps
        layers = [{**recent, path: text}, *older] if len(recent) < LAYER else [{path: text}, dict(self.written)]
        return replace(files, written=ChainMap(*layers), folders=folders, certain=certain)

    def doubted(self) -> Self:
        return replace(self, certain=frozenset())

    @property
    def _root(self) -> str:
        return self.world.root

    @property
    def _others(self) -> Collection[str]:
        return self.world.left_out

    @property
    def _texts(self) -> Mapping[str, str]:
        return ChainMap(self.written, self.base)  # type: ignore[arg-type]

    def _relative(self, given: str) -> str:
        full = PurePosixPath(self.world.root, given)
        # `..` may pass through a link or a missing folder, and `~` is for the tool to expand or not.
        if ".." in full.parts or given.startswith("~") or "\0" in given or not full.is_relative_to(self.world.root):
            raise Unanswerable
        return "/".join(full.relative_to(self.world.root).parts)

    def _known(self, given: str) -> str:
        """The relative path, if what is there (or that nothing is) is certain."""
        path, left_out = self._relative(given), self.world.left_out
        if self.certain is not None and path not in self.certain:
            raise Unanswerable
        hidden = any(f"{folder}/" in left_out or folder in left_out for folder in folders_of(f"{path}/"))
        if path not in self.written and (hidden or (given.endswith("/") and path not in self.folders)):
            raise Unanswerable
        return path

    def _check_glob(self, pattern: str, prefix: str) -> None:
        parts = set(regex.split(r"[/{},]", pattern))
        for path, reason in self.world.left_out.items():
            may_hold_files = path.startswith(prefix) and (path.endswith("/") or reason == "link")
            if may_hold_files and (reason not in ("ignored", "link") or PurePosixPath(path).name in parts):
                raise Unanswerable
        if pattern.startswith(("/", "~")) or ".." in parts:
            raise Unanswerable

    def _matching(self, pattern: str, prefix: str) -> list[str]:
        paths, texts = super()._matching(pattern, prefix), self._texts
        changed = [path for path in self.written if PurePosixPath(path).name == ".gitignore"]
        lines_gone = any(not texts[path].startswith(self.base.get(path, "")) or "!" in texts[path] for path in changed)
        if lines_gone and "ignored" in self.world.left_out.values():  # what they hid is not held
            raise Unanswerable
        return unignored(paths, prefix, pattern, TOOL_FOLDERS, lambda path: texts.get(path, ""), self.is_grep)

    def _searched(self, path: str) -> str:
        if path not in self._texts and self.world.left_out[path] not in ("ignored", "binary", "link"):
            raise Unanswerable
        return super()._searched(path)
