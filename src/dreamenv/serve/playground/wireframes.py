"""A GUI's screen as elements to draw. A model wrote it, so a line that cannot be read is kept as plain text."""

import html
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from dreamenv.core.files import json_or_none

MAX_LINES = 2000
MAX_WIDTH = 2000

Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""

_SHAPES = {
    "field": "textbox searchbox spinbutton edittext autocompletetextview entry password-text spin-button input",
    "select": "combobox",
    "toggle": "checkbox radio switch radiobutton togglebutton check-box radio-button toggle-button",
    "button": "button imagebutton push-button tab page-tab menuitem menu-item option treeitem",
    "link": "link a",
    "heading": "heading",
    "image": "img image imageview icon",
    "dialog": "dialog alertdialog alert",
    "window": "frame window",
}
_SHAPE_OF = {role: shape for shape, roles in _SHAPES.items() for role in roles.split()}
_STATES = ("checked", "selected", "focused", "disabled")

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_NUMBER = r"(-?\d{1,6})"
_PLAYWRIGHT = re.compile(rf"([\w/-]+)(?: ({_QUOTED}))?((?: \[[^\]]*\])*)(?::(?: (.*))?)?")
_GYM = re.compile(rf"(?:\[(\w+)\] )?(\w+)(?: ({_QUOTED}|'(?:[^'\\]|\\.)*'))?(.*)")
_VIEW = re.compile(rf"\[(\d{{1,6}})\] (\S+)(?: text=({_QUOTED}))?(?: desc=({_QUOTED}))?(.*)")
_BOUNDS = re.compile(rf"bounds=\[{_NUMBER},{_NUMBER}\]\[{_NUMBER},{_NUMBER}\]")
_PLACE = re.compile(rf"\({_NUMBER}, ?{_NUMBER}\)\t\({_NUMBER}, ?{_NUMBER}\)\s*$")
_TAG = re.compile(r"<(\w+)\b([^>]*)>(.*)")


@dataclass(frozen=True)
class Element:
    role: str
    name: str = ""
    value: str = ""
    ref: str = ""
    """What an action calls it."""
    shape: str = "text"
    clickable: bool = False
    states: tuple[str, ...] = ()
    box: Box | None = None
    depth: int = 0
    line: str = ""


@dataclass(frozen=True)
class Wireframe:
    dialect: str
    elements: list[Element]
    url: str = ""
    title: str = ""
    is_cut: bool = False


def wireframe(screen: str) -> Wireframe | None:
    """None for a representation that is not known."""
    lines = [line[:MAX_WIDTH].rstrip() for line in screen.split("\n") if line.strip()]
    text = "\n".join(lines[:MAX_LINES])
    for dialect, (sign, read) in _DIALECTS.items():
        if re.search(sign, text, re.MULTILINE):
            shown = (line for line in lines[:MAX_LINES] if not re.match(r"### |```|- Page |tag\tname|\s*- /", line))
            url, title = (re.search(rf"^- Page {field}: (.*)", text, re.MULTILINE) for field in ("URL", "Title"))
            elements = [_placed(read(line.strip()) or Element("text", line.strip()), line) for line in shown]
            return Wireframe(
                dialect, elements, url[1] if url else "", title[1] if title else "", len(lines) > MAX_LINES
            )
    return None


def extent(elements: Iterable[Element]) -> Box | None:
    if not (boxes := [element.box for element in elements if element.box]):
        return None
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _placed(element: Element, line: str) -> Element:
    shape = _SHAPE_OF.get(element.role.lower(), "text") if element.shape == "text" else element.shape
    acts = element.clickable or shape in ("field", "select", "toggle", "button", "link")
    clickable = acts and bool(element.ref) and "disabled" not in element.states
    return replace(element, shape=shape, clickable=clickable, depth=len(line) - len(line.lstrip()), line=line.strip())


def _playwright(line: str) -> Element | None:
    line = line.removeprefix("- ")
    if quoted := re.fullmatch(r"'((?:[^']|'')*)'(.*)", line):  # YAML quotes a key that holds a colon
        line = quoted[1].replace("''", "'") + quoted[2]
    if not (parts := _PLAYWRIGHT.fullmatch(line)):
        return None
    role, name, marks, value = parts.groups("")
    ref = re.search(r"\[ref=(\w+)\]", marks)
    states = tuple(state for state in _STATES if f"[{state}]" in marks)
    pointer = "[cursor=pointer]" in marks
    return Element(role, _unquoted(name), _unquoted(value), ref[1] if ref else "", clickable=pointer, states=states)


def _browsergym(line: str) -> Element | None:
    if not (parts := _GYM.fullmatch(line)) or not (parts[1] or parts[3]):
        return None
    ref, role, name, rest = parts.groups("")
    value = re.search(r"value='([^']*)'", rest)
    states = tuple(state for state in _STATES if re.search(rf"\b{state}\b(?!='?[Ff]alse)", rest))
    return Element(role, _unquoted(name), value[1] if value else "", ref, clickable="clickable" in rest, states=states)


def _android(line: str) -> Element | None:
    if not (parts := _VIEW.fullmatch(line)):
        return None
    index, role, text, description, rest = parts.groups("")
    flags, bounds = rest.split(), _BOUNDS.search(rest)
    box = _box(*map(int, bounds.groups())) if bounds else None
    shape, states = "field" if "editable" in flags else "text", tuple(state for state in _STATES if state in flags)
    return Element(role, _unquoted(description), _unquoted(text), index, shape, "clickable" in flags, states, box)


def _desktop(line: str) -> Element | None:
    if not (place := _PLACE.search(line)):
        return None
    role, name, text, _, notes, *_ = [*line[: place.start()].split("\t"), "", "", "", ""]
    left, top, width, height = map(int, place.groups())
    centre, box = f"{left + width // 2}, {top + height // 2}", _box(left, top, left + width, top + height)
    shape = "field" if role in ("text", "document-text", "terminal") else "text"
    acts = role not in ("label", "static", "frame", "window", "dialog", "alert", "status-bar")
    states = tuple(state for state in _STATES if state in notes.split(", "))
    return Element(role, _unquoted(name), _unquoted(text), centre, shape, acts, states, box)


def _droidbot(line: str) -> Element | None:
    if not (parts := _TAG.fullmatch(line)):
        return None
    role, attributes, inside = parts.groups()
    label = re.search(r"""(?:text|alt)=(['"])(.*?)\1""", attributes)
    words = html.unescape(inside.removesuffix(f"</{role}>").replace("<br>", " "))
    states = ("checked",) if re.search(r"\bchecked\b(?!=.?[Ff]alse)", attributes) else ()
    return Element(role, label[2] if label else "", words, line, states=states)


def _box(left: int, top: int, right: int, bottom: int) -> Box | None:
    return (left, top, right, bottom) if left < right and top < bottom else None


def _unquoted(text: str) -> str:
    if text[:1] == '"' and isinstance(value := json_or_none(text), str):
        return value
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


_DIALECTS: dict[str, tuple[str, Callable[[str], Element | None]]] = {
    "desktop": (r"\Atag\tname\t", _desktop),
    "android": (r"\A\s*\[\d+\] .* bounds=\[", _android),
    "droidbot": (r"\A\s*<(?:p|button|checkbox|input|scroller|scrollbar|span|div|title)\b", _droidbot),
    "playwright": (r"\A### |^ *- .*\[ref=", _playwright),
    "browsergym": (r"^\s*\[\w+\] \w+ ['\"]", _browsergym),
}
"""How to tell each representation, and how to read one of its lines."""
