"""The SWE explorer: it reads, searches, edits, runs code and tests, fixes bugs, and slips now and then."""

import posixpath
import re
from collections.abc import Callable, Sequence

from pydantic import JsonValue

from dreamenv.agents.explorers.shell import code, documents
from dreamenv.agents.explorers.shell.blanks import Blanks, Unfit
from dreamenv.agents.explorers.shell.commands import READ_BACK, Commands, Look, groups
from dreamenv.agents.explorers.shell.words import Words
from dreamenv.core.trajectory import Turn
from dreamenv.domains.tools import SHELL_TOOL

Calls = list[JsonValue]

_NEED_A_TERMINAL = ("move", "variable", "interactive")


def _call(name: str, /, **arguments: JsonValue) -> JsonValue:
    return {"name": name, "arguments": arguments}


class SweExplorer:
    def __init__(self, seed: int, look: Look, root: str = "/workspace", bugs: Sequence[code.Bug] = ()) -> None:
        self._words, self._root, self._bugs = Words(f"swe {seed}"), root, list(bugs)
        self._commands = Commands(self._words, look, root)
        self._absolute = self._words.choice((0.05, 0.5, 0.95))  # agents differ in how they write paths
        self._planned: Calls = []

    async def act(self, screen: str, turns: Sequence[Turn]) -> JsonValue:
        if not self._planned:
            changed = await self._commands.refresh()
            if changed and self._words.chance(READ_BACK):
                self._planned = self._read_back(self._words.choice(changed))
        moves: dict[Callable[[Blanks], Calls], int] = {
            **{self._read: 14, self._list: 7, self._glob: 7, self._grep: 10, self._write: 7, self._edit: 11},
            **{self._shell: 22, self._run: 10, self._fix: 8, self._slip: 8, self._background: 1},
        }
        while not self._planned:
            try:
                self._planned = self._words.choices(list(moves), list(moves.values()))[0](self._commands.blanks())
            except Unfit:
                continue
        return self._planned.pop(0)

    def _spelt(self, path: str | None) -> str:
        return posixpath.join(self._root, path or "").rstrip("/") if self._words.chance(self._absolute) else path or "."

    def _where(self, blanks: Blanks, share: float) -> dict[str, JsonValue]:
        """A `path` argument, or none."""
        if self._words.chance(share):
            return {"path": self._spelt(blanks.path("dir"))}
        return {"path": self._spelt("")} if self._words.chance(0.3) else {}

    def _read_back(self, path: str) -> Calls:
        entry = self._commands.entries.get(path)
        if self._words.chance(0.25):
            return [_call(SHELL_TOOL, command=step) for step in self._commands.read_back(path)]
        if entry and entry.kind == "text":
            return [_call("read_file", file_path=self._spelt(path))]
        return [_call("list_directory", path=self._spelt(posixpath.dirname(path)))]

    def _read(self, blanks: Blanks) -> Calls:
        path, offset, limit = (
            self._spelt(blanks.path("file")),
            int(blanks.value("line")) - 1,
            self._words.randint(1, 12),
        )
        parts: list[dict[str, JsonValue]] = [{"limit": limit}, {"offset": offset}, {"offset": offset, "limit": limit}]
        is_whole = self._words.chance(0.65) and len(blanks.text) < 8000
        return [_call("read_file", file_path=path, **({} if is_whole else self._words.choice(parts)))]

    def _list(self, blanks: Blanks) -> Calls:
        return [_call("list_directory", **self._where(blanks, 0.6))]

    def _glob(self, blanks: Blanks) -> Calls:
        forms = ("**/*.«ext»", "**/*.«ext»", "*.«ext»", "**/*", "*", "**/*.{«ext»,«ext2»}", "**/test_*.py", "*/*")
        pattern = blanks.fill(self._words.choice((*forms, f"**/{posixpath.basename(str(blanks.path('file')))[:3]}*")))
        return [_call("glob", pattern=pattern, **self._where(blanks, 0.2))]

    def _grep(self, blanks: Blanks) -> Calls:
        path = str(blanks.path("file"))
        forms = (
            "«word» «word» «word» «word»|«word2» \\b«word»\\b (?i)«word» ^«word» «function» «figure» «noun» TODO|FIXME"
        )
        pattern = blanks.fill(self._words.choice([*forms.split(), r"def \w+", r"^import|^from", r"«word».*\d+"]))
        scopes: list[dict[str, JsonValue]] = [{}, {}, {"glob": f"*{posixpath.splitext(path)[1]}"}]
        scopes += [{"path": self._spelt(path)}, {"path": self._spelt(posixpath.dirname(path))}]
        return [_call("grep_search", pattern=pattern, **self._words.choice(scopes))]

    def _write(self, blanks: Blanks) -> Calls:
        words = self._words
        name, text = code.program(words, words.one("py|py|sh|")) if words.chance(0.5) else documents.document(words)
        path = posixpath.join(str(blanks.path(words.one("dir|newdir"))) if words.chance(0.4) else "", name)
        if words.chance(0.15):
            path, text = str(blanks.path("txt")), documents.plain(words)[1]
        return [_call("write_file", file_path=self._spelt(path), content=text), *self._execute(blanks, path)]

    def _edit(self, blanks: Blanks) -> Calls:
        words = self._words
        path = str(blanks.path(words.one("file|code|py")))
        line = blanks.pick([line for line in blanks.text.splitlines() if line.strip() and blanks.text.count(line) == 1])
        indent, word = line[: len(line) - len(line.lstrip())], blanks.value("word")
        comment = "// " if path.endswith((".js", ".ts", ".c", ".go", ".rs", ".java")) else "# "
        changes = [
            (line.strip(), re.sub(r"\d+", words["number"], line.strip(), count=1)),
            (line.strip(), re.sub(r"[a-z]{3,}(?=[^a-z]*$)", words["noun"], line.strip())),
            (line, f"{indent}{comment}{words['Phrase']}\n{line}"),
            (f"{line}\n", ""),
            (word, words["noun"]),
        ]
        old, new = words.choice([change for change in changes if change[0] != change[1]])
        everywhere = {"replace_all": True} if old == word and words.chance(0.8) else {}
        edit = _call("edit", file_path=self._spelt(path), old_string=old, new_string=new, **everywhere)
        return [edit, *self._execute(blanks, path)]

    def _execute(self, blanks: Blanks, path: str) -> Calls:
        """Often, a run of the file that was just written."""
        runner = {".py": "python3", ".sh": "bash"}.get(posixpath.splitext(path)[1])
        blanks.paths["it"] = path
        return [_call(SHELL_TOOL, command=blanks.fill(f"{runner} «it»"))] if runner and self._words.chance(0.6) else []

    def _shell(self, blanks: Blanks) -> Calls:
        steps = self._commands.choose([name for name in groups() if name not in _NEED_A_TERMINAL])
        start = f"cd {self._root} && " if self._words.chance(0.1) else ""
        return [_call(SHELL_TOOL, command=start + step) for step in steps]

    def _run(self, blanks: Blanks) -> Calls:
        return [_call(SHELL_TOOL, command=step) for step in self._commands.choose(["run"])]

    def _background(self, blanks: Blanks) -> Calls:
        # Outside the workspace, so that no later choice depends on when it finishes.
        return [_call(SHELL_TOOL, command=blanks.fill("sleep «digit» && touch /tmp/«noun».done"), is_background=True)]

    def _fix(self, blanks: Blanks) -> Calls:
        entries = self._commands.entries
        bug = blanks.pick([bug for bug in self._bugs if bug.path in entries and bug.wrong in entries[bug.path].content])
        self._bugs.remove(bug)
        test = _call(SHELL_TOOL, command="python3 -m unittest" + self._words.one(f"|| -v| -q| -k {bug.function}"))
        study = [test, _call("grep_search", pattern=bug.function), _call("read_file", file_path=self._spelt(bug.path))]
        edit = _call("edit", file_path=self._spelt(bug.path), old_string=bug.wrong, new_string=bug.right)
        return [*(step for step in study if self._words.chance(0.75)), edit, test]

    def _slip(self, blanks: Blanks) -> Calls:
        file, word, line = self._spelt(blanks.path("file")), blanks.value("word"), self._words["phrase"]
        missing = self._spelt(blanks.path("missing"))
        slips: list[Callable[[], JsonValue]] = [
            lambda: _call("read_file", file_path=missing),
            lambda: _call("read_file", file_path=missing),
            lambda: _call("read_file", file_path=self._spelt(blanks.path("dir"))),
            lambda: _call("read_file", file_path=file, offset=blanks.text.count("\n") + self._words.randint(1, 50)),
            lambda: _call("read_file", path=file),
            lambda: _call("edit", file_path=file, old_string=blanks.misspelt(word), new_string=word),
            lambda: _call("edit", file_path=file, old_string=line, new_string=word),
            lambda: _call("edit", file_path=missing, old_string=word, new_string=line),
            lambda: _call("write_file", file_path=f"{file}/{word}.txt", content=line),
            lambda: _call("write_file", file_path=self._spelt(blanks.path("dir")), content=line),
            lambda: _call("list_directory", path=self._words.choice((file, self._spelt(blanks.path("newdir"))))),
            lambda: _call("grep_search", pattern=word + self._words.choice("([")),
            lambda: _call("glob", pattern="*", path=self._spelt(blanks.path("newdir"))),
        ]
        return [self._words.choice(slips)()]
