"""What an observation says, without what only frames it: refs, indices, shell prompts and JSON's layout."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest

from dreamenv.core.files import json_or_none
from dreamenv.core.outcomes import masked
from dreamenv.core.trajectory import digest

GUI_DOMAINS = ("android", "web", "os")

# Playwright's refs, BrowserGym's and Android's leading numbers, and DroidBot's ids.
_NUMBERING = re.compile(r" ?\[ref=\w{1,20}\]|^[ \t]*(?:\[\w{1,20}\]|\d{1,6}[.:]?(?=[ \t]))| (?:id|index)=\d+\b", re.M)
_GEOMETRY = re.compile(r" ?(?:bounds=)?\[-?\d+,-?\d+\]\[-?\d+,-?\d+\]|\t\(-?\d+, -?\d+\)| bound_box=[\d,-]+")
_LISTED_DATE = re.compile(r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) {1,2}\d\d? (?=\d\d:\d\d)")
_DIGIT = re.compile(r"[0-9]")
_LOGIN = re.compile(r"^(?:\(\S{1,80}\) )?\[?([\w.-]{1,200}@[\w.-]{1,80})[: ][^#$%\n]{0,300}[#$%]", re.M)
_BARE_PROMPT = re.compile(r"(?:\$|bash-[\d.]+[#$]|>>>)(?: |$)")
_CONTINUATION = re.compile(r"(?:>|\.\.\.)(?: |$)")
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def same_masked(one: str, other: str, domain: str) -> bool:
    """Whether they differ only as two true runs do: in times, ids, a tree's numbering and trailing space."""

    def steady(line: str) -> str:
        return _steady(_NUMBERING.sub("", line) if domain in GUI_DOMAINS else line)

    pairs = zip_longest(one.split("\n"), other.split("\n"), fillvalue="")
    return all(left == right or steady(left) == steady(right) for left, right in pairs)


def lines(text: str, domain: str) -> list[str]:
    """The lines that say something. JSON has a line for each value, however it was laid out."""
    if domain in GUI_DOMAINS:
        tree = _NUMBERING.sub("", _GEOMETRY.sub("", text))
        return [_steady(line).strip() for line in tree.split("\n") if line.strip()]
    if (body := structured(text)) is not None:
        return [f"{path} {_steady(_as_json(value))}" for path, value in leaves(body)]
    return [_steady(line) for line in text.split("\n") if line.strip()]


def _steady(line: str) -> str:
    line = line.replace("#", "##")  # so that writing the mask itself does not pass for writing a time
    # Masking is most of what a score costs, and every time and id has a digit.
    return (masked(_LISTED_DATE.sub("", line)) if _DIGIT.search(line) else line).rstrip()


def login(screens: str) -> str:
    """The `user@host` of a terminal's prompt. Output with no last newline runs into it, so the shortest is taken."""
    return min(_LOGIN.findall(screens), key=len, default="")


def printed(screen: str, user: str) -> str:
    """A terminal's screen without its prompts and what was typed at them."""
    prompt = re.compile(rf"(?:^\(\S{{1,80}}\) )?\[?{re.escape(user)}[: ][^#$%\n]{{0,300}}[#$%]") if user else _LOGIN
    kept, typing = [], False
    for line in screen.split("\n"):
        if found := ("@" in line and (prompt.search(line) or _LOGIN.match(line))) or _BARE_PROMPT.match(line):
            kept += [line[: found.start()]] if found.start() else []
            typing = True
        elif not (typing and _CONTINUATION.match(line)):
            kept.append(line)
            typing = False
    return "\n".join(kept)


def structured(text: str) -> object:
    """The JSON object or list that the text is, or None."""
    return json_or_none(text) if text.lstrip().startswith(("{", "[")) else None


def leaves(body: object) -> Iterator[tuple[str, object]]:
    """Each plain value with a name for its path. A list's items share a path, so one missing item shifts nothing."""
    stack = [("", body)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, dict) and value:
            stack += [(_below(path, f".{name}"), value[name]) for name in sorted(value, reverse=True)]
        elif isinstance(value, list) and value:
            below = _below(path, "[]")
            stack += [(below, item) for item in reversed(value)]
        else:
            yield path, value


def _below(path: str, step: str) -> str:
    """Of bounded length, so that deep nesting and long names are not paid for again at every value."""
    return path + step if len(path) + len(step) <= 100 else digest(path, step)
