"""The moves that a web page, a desktop and an Android screen offer. Each is read from the screen's text alone."""

import json
import re
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from pydantic import JsonValue

from dreamenv.agents.explorers.screens import Move, plausible_text
from dreamenv.core.files import json_or_none

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ELEMENT = re.compile(rf" *- '?(?P<role>\w+)(?: (?P<name>{_QUOTED}))?(?P<marks>(?: \[[^\]]*\])*)")
_WEB_FIELDS = {"textbox", "searchbox", "spinbutton", "combobox"}
_WEB_CLICKS = {"link": 1.5, "button": 3, "checkbox": 2, "radio": 2, "switch": 2, "tab": 2, "menuitem": 2}

_WINDOWS = {"frame", "dialog", "alert", "window"}
_DESKTOP_CLICKS = re.compile("button|menu|check-box|combo-box|page-tab$|table-cell|list-item")
_EDITING_KEYS = ("enter", "backspace", "home", "end", "up", "down", "tab")

_VIEW = re.compile(rf"\[(\d+)\] (\S+(?: text={_QUOTED})?(?: desc={_QUOTED})?(?: id=\S+)?) bounds=\S+(.*)")


def web_moves(screen: str, random: Random) -> Iterator[Move]:
    elements = [_element(line) for line in screen.partition("```yaml\n")[2].split("\n")]
    names = [name for role, name, _ in elements if role in ("link", "heading", "cell", "checkbox")]
    for place, (role, name, marks) in enumerate(elements):
        ref = re.search(r"\[ref=(\w+)\]", marks)
        if not ref or "[disabled]" in marks:
            continue
        key, target = f"{role} {name}", {"element": name or role, "ref": ref[1]}
        if role == "combobox" and (options := _options(elements[place + 1 :])):
            yield Move(key, 2, [_call("browser_select_option", **target, values=[random.choice(options)])])
        elif role in _WEB_FIELDS:
            text, submit = plausible_text(key, names, random), role == "searchbox" or random.random() < 0.5
            yield Move(
                key, 1 if role == "searchbox" else 5, [_call("browser_type", **target, text=text, submit=submit)]
            )
        elif role in _WEB_CLICKS or "[cursor=pointer]" in marks:
            yield Move(key, _WEB_CLICKS.get(role, 1), [_call("browser_click", **target)])
    yield Move("back", 0.5, ["browser_navigate_back()"])
    yield Move("key", 0.15, [_call("browser_press_key", key=random.choice(("Tab", "Enter", "Escape")))])


def _element(line: str) -> tuple[str, str, str]:
    """Its role, name and marks. YAML doubles the apostrophes in a line that it quotes."""
    match = _ELEMENT.match(line.replace("''", "'") if line.lstrip().startswith("- '") else line)
    return (match["role"], json_or_none(match["name"] or '""') or "", match["marks"]) if match else ("", "", "")


def _options(following: list[tuple[str, str, str]]) -> list[str]:
    count = next((place for place, (role, _, _) in enumerate(following) if role != "option"), len(following))
    return [name for _, name, marks in following[:count] if "[disabled]" not in marks]


class _Row(NamedTuple):
    tag: str
    name: str
    text: str
    notes: list[str]
    centre: tuple[int, int]


def desktop_moves(screen: str, random: Random) -> Iterator[Move]:
    rows = _within_reach([_row(line) for line in screen.split("\n")[1:] if line.count("\t") == 6])
    for row in rows:
        key, click = f"{row.tag} {row.name or row.centre}", _pyautogui("click", *row.centre)
        if "disabled" in row.notes:
            continue
        if row.tag in ("text", "entry", "spin-button"):
            yield from _typing(row, random, [row.text for row in rows if row.tag != "label"])
        elif _DESKTOP_CLICKS.search(row.tag):
            leaves = row.name in ("Quit", "Close Window")
            yield Move(key, 0.1 if leaves else 0.5 if row.tag == "menu" else 1, [click])
    if rows:
        yield Move("back", 1, [_pyautogui("press", "esc")])


def _typing(row: _Row, random: Random, seen: list[str]) -> Iterator[Move]:
    focus = [] if "focused" in row.notes else [_pyautogui("click", *row.centre)]
    text = plausible_text(f"{row.tag} {row.name}", seen, random)
    if re.fullmatch(r"[-+.\d]+", row.text.strip('"').partition("  ")[0]):  # a calculator's display, or a number
        text = f"{random.randint(1, 99)}{random.choice('+-*/')}{random.randint(1, 20)}"
    key, letter = random.choice(_EDITING_KEYS), random.choice("sszaxvfon")
    yield Move(f"write {text}", 2.5, [*focus, _pyautogui("write", text + random.choice(("", " ", "\n")))])
    yield Move(f"press {key}", 1, [*focus, _pyautogui("press", key)])
    yield Move(f"ctrl {letter}", 1, [_pyautogui("hotkey", "ctrl", letter)])


def _row(line: str) -> _Row:
    tag, name, text, _, notes, *box = line.split("\t")
    x, y, width, height = map(int, re.findall(r"-?\d+", " ".join(box)))
    return _Row(tag, name, text.replace("\\n", " "), notes.split(", "), (x + width // 2, y + height // 2))


def _within_reach(rows: list[_Row]) -> list[_Row]:
    """An open menu, or else the active window."""
    if any(row.tag.endswith("menu-item") or (row.tag == "menu" and "selected" in row.notes) for row in rows):
        return [row for row in rows if "menu" in row.tag]
    starts = [place for place, row in enumerate(rows) if row.tag in _WINDOWS]
    start = next((place for place, row in enumerate(rows) if "active" in row.notes), max(starts, default=0))
    return rows[start : next((place for place in starts if place > start), None)]


class AndroidMoves:
    """On another app's screen it touches nothing: it goes back, then reopens `app`, then gives up."""

    def __init__(self, app: str, in_app: Callable[[], bool]) -> None:
        self._in_app, self._steps_away = in_app, 0
        self._ways_back = [_android("navigate_back"), _android("open_app", app_name=app)]

    def __call__(self, screen: str, random: Random) -> Iterator[Move]:
        self._steps_away = 0 if self._in_app() else self._steps_away + 1
        if self._steps_away:
            yield from (Move("return", 1, [way]) for way in self._ways_back[self._steps_away - 1 : self._steps_away])
            return
        views = [match.groups() for line in screen.split("\n") if (match := _VIEW.fullmatch(line))]
        seen = re.findall(f"text=({_QUOTED})", screen)
        for number, name, marks in views:
            index, flags = int(number), marks.split()
            if "disabled" in flags:
                continue
            if "editable" in flags:
                yield Move(name, 3, [_android("input_text", index=index, text=plausible_text(name, seen, random))])
                if "focused" in flags:
                    yield Move("enter", 2, [_android("keyboard_enter")])
            elif "clickable" in flags:
                yield Move(name, 2, [_android("click", index=index)])
            if "long_clickable" in flags:
                yield Move(f"hold {name}", 0.5, [_android("long_press", index=index)])
            if "scrollable" in flags:
                direction = random.choice(("down", "down", "down", "up", "left", "right"))
                yield Move(f"{direction} {name}", 1.5, [_android("scroll", direction=direction, index=index)])
        yield Move("back", 1, [_android("navigate_back")])


def _call(name: str, /, **arguments: object) -> str:
    written = (f"{key}={_literal(value)}" for key, value in arguments.items())
    return f"{name}({', '.join(written)})"


def _pyautogui(name: str, *arguments: object) -> str:
    return f"pyautogui.{name}({', '.join(map(_literal, arguments))})"


def _literal(value: object) -> str:
    return repr(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)


def _android(action_type: str, **arguments: JsonValue) -> JsonValue:
    return {"action_type": action_type, **arguments}
