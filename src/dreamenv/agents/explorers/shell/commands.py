"""Choosing shell commands that fit a workspace, and noticing what they changed."""

import posixpath
import re
import shlex
from collections.abc import Awaitable, Callable, Collection, Mapping
from functools import cache
from pathlib import Path

from dreamenv.agents.explorers.shell.blanks import Blanks, Unfit
from dreamenv.agents.explorers.shell.words import Words
from dreamenv.core.files import read_text
from dreamenv.record.sandbox import Entry, installed

Look = Callable[[], Awaitable[Mapping[str, Entry]]]
"""Gives the workspace as it is now, without taking a step: `Sandbox.snapshot`."""

READ_BACK = 0.7
"""How often a change is looked at straight away."""

_ATTEMPTS = 50
_OPTIONAL = "bc bzip2 column file gcc git hexdump jq less make node perl sqlite3 strings tree unzip vi xxd xz zip"


@cache
def groups() -> dict[str, tuple[int, list[str]]]:
    """Each group's weight and templates."""
    found: dict[str, tuple[int, list[str]]] = {}
    for line in read_text(Path(__file__).with_suffix(".txt")).splitlines():
        if heading := re.fullmatch(r"\[([a-z ]+?)(?: (\d+))?\]", line):
            templates: list[str] = []
            found[heading[1]] = int(heading[2] or 0), templates
        elif line and not line.startswith("#"):
            templates.append(line)
    return found


@cache
def _absent() -> frozenset[str]:
    return frozenset(program for program in _OPTIONAL.split() if not installed(program))


class Commands:
    def __init__(self, words: Words, look: Look, root: str) -> None:
        self._words, self._look, self._root = words, look, root
        self.entries: Mapping[str, Entry] = {}
        self.folder = ""
        self._changed: list[str] = []

    async def refresh(self) -> list[str]:
        """Look again, and return the paths that differ."""
        before, self.entries = self.entries, await self._look()
        paths = sorted({*before, *self.entries} - {".git"}) if before else []
        changed = [path for path in paths if before.get(path) != self.entries.get(path) and path.isprintable()]
        self._changed += changed
        return changed

    def blanks(self) -> Blanks:
        return Blanks(self._words, self.entries, self._root, self.folder, self._changed)

    def choose(self, names: Collection[str]) -> list[str]:
        """A command from one of these groups, and the steps that follow it."""
        weights = [groups()[name][0] for name in names]
        return self._first_fit(lambda: self._words.choices(list(names), weights)[0], self.blanks)

    def read_back(self, path: str) -> list[str]:
        def blanks() -> Blanks:
            made = self.blanks()
            made.paths["it"] = path
            made.values["«parent»"] = shlex.quote(made.spelt(posixpath.dirname(path)))
            return made

        kind = self.entries[path].kind if path in self.entries else "gone"
        return self._first_fit(lambda: f"after {kind if f'after {kind}' in groups() else 'other'}", blanks)

    def _first_fit(self, group: Callable[[], str], blanks: Callable[[], Blanks]) -> list[str]:
        for attempt in range(_ATTEMPTS):
            if attempt % 5 == 0:  # several tries in a group, or those with choosy blanks would lose their share
                templates = groups()[group()][1]
            template = re.sub("‹(.*?)›", self._either, self._words.choice(templates))  # noqa: RUF001
            if _absent().isdisjoint(re.findall(r"(?<![«\w])\w+", template.replace("«git»", "git"))):
                made = blanks()
                try:
                    made.fill(template)
                except Unfit:
                    continue
                return [made.fill(step).replace("↵", "\n") for step in template.split(" ==> ")]
        return ["ls"]

    def _either(self, choice: re.Match[str]) -> str:
        return self._words.choice(choice[1].split("¦"))
