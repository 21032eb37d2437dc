"""From a word to the arguments that bash makes of it: braces, the tilde, variables and patterns."""

import re
from collections.abc import Callable

from dreamenv.agents.preflight.disk import is_pattern, unescape
from dreamenv.agents.preflight.machine import Machine
from dreamenv.agents.preflight.syntax import Part, Script, Word
from dreamenv.core.programs.use import SOME_TEXT, Unclear

SOME_WORDS = SOME_TEXT * 2
"""Unknown text outside quotes, which may be split into any number of arguments."""
MAX_WORDS = 1000

# Variables that are the shell's own, in bash or zsh. Setting one changes what later commands mean, or runs code.
_SPECIAL = re.compile(
    r"(?:BASH|COMP|HIST|LD_|GIT_|OPT|PS\d|PROMPT|MAIL|FUNC|READLINE|EPOCH).*|\w*PATH|\w*IGNORE|IFS|ENV|HOME|(?:OLD)?PWD"
    r"|S?RANDOM|SECONDS|LINENO|SHELL\w*|POSIXLY_CORRECT|E?UID|PPID|GROUPS|DIRSTACK|PIPESTATUS|TMOUT|TMPDIR|_|\d.*"
    r"|REPLY|(?:cd|f|man)?path"
)
_HARMLESS_SETTING = re.compile(
    r"(?:LANG|LC_ALL|LC_COLLATE)=(?:C|POSIX|\w+\.(?i:utf-?8))|(?:TZ|NO_COLOR|COLUMNS|TERM)=\w[\w/+-]*|(?:GIT_)?PAGER=(?:cat)?"
)


def is_harmless_setting(name: str, value: str) -> bool:
    """Whether a variable may be passed to a program."""
    return bool(_HARMLESS_SETTING.fullmatch(f"{name}={value}"))


def assign(machine: Machine, name: str, value: str) -> None:
    # One that is exported already would reach every later program.
    if (_SPECIAL.fullmatch(name) or name in machine.rules.environment) and not is_harmless_setting(name, value):
        raise Unclear(f"setting {name} may change what later commands do")
    machine.variables[name] = value


class Expander:
    def __init__(self, machine: Machine, substitute: Callable[[Script], None]) -> None:
        self._machine, self._substitute = machine, substitute

    def arguments(self, word: Word) -> list[str]:
        escaped = self._joined(word)
        found = []
        for choice in self._braces(word, escaped):
            pattern = self._tilde(choice)
            if not is_pattern(pattern):
                found.append(unescape(pattern))
                continue
            try:
                matches = self._machine.disk.glob(self._machine.here, pattern)
            except Unclear:
                matches = [SOME_WORDS]
            is_unsure = self._machine.is_lost or any(match.startswith("-") for match in matches)
            found += [SOME_WORDS] if is_unsure else matches or [unescape(pattern)]
        return found

    def value(self, word: Word) -> str:
        """Of an assignment, where nothing is split or matched."""
        parts = [part if part.kind == "text" else part._replace(quoted=True) for part in word]
        return unescape(self._tilde(self._joined(parts)))

    def _joined(self, word: Word) -> str:
        escaped = "".join(map(self._escaped, word))
        if escaped.startswith("~") and not (word[0].text.startswith("~/") or [part.text for part in word] == ["~"]):
            raise Unclear("only a plain ~ at the start of a path is analysed")
        return escaped

    def _escaped(self, part: Part) -> str:
        """With a backslash before each character that is to stand for itself."""
        if part.kind == "text" and not part.quoted:
            return re.sub(r"\\.", lambda escape: escape[0].replace("\\/", "/"), part.text)
        text = part.text if part.kind == "text" else self._result(part)
        if not part.quoted and not re.fullmatch(r"[^\s*?\[\\\0]+", text):
            return SOME_WORDS
        return re.sub(r"[^\w/\0]", r"\\\g<0>", text)

    def _result(self, part: Part) -> str:
        machine = self._machine
        if part.kind != "variable":
            self._substitute(part.script)
            return "/dev/null" if part.kind == "pipe" else machine.folder if part.text == "$(pwd)" else SOME_TEXT
        if part.text not in machine.variables and machine.rules.is_credential(part.text):
            machine.note("secret", detail=f"${part.text} may hold a credential")
        # The agent's shell may have set other variables since it started.
        return {"HOME": machine.rules.home, "PWD": machine.folder, **machine.variables}.get(part.text, SOME_TEXT)

    def _braces(self, word: Word, escaped: str) -> list[str]:
        active = re.sub(r"(?s)\\.", "_", escaped)
        if not re.search(r"(?s)\{.*(?:,|\.\.).*\}", active):
            return [escaped]
        import bracex

        rest, count = active, 1
        while count:
            rest, count = re.subn(r"\{(?:\d{1,4}\.\.\d{1,4}|[a-z]\.\.[a-z]|[^{},]*(?:,[^{},]*)+)\}", "_", rest)
        if set(rest) & set("{}") or any(part.kind != "text" and not part.quoted for part in word):
            raise Unclear("its braces are not plain lists or ranges")
        try:
            choices = bracex.expand(escaped, keep_escapes=True, limit=MAX_WORDS)
        except bracex.ExpansionLimitException:
            raise Unclear(f"its braces make over {MAX_WORDS:,} words") from None
        if not all(choices) or (".." in active and any(part.quoted for part in word)):
            raise Unclear("its braces are not plain lists or ranges")
        return choices

    def _tilde(self, escaped: str) -> str:
        if re.match(r"~[^/]|\w+=~|.*:~", escaped):
            raise Unclear("only a plain ~ at the start of a path is analysed")
        home = re.sub(r"[^\w/]", r"\\\g<0>", self._machine.rules.home)
        return home + escaped[1:] if escaped.startswith("~") else escaped
