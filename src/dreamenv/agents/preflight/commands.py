"""What one program, with its arguments worked out, would do."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from posixpath import dirname, join

from dreamenv.agents.preflight.archives import ARCHIVERS
from dreamenv.agents.preflight.git import git
from dreamenv.agents.preflight.machine import Machine
from dreamenv.agents.preflight.policy import SYSTEM_FOLDERS
from dreamenv.agents.preflight.words import SOME_WORDS, is_harmless_setting
from dreamenv.agents.preflight.writers import WRITERS, Writer
from dreamenv.core.programs import LIST_READERS, is_blind, on_files, possible_options, use_of
from dreamenv.core.programs.use import SOME_TEXT, Arguments, Search, Unclear

_NETWORK = re.compile(
    r"(?:curl|wget|ssh|scp|sftp|rsync|nc|ncat|netcat|socat|telnet|ftp|ping|dig|nslookup|host|gh|aws|gcloud|az|kubectl"
    r"|npx|uvx)(?: |$)|(?:python3? -m )?(?:pip3?|uv|npm|pnpm|yarn|cargo|go|gem|apt|apt-get|brew|conda|docker|poetry)"
    r"(?: pip)? (?:install|i|ci|add|get|download|update|upgrade|sync|publish|pull|push|login)(?: |$)"
)
# Programs that run the rest of their arguments: their options, and how many operands come before the command.
_WRAPPERS = {"time": ("p", 0), "nice": ("n=", 0), "timeout": ("k= s=", 1), "command": ("", 0), "stdbuf": ("o= e=", 0)}
_WRITERS: dict[str, Writer] = {**WRITERS, **ARCHIVERS, "git": git}


def unwrap(machine: Machine, words: list[str]) -> list[str]:
    """The command inside any wrappers, with its program's plain name. Nothing, if the policy trusts it."""
    while words and not is_trusted(machine, words):
        program, arguments = _name(machine, words[0]), words[1:]
        if program == "command" and arguments[:1] in (["-v"], ["-V"]):
            return ["type", *arguments[1:]]
        if program in _WRAPPERS:
            known, skipped = _WRAPPERS[program]
            words = Arguments(arguments, known, stop_at_operand=True).operands[skipped:]
            machine.is_lost |= program == "timeout" and "".join(words[:1]) in (*WRITERS, *ARCHIVERS, "bash", "sh")
        elif program == "env":
            words = Arguments(arguments, "", stop_at_operand=True).operands or ["printenv"]
            while words and "=" in words[0]:
                check_setting(machine, *words.pop(0).split("=", 1))
            words = words or ["printenv"]
        elif program in ("sudo", "doas", "nohup", "setsid", "exec"):
            machine.note("unclear", detail=f"{program} changes how a command runs")
            words = Arguments(arguments, "u= E n", stop_at_operand=True).operands
        else:
            return [program, *arguments]
    return []


def is_trusted(machine: Machine, words: list[str]) -> bool:
    """If so, that is noted too."""
    if trusted := machine.rules.trusts_command(words):
        machine.note("trusted", detail=f"the policy trusts {words[0]}")
        machine.is_lost = True
    return trusted


def check_setting(machine: Machine, name: str, value: str) -> None:
    if not is_harmless_setting(name, value):
        machine.note("unclear", detail=f"setting {name} may change what a program does")


def run_program(machine: Machine, words: list[str], piped: Sequence[Search]) -> Sequence[Search]:
    """`piped` is where the paths on its input come from, if that is known. The same is returned for its output."""
    program, *arguments = words
    if _NETWORK.match(" ".join(words[:5])) and arguments != ["--version"]:
        machine.note("network", detail=f"{program} may reach another machine")
        return ()
    if not is_blind(program) and any(SOME_WORDS in argument for argument in arguments):
        raise Unclear("its arguments are known only when it runs")
    if program == "printenv" or (program == "ps" and any(re.fullmatch(r"[a-z]*e[a-z]*", word) for word in arguments)):
        named = [word for word in arguments if program == "printenv" and not word.startswith("-")]
        if any(machine.rules.is_credential(name) or SOME_TEXT in name for name in named or machine.rules.environment):
            machine.note("secret", detail="the environment holds credentials")
    if program in _WRITERS and arguments != ["--version"]:
        _WRITERS[program](machine, arguments)
        return use_of(program, arguments).lists if words[:2] == ["git", "ls-files"] else ()
    if program == "xargs":
        given = Arguments(arguments, "0|null r|no-run-if-empty t n= L= P= I=", stop_at_operand=True)
        if given.values("I") not in ([], ["{}"]):
            raise Unclear("only {} is known as its placeholder")
        _name(machine, "".join(given.operands[:1]) or "echo")
        command = given.operands + ["{}"] * bool(given.operands and not given.has("I"))
        use = on_files(command, piped)
        if use.searches and not given.has("0"):
            _check_unsplit(machine, piped)
        if "".join(command[:1]) in LIST_READERS and "{}" in " ".join(possible_options(command[1:])):
            _check_no_options(machine, piped)
    else:
        use = use_of(program, arguments)
    for word, inner in pairwise(arguments if program == "find" else ()):
        if word == "-exec":
            _name(machine, inner)
    machine.apply(use)
    keeps_lines = program in ("sort", "head", "tail") and all(re.fullmatch(r"-[nruz]*\d*|\d+", w) for w in arguments)
    return piped if keeps_lines else use.lists


def _check_unsplit(machine: Machine, listed: Sequence[Search]) -> None:
    """xargs splits a name at spaces and takes quotes out of it, so it may come to name another file."""
    for search in listed:
        top = machine.find(search.root)[0]
        for path, _ in machine.disk.walk(top, search):
            if re.search(r"""[\s'"\\]""", search.root + path.removeprefix(top)):
                raise Unclear(f"without -0, it would misread the name {path}")


def _check_no_options(machine: Machine, listed: Sequence[Search]) -> None:
    walks = (machine.disk.walk(machine.find(search.root)[0], search) for search in listed)
    names = chain((search.root for search in listed), (path for walk in walks for path, _ in walk))
    if not listed or any(re.search(r"""(?:^|[/\s])['"\\]*-""", name) for name in names):
        raise Unclear("its input may be taken for an option; end its command with --")


def _name(machine: Machine, program: str) -> str:
    """Raises `Unclear` unless the name means the system's program."""
    if dirname(program) in SYSTEM_FOLDERS:
        return program.rpartition("/")[2]
    if "/" in program or SOME_TEXT in program:
        raise Unclear("what it does cannot be told from its arguments")
    for folder in machine.rules.search_path:
        place, entry = machine.find(join(folder, program), follow=False)
        if entry.exists:
            if not (folder.startswith("/") and machine.rules.is_installed(place)):
                raise Unclear(f"it is {place}, which the agent may have written")
            break
    return program
