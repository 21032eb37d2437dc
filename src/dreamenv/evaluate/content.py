"""What an observation says, without what only frames it: refs, indices, shell prompts and JSON's layout."""

import json
import re
from collections.abc import Iterator

from dreamenv.core.files import json_or_none
from dreamenv.core.outcomes import masked
from dreamenv.core.trajectory import digest

GUI_DOMAINS = ("android", "web", "os")

# Playwright's refs, BrowserGym's and Android's leading numbers, and DroidBot's ids.
_NUMBERING = re.compile(r" ?\[ref=\w{1,20}\]|^[ \t]*(?:\[\w{1,20}\]|\d{1,6}[.:]?(?=[ \t]))| (?:id|index)=\d+\b", re.M)
_GEOMETRY = re.compile(r" ?(?:bounds=)?\[-?\d+,-?\d+\]\[-?\d+,-?\d+\]|\t\(-?\d+, -?\d+\)| bound_box=[\d,-]+")
_LISTED_DATE = re.compile(r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) {1,2}\d\d? (?=\d\d:\d\d)")
_LOGIN = re.compile(r"^(?:\(\S{1,80}\) )?\[?([\w.-]{1,200}@[\w.-]{1,80})[: ][^#$%\n]{0,300}[#$%]", re.M)
_BARE_PROMPT = re.compile(r"(?:\$|bash-[\d.]+[#$]|>>>)(?: |$)")
_CONTINUATION = re.compile(r"(?:>|\.\.\.)(?: |$)")


def steady(text: str, domain: str) -> str:
    """The text without what differs between two true runs: times, ids, a tree's numbering and trailing space."""
    text = _NUMBERING.sub("", text) if domain in GUI_DOMAINS else text
    # Doubled, so that writing the mask itself does not pass for writing a time.
    text = masked(_LISTED_DATE.sub("", text).replace("#", "##"))
    return "\n".join(line.rstrip() for line in text.rstrip().split("\n"))


def lines(text: str, domain: str) -> list[str]:
    """The lines that say something. JSON has a line for each value, however it was laid out."""
    if domain in GUI_DOMAINS:
        return [line.strip() for line in steady(_GEOMETRY.sub("", text), domain).split("\n") if line.strip()]
    if (body := structured(text)) is not None:
        return [f"{path} {steady(json.dumps(value, ensure_ascii=False), domain)}" for path, value in leaves(body)]
    return [line for line in steady(text, domain).split("\n") if line]


def login(screens: str) -> str:
    """The `user@host` of a terminal's prompt. Output with no last newline runs into it, so the shortest is taken."""
    return min(_LOGIN.findall(screens), key=len, default="")


def printed(screen: str, user: str) -> str:
    """A terminal's screen without its prompts and what was typed at them."""
    prompt = re.compile(rf"(?:^\(\S{{1,80}}\) )?\[?{re.escape(user)}[: ][^#$%\n]{{0,300}}[#$%]") if user else _LOGIN
    kept, typing = [], False
    for line in screen.split("\n"):
        if found := prompt.search(line) or _LOGIN.match(line) or _BARE_PROMPT.match(line):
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
