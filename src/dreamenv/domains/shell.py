"""Whether a shell command only reads. It is parsed, never run, and anything unfamiliar is a write."""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from dreamenv.core.programs import MOVERS, use_of
from dreamenv.core.programs.use import Unclear
from dreamenv.domains.base import Effect

_BASH = Language(tree_sitter_bash.language())

_UNSETTLERS = {"alias", "at", "bg", "coproc", "crontab", "enable", "exec", "hash", "nohup", "screen", "service"}
_UNSETTLERS |= {"setsid", "systemctl", "tmux", "trap", "pm2", "nginx", "pg_ctl", "supervisorctl", "supervisord"}
_WRAPPERS = "bash command env eval nice sh sudo time timeout xargs zsh"
_MOVING_ARGUMENT = re.compile(
    r"/(?:proc|sys|dev)\b|-(?:[acm](?:min|time)|newer.t)$|--(?:since|until|after|before|(?:date=)?relative)"
    r"|--(?:format|pretty)=.*%[ac]r"
)
# The grammar and bash disagree about control characters, and about a backslash beside white space.
_MISREAD = re.compile(r"[\0-\x08\x0b-\x1f]|\n\\|(?<![ \t])\\\n|(?<!\S)\\[ \t]|\\\s#")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_PLAIN_SYNTAX = {"program", "list", "pipeline", "redirected_statement", "command_name", "comment", "file_descriptor"}
_PLAIN_SYNTAX |= {"word", "number", "string", "string_content", "raw_string", "concatenation"}


@lru_cache(maxsize=4096)
def effect(command: str) -> Effect:
    root = Parser(_BASH).parse(command.encode()).root_node
    is_doubtful = root.has_error or _MISREAD.search(command)
    effects = {_node_effect(node) for node in _walk(root)} | {Effect.WRITE if is_doubtful else Effect.READ}
    return next(e for e in (Effect.UNSETTLE, Effect.WRITE, Effect.VOLATILE, Effect.READ) if e in effects)


def recalls(command: str) -> bool:
    """Whether the command looks back at the commands before it."""
    return bool(re.search(r"\$\{?[?_]|PIPESTATUS|LINENO|(?<![#$\[])![!$^*\w-]|^\^|\b(?:history|fc)\b", command))


@lru_cache(maxsize=4096)
def programs(command: str) -> frozenset[str]:
    """The names of the programs that the command runs directly."""
    root = Parser(_BASH).parse(command.encode()).root_node
    return frozenset(_text(node) for node in _walk(root) if node.type == "command_name")


def _walk(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(node.children)


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _node_effect(node: Node) -> Effect:
    if node.type in ("&", "function_definition"):
        return Effect.UNSETTLE
    if node.type == "command":
        try:
            found = _program_effect(shlex.split(_text(node).replace("\\\n", "")))
        except ValueError:
            return Effect.WRITE
        # Braces and $"..." make other arguments than they seem to.
        expands = re.search(r"\{\S*(?:,|\.\.)|\$_", _QUOTED.sub("_", _text(node)))
        return Effect.WRITE if expands and found is not Effect.UNSETTLE else found
    if node.type == "file_redirect":
        harmless = re.fullmatch(r"[\d&]?>>?\s*/dev/null|\d?>&\d|<\s*(?!/dev|/proc|/sys)[\w./-]+", _text(node))
        return Effect.READ if harmless else Effect.WRITE
    return Effect.READ if not node.is_named or node.type in _PLAIN_SYNTAX else Effect.WRITE


def _program_effect(words: list[str]) -> Effect:
    program, *arguments = words or [""]
    if not _reads(program, arguments):
        return Effect.UNSETTLE if _may_keep_running(words) else Effect.WRITE
    run = [program, *(word for before, word in pairwise(words) if before == "-exec")]
    moves = MOVERS.intersection(run) or any(map(_MOVING_ARGUMENT.match, arguments))
    return Effect.VOLATILE if moves else Effect.READ


def _may_keep_running(words: list[str]) -> bool:
    names = [word.rpartition("/")[2] for word in words if not re.match(r"\w+=", word)] or [""]
    if names[0] in _WRAPPERS.split():  # the real program is somewhere among the arguments, or inside one
        inner = " ".join(names[1:])
        return bool(re.search(r"(?<![&>])&(?![&>])", inner)) or any(_is_daemon(inner.split()[n:]) for n in range(8))
    # Relative paths under /proc look like any others.
    return _is_daemon(names) or (names[0] == "cd" and any(map(_MOVING_ARGUMENT.match, words)))


def _is_daemon(names: list[str]) -> bool:
    if names[:1] and names[0].startswith(("docker", "podman")):
        return any(re.fullmatch(r"-[a-z]*d[a-z]*|--detach|start|restart", name) for name in names)
    return bool(_UNSETTLERS.intersection(names[:1])) or any(
        re.match(r"--(?:daemon|detach|fork)", name) for name in names
    )


def _reads(program: str, arguments: list[str]) -> bool:
    try:
        use = use_of(program, arguments)
    except Unclear:
        return False
    return use.only_reads and use.repeats
