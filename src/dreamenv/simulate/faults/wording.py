"""What a failure says: the world's own words where its recordings have some, and otherwise the domain's."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property

from pydantic import JsonValue, RootModel

from dreamenv.core.files import json_or_none
from dreamenv.core.trajectory import Action, Trajectory, Turn
from dreamenv.core.yamlfile import read_yaml
from dreamenv.domains import Domain
from dreamenv.domains.base import PROMPTS
from dreamenv.domains.gui import Gui
from dreamenv.domains.terminal import Terminal
from dreamenv.domains.tools import SHELL_TOOL, Swe
from dreamenv.simulate.position import values_in

LONGEST = 1_000
"""Characters of a recorded error that is worth repeating."""

_CODE = r"""(?:^|error|status|code|http)[\s"':=(]*"""
_SIGNS = {  # the first that is found decides
    "rate_limit": rf"rate[ _-]?limit|too[ _]?many[ _]?requests|throttl|{_CODE}429\b",
    "timeout": rf"timed[ _-]?out|\btime-?out (?:after|of|exc|error)|timeouterror|deadline[ _]exceeded|{_CODE}504\b",
    "expired": rf"(?:token|session|credentials?|key)\W+(?:\w+ ){{0,2}}expired|unauthori[sz]ed|{_CODE}401\b",
    "disk_full": r"no space left|enospc",
    "error": rf"internal[ _](?:server[ _])?error|(?:service|temporarily)[ _]unavailable|connection reset"
    rf"|{_CODE}50[023]\b",
}
_CD = re.compile(r"^cd [^&;]+(?:&&|;) *")
_STATUS = {"rate_limit": 429, "timeout": 504, "expired": 401, "disk_full": 507}


class _Stock(RootModel[dict[str, dict[str, dict[str, str]]]]):
    pass


@cache
def stock(family: str) -> dict[str, dict[str, str]]:
    families = read_yaml(_Stock, PROMPTS.parent / "faults.yaml").root
    return families.get(family, families["os"])  # a GUI domain of one's own is most like a desktop


def command_of(action: Action, domain: Domain) -> str:
    """The shell command that the action is, or ''."""
    if isinstance(domain, Swe) and action.name == SHELL_TOOL:
        return str(action.arguments.get("command", "")).strip()
    return domain.label(action).strip() if isinstance(domain, Terminal) else ""


def marks_errors(action: Action, domain: Domain) -> bool:
    """Whether `is_error` says that it failed. A command such as grep exits with 1 when all is well."""
    return domain.calls_tools and not command_of(action, domain)


def spelt(action: Action, domain: Domain) -> str:
    """What a pattern is searched in. It does not depend on the order in which an agent gives its arguments."""
    return command_of(action, domain) or domain.label(Action(json.loads(json.dumps(action.root, sort_keys=True))))


class Wording:
    def __init__(self, domain: Domain, runs: Sequence[Trajectory]) -> None:
        self._domain, self._runs = domain, runs

    def message(self, kind: str, action: Action) -> str:
        kind, command = "timeout" if kind == "lost_reply" else kind, command_of(action, self._domain)
        subject = _program(command) or action.name
        if own := self._recorded.get((kind, subject)) or (not command and self._recorded.get((kind, ""))):
            return own
        family = self._domain.name if isinstance(self._domain, Gui) else "shell" if command else "tools"
        text = _CD.sub("", command) or self._domain.label(action)
        words = next(words for pattern, words in stock(family)[kind].items() if re.search(pattern, text))
        if family != "tools" or kind == "partial":
            return words.replace("{program}", subject)
        if isinstance(self._style, str):
            return self._style + words
        return json.dumps(_refilled(self._style, words, kind), ensure_ascii=False)

    @cached_property
    def _turns(self) -> list[Turn]:
        turns = (turn for run in self._runs for turn in run.turns)
        return [turn for turn in turns if turn.observation.source == "real" and len(turn.observation.text) <= LONGEST]

    @cached_property
    def _recorded(self) -> dict[tuple[str, str], str]:
        """By kind and tool or program. Under '' is one that would do for any tool."""
        found: dict[tuple[str, str], str] = {}
        for turn in self._turns:
            text, command = turn.observation.text, command_of(turn.action, self._domain)
            subject, given = _program(command) or turn.action.name, command.split()[1:]
            if command:  # a log that a command prints may tell of errors too
                text = next((line for line in text.splitlines() if line.startswith(f"{subject}: ")), "")
            elif turn.observation.is_error:
                given = list(values_in(turn.action.arguments))
            else:
                continue
            kind = next((kind for kind, sign in _SIGNS.items() if re.search(sign, text, re.I)), None)
            # An error that names its own call's arguments would be wrong for another call.
            if kind and not any(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text) for value in given):
                found.setdefault((kind, subject), text)
                if not command and subject not in text:
                    found.setdefault((kind, ""), text)
        return found

    @cached_property
    def _style(self) -> str | dict[str, JsonValue]:
        """How this world's errors most often begin, or one of its JSON errors."""
        styles: Counter[str] = Counter()
        bodies: dict[str, dict[str, JsonValue]] = {}
        for turn in self._turns:
            if turn.observation.is_error and not command_of(turn.action, self._domain):
                body = json_or_none(turn.observation.text)
                if isinstance(body, dict) and "{words}" in str(_refilled(body, "{words}", "error")):
                    bodies.setdefault(str(sorted(body)), body)
                    styles[str(sorted(body))] += 1
                elif prefix := re.match(r"(?i)(?:(?:tool |api )?error|failed): |MCP error ", turn.observation.text):
                    styles[prefix[0].replace("MCP error ", "MCP error -32603: ")] += 1
        commonest = styles.most_common(1)[0][0] if styles else "Error: "
        return bodies.get(commonest, commonest)


def _program(command: str) -> str:
    return next((word for word in _CD.sub("", command).split() if word != "sudo" and "=" not in word), "")


def _refilled(body: dict[str, JsonValue], words: str, kind: str) -> dict[str, JsonValue]:
    """A recorded JSON error with this fault's words and code, and nothing else of the call that it answered."""
    filled: dict[str, JsonValue] = {}
    for name, value in body.items():
        if isinstance(value, bool) or value == "error":
            filled[name] = value
        elif isinstance(value, dict) and name == "error":
            filled[name] = _refilled(value, words, kind)
        elif isinstance(value, list) and name == "errors" and value:
            filled[name] = [_refilled(value[0], words, kind) if isinstance(value[0], dict) else words]
        elif name in ("message", "detail", "error", "reason") and isinstance(value, str):
            filled[name] = words
        elif name in ("code", "status", "status_code", "statusCode", "type"):
            filled[name] = _STATUS.get(kind, 503) if isinstance(value, int) else kind
    return filled
