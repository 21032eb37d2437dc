"""For a plain model in a world of files: only what a command touches, in order of time, right before the command.

A small model cannot find one file among many, or one write in a long history. Here they are found by name. Nothing is
worked out: the model still has to apply the writes and the command.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice

from dreamenv.core.trajectory import Action
from dreamenv.core.world import World
from dreamenv.domains import Domain, Effect, shell
from dreamenv.domains.terminal import working_folder
from dreamenv.simulate.history import RECENT, History
from dreamenv.simulate.state import StateText, clip, file_heading, in_sections

MOST_FILES, MOST_FOLDERS, MOST_WRITES, MOST_SCREENS = 5, 12, 16, 4
SHORT_OUTPUT = 120

_WALKERS = {"du", "find", "tar", "tree", "zip"}
_LISTERS = {"ls", "du", "find", "tree"}
_SURVEYORS = {"alias", "dirs", "env", "fg", "git", "jobs", "kill", "make", "popd", "wait"}
"""Their output depends on earlier commands that they do not name."""
_BLIND = {"[", "cd", "chmod", "cp", "echo", "ln", "mkdir", "mv", "printf", "pushd", "pwd", "rm", "rmdir", "stat"}
_BLIND |= {"bzip2", "gzip", "install", "readlink", "realpath", "test", "touch", "truncate", "xz", *_WALKERS, *_LISTERS}
"""They print nothing of what a file holds."""
_FILTERS = {"awk", "base64", "bc", "bzcat", "cat", "cut", "echo", "expr", "factor", "fmt", "grep", "head", "hexdump"}
_FILTERS |= {"jq", "numfmt", "perl", "printf", "sed", "seq", "sort", "tail", "tr", "uniq", "wc", "xxd", "xzcat", "zcat"}
_FILTERS |= {"command", "comm", "diff", "expand", "fold", "join", "ls", "strings", "type", "yes", "zgrep"}
_ONE_OPERAND = re.compile(r"[\w./-]+(?: -\w+)*(?: [\w./-]+)?")
_REFUSAL = re.compile(r"(?m)^(?:\S+: )+(?:cannot |can't |.*(?:not found|No such file|Is a directory))")
_SED_LETTER = re.compile(r"(?<=[$/\d])[dgp]'")
_BY_LINE = re.compile(r"\b(?:head|tail)\b(?! -c)|\bNR\b|\bsed(?: -\w+)* '?\d|\b(?:cat|grep) -\w*[nb]|\bnl\b")
"""A small model cannot count lines, so for these it is shown their numbers."""
_OPERAND = re.compile(r"""[^\s'"|;&<>()=`$]+""")
_PHRASE = re.compile(r"""'[^'$]* [^'$]*'|"[^"$]* [^"$]*\"""")


class Focus:
    def __init__(self, world: World, domain: Domain, state: StateText) -> None:
        self._root, self._domain, self._state = world.root, domain, state

    def text(self, history: History, action: Action, room: int) -> str:
        command, here = self._command(action), self._folder(history, len(history.turns))
        programs = shell.programs(command or "")
        files, folders = self._touched(command or "", here)
        if programs & _LISTERS and not (files or folders):
            folders = [here]
        if "make" in programs:
            files += self._touched("Makefile", here)[0]
        surveys = bool(folders and programs - {"cd", "pushd"}) or bool(programs & _SURVEYORS) or command == "cd -"
        recent = self._recent(history, action)
        writes = self._writes(history, action, len(history.turns) - len(recent), surveys)
        if command and not programs <= _BLIND:
            files[:0] = self._sources(history, writes, _names(command), is_found=bool(files))
        if programs & _WALKERS or re.search(r" -[a-zA-Z]*[rR]", command or ""):
            folders = [inner for folder in folders for inner in self._state.below(folder)]
        if "grep" in programs:
            files += self._holding(command or "", folders)

        listed = [self._listing(folder, here, room // 6) for folder in islice(dict.fromkeys(folders), MOST_FOLDERS)]
        paths = list(dict.fromkeys(reversed(files)))[:MOST_FILES][::-1]
        share = 0 if programs <= _BLIND else min(room // 2, 2 * room // 3 // max(len(paths), 1))
        numbered = any(map(_BY_LINE.search, [command or "", *(self._said(history, index) for index in writes)]))
        sections = {
            "At the start:": [*listed, *(self._file(path, here, share, numbered) for path in paths)],
            "Since then:": [self._write(history, index, here) for index in writes],
            "Just now:": [history.turns[index].observation.text for index in recent],
        }
        return in_sections(sections, room)

    def _command(self, action: Action) -> str | None:
        """None for a file tool, whose last known result is among the notes."""
        command = action.arguments.get("command") if action.name else self._domain.label(action)
        return command if isinstance(command, str) else None

    def _said(self, history: History, index: int) -> str:
        action = history.turns[index].action
        return self._command(action) or self._domain.brief(action)

    def _folder(self, history: History, index: int) -> str:
        return working_folder(history.screen(index), self._root) or self._root

    def _touched(self, command: str, here: str) -> tuple[list[str], list[str]]:
        """The files and folders of the start that the command's words name."""
        files: list[str] = []
        folders: list[str] = []
        for word in [*_OPERAND.findall(command), *(phrase[1:-1] for phrase in _PHRASE.findall(command))][:200]:
            path = posixpath.normpath(posixpath.join(here, word))
            parent, pattern = posixpath.split(path)
            if path in self._state.folders and not command.startswith("jq"):
                folders.append(path)
                here = path if re.search(rf"\bcd {re.escape(word)}", command) else here
            elif path in self._state.files:
                files.append(path)
            elif "*" in pattern and parent in self._state.folders and f"'{word}'" not in command:
                folders.append(parent)
                names = (name for name in self._state.folders[parent] if fnmatchcase(name, pattern))
                files += [path for name in names if (path := posixpath.join(parent, name)) in self._state.files]
        return files, folders

    def _holding(self, command: str, folders: Iterable[str]) -> Iterator[str]:
        """The files in these folders that hold one of the command's words."""
        words = _names(command) - shell.programs(command)
        paths = (posixpath.join(folder, name) for folder in folders for name in self._state.folders.get(folder, ()))
        return islice((p for p in paths if any(word in self._state.files.get(p, "") for word in words)), MOST_FILES)

    def _recent(self, history: History, action: Action) -> range:
        """The last step if the action looks back at it, and all the steps of a program that is still running."""
        count = first = len(history.turns)
        while self._domain.has_screen and first > max(count - MOST_SCREENS, 0):
            if working_folder(history.screen(first), self._root):
                break
            first -= 1
        return range(max(min(first, count - self._domain.recalls(action)), 0), count)

    def _writes(self, history: History, action: Action, before: int, surveys: bool) -> list[int]:
        """The turns that may have changed what the action names, or what those turns name in turn."""
        asked = self._command(action) or self._domain.brief(action)
        names, outside, found = _names(asked.replace("/", " ")), self._outside(asked), list[int]()
        for index in reversed(range(max(before - RECENT, 0), before)):
            said = self._said(history, index)
            programs = shell.programs(said)
            named = _names(_PHRASE.sub("", said)) - programs - _FILTERS - _BLIND
            if self._only_printed(history, index):
                # What the start does not hold was made up when it was first read, and has to stay the same.
                bears = bool(outside and outside & self._outside(said))
            elif programs == {"cd"} and ">" not in said:
                bears = asked == "cd -"
            else:
                bears = surveys or bool(named & names)
            if bears:
                found.append(index)
                names |= named
            if len(found) == MOST_WRITES:
                break
        return found[::-1]

    def _only_printed(self, history: History, index: int) -> bool:
        """Looser than the rules for a known answer, since a slip here only costs the model a hint."""
        turn, said, tools = history.turns[index], self._said(history, index), history.now.position.rules.tools
        effect = self._domain.effect(turn.action, tools, history.screen(index), turn.observation.text)
        programs = shell.programs(re.sub(r"^find .* (?:-exec|xargs) ", "", said))
        filters = bool(programs) and programs <= _FILTERS and not re.search(r">|^\w+=| -\w*[io]", said)
        refused = _ONE_OPERAND.fullmatch(said) and _REFUSAL.search(turn.observation.text)
        return effect in (Effect.READ, Effect.VOLATILE) or filters or bool(refused)

    def _sources(self, history: History, writes: list[int], names: set[str], is_found: bool) -> list[str]:
        """The files that the named ones were made from."""
        sources: list[str] = []
        for index in reversed(writes):
            said = self._said(history, index)
            files, _ = self._touched(said, self._folder(history, index))
            if _names(said.split()[-1] if said.split() else "") & names:
                sources, names = files + sources, names | _names(_PHRASE.sub("", said)) - shell.programs(said)
            elif not is_found:
                sources += [path for path in files if posixpath.basename(path) in names]
        return sources

    def _outside(self, command: str) -> set[str]:
        return {word for word in _OPERAND.findall(command) if re.match(r"[/~]/?\w", word) and self._root not in word}

    def _listing(self, folder: str, here: str, room: int) -> str:
        name = posixpath.relpath(folder, here)
        entries = "  ".join(self._state.folders.get(folder, ()))
        return f"{name if name[0] == '.' else f'./{name}'}:\n{clip(entries, room)}"

    def _file(self, path: str, here: str, room: int, numbered: bool) -> str:
        text = self._state.files[path]
        heading = file_heading(posixpath.relpath(path, here), text)
        if numbered and text:
            text = "\n".join(f"{n}\t{line}" for n, line in enumerate(text.removesuffix("\n").split("\n"), 1))
        return f"{heading}\n{clip(text, room).removesuffix(chr(10))}\n---" if room and text else heading

    def _write(self, history: History, index: int, here: str) -> str:
        said, output, folder = (
            self._said(history, index),
            history.turns[index].observation.text,
            self._folder(history, index),
        )
        if self._domain.has_screen:
            output = "\n".join(output.split("\n")[said.count("\n") + 1 : -1])
        outside = self._outside(said)
        place = "" if folder == here else f"{posixpath.relpath(folder, here)} "
        return f"{place}$ {said}\n{output if outside or len(output) <= SHORT_OUTPUT else '...'}".rstrip("\n")


def _names(text: str) -> set[str]:
    """Words that may name a file or a variable; of a path, its last part. `a.txt.gz` names `a.txt` too."""
    words = {
        word
        for word in re.findall(r"[\w.+-]+(?![\w.+-]|/[\w.])", _SED_LETTER.sub("", text))
        if word[0] != "-" and re.search(r"[^\W\d]", word)
    }
    return words | {word.rpartition(".")[0] for word in words if word.count(".") > 1}
