"""A coding agent's real tools, on a copy of a repository in a sandbox."""

import posixpath
import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from pydantic import JsonValue

from dreamenv.core.ignores import unignored
from dreamenv.core.trajectory import Action, Observation
from dreamenv.domains import find_domain
from dreamenv.domains.contract import refusal
from dreamenv.domains.file_tools import TOOL_FOLDERS, FileTools, Refused, Unanswerable
from dreamenv.domains.tools import SHELL_TOOL
from dreamenv.record.sandbox import ANY_DEPTH, Entry, Refusal, Sandbox

MAX_RESULT_CHARACTERS = 2**20

_DEPTHS = {"list_directory": 1, "glob": ANY_DEPTH, "grep_search": ANY_DEPTH}
_READS_TEXT = ("read_file", "edit", "grep_search")
_NO_TEXT = {"binary": "is not a text file", "large": "is over 1 MiB; use the shell", "unread": "cannot be read"}


class RealSwe:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self._domain = sandbox, find_domain("swe")
        self._tools = {tool.name: tool for tool in self._domain.tools}

    async def reset(self) -> str:
        await self._sandbox.start()
        return ""

    async def step(self, action: Action | JsonValue) -> Observation:
        action = self._domain.action(action)
        if refused := refusal(action, self._tools, complete=True):
            return Observation(text=refused.text, is_error=True)
        try:
            return await (self._run(action) if action.name == SHELL_TOOL else self._use_files(action))
        except (Refused, Refusal, Unanswerable) as error:
            return Observation(text=f"Error: {error}", is_error=True)

    async def close(self) -> None:
        await self._sandbox.close()

    async def _run(self, action: Action) -> Observation:
        background = action.arguments.get("is_background", False)
        result = await self._sandbox.run(action.arguments["command"], background)
        lines = ["Started in the background" if background else result.output.removesuffix("\n")]
        if result.bytes_left_out:
            lines.append(f"[{result.bytes_left_out} more bytes left out]")
        if result.code is None:
            lines.append(f"Error: killed after {self._sandbox.limits.seconds} seconds")
        elif result.code:
            lines.append(f"Exit code {result.code}")
        return Observation(text="\n".join(filter(None, lines)), is_error=result.code != 0)

    async def _use_files(self, action: Action) -> Observation:
        name, arguments = action.name, action.arguments
        given = posixpath.join(self._sandbox.world.root, arguments.get("file_path", arguments.get("path", "")))
        named = re.split(r"[/{},]", arguments.get("pattern" if name == "glob" else "glob", ""))
        skip = set(TOOL_FOLDERS) - set(named)
        path, entries = await self._sandbox.scan(given, _DEPTHS.get(name, 0), name in _READS_TEXT, skip)
        if name in _READS_TEXT and path in entries and entries[path].kind in _NO_TEXT:
            raise Refused(f"{path} {_NO_TEXT[entries[path].kind]}")
        ignores = await self._ignore_files(path, entries) if name in ("glob", "grep_search") else {}
        files = _Scanned(path, entries, ignores, is_grep=name == "grep_search")
        text = files.result(action)
        if name in ("write_file", "edit"):
            content = files.edited(**arguments)[1] if name == "edit" else arguments["content"]
            await self._sandbox.ask("write", path=path, text=content)
        if len(text) > MAX_RESULT_CHARACTERS:
            text = f"{text[:MAX_RESULT_CHARACTERS]}\n[{len(text) - MAX_RESULT_CHARACTERS} more characters left out]"
        return Observation(text=text)

    async def _ignore_files(self, path: str, entries: Mapping[str, Entry]) -> dict[str, str]:
        """The text of each .gitignore above, at and below `path`."""
        above = (posixpath.join(folder, ".gitignore") for folder in entries if path.startswith(f"{folder}/"))
        texts = {}
        for file in {*above, *(name for name in entries if name.endswith("/.gitignore"))}:
            with suppress(Refusal):
                _, found = await self._sandbox.scan(file, 0)
                texts[file[1:]] = found[file].content if file in found and found[file].kind == "text" else ""
        return texts


class _Scanned(FileTools):
    """The part of the sandbox that one call is about."""

    def __init__(self, path: str, entries: Mapping[str, Entry], ignores: Mapping[str, str], is_grep: bool) -> None:
        self._path, self._ignores, self._is_grep = path[1:], ignores, is_grep
        self.folders = frozenset(name[1:] for name, entry in entries.items() if entry.kind == "folder")
        self._files = {
            name[1:]: entry.content if entry.kind == "text" else ""
            for name, entry in entries.items()
            if entry.kind != "folder"
        }

    @property
    def _root(self) -> str:
        return "/"

    @property
    def _texts(self) -> Mapping[str, str]:
        return self._files

    @property
    def _others(self) -> Collection[str]:
        return ()

    def _known(self, given: str) -> str:
        return self._path

    def _matching(self, pattern: str, prefix: str) -> list[str]:
        paths = super()._matching(pattern, prefix)
        return unignored(paths, prefix, pattern, TOOL_FOLDERS, lambda path: self._ignores.get(path, ""), self._is_grep)

    def _check_glob(self, pattern: str, prefix: str) -> None:
        if pattern.startswith("/") or ".." in pattern.split("/"):
            raise Refused(f"the pattern leads out of {self._absolute(self._path)}; set path instead")
