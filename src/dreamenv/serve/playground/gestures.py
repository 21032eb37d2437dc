"""A click or some typing on a wireframe, as the action that the screen's own representation calls for."""

import json
from typing import Literal

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Record
from dreamenv.serve.playground.wireframes import Element, wireframe

KEYS: dict[str, dict[str, JsonValue]] = {
    "playwright": {
        "Back": "browser_navigate_back()",
        **{key: f'browser_press_key(key="{key}")' for key in ("Enter", "Escape")},
    },
    "browsergym": {"Back": "go_back()", "Scroll up": "scroll(0, -600)", "Scroll down": "scroll(0, 600)"},
    "android": {
        "Back": {"action_type": "navigate_back"},
        "Home": {"action_type": "navigate_home"},
        "Enter": {"action_type": "keyboard_enter"},
        **{f"Scroll {way}": {"action_type": "scroll", "direction": way} for way in ("up", "down")},
    },
    "droidbot": {"Back": "key BACK", "Home": "key HOME"},
    "desktop": {key: f'pyautogui.press("{key.lower()}")' for key in ("Enter", "Escape", "Tab", "Backspace")},
}


class Gesture(Record):
    kind: Literal["click", "type", "select", "key", "go"]
    line: str = ""
    """The element's, so that a gesture on a screen that has since changed is refused."""
    text: str = ""


def action_for(gesture: Gesture, screen: str) -> JsonValue:
    if drawn := wireframe(screen):
        if gesture.kind == "key" and gesture.text in KEYS[drawn.dialect]:
            return KEYS[drawn.dialect][gesture.text]
        if gesture.kind == "go" and drawn.dialect == "playwright":
            return f"browser_navigate(url={_quoted(gesture.text)})"
        for element in drawn.elements:
            if gesture.kind in ("click", "type", "select") and element.clickable and element.line == gesture.line:
                return _on(element, drawn.dialect, gesture.kind, gesture.text)
    raise InputError("That is not on the screen any more. Reload the page.")


def _on(element: Element, dialect: str, kind: str, typed: str) -> JsonValue:
    ref, text, clicks = element.ref, _quoted(typed), kind == "click"
    match dialect:
        case "playwright":
            target = f"element={_quoted(element.name or element.role)}, ref={_quoted(ref)}"
            if kind == "select":
                return f"browser_select_option({target}, values=[{text}])"
            submit = ", submit=True" if element.role == "searchbox" else ""
            return f"browser_click({target})" if clicks else f"browser_type({target}, text={text}{submit})"
        case "browsergym":
            return f"click({ref!r})" if clicks else f"{'fill' if kind == 'type' else 'select_option'}({ref!r}, {text})"
        case "android":
            index: dict[str, JsonValue] = {"index": int(ref)}
            return (
                {"action_type": "click", **index} if clicks else {"action_type": "input_text", **index, "text": typed}
            )
        case "droidbot":
            return f"touch {ref}" if clicks else f"set_text {ref} {typed}"
    click, write = f"pyautogui.click({ref})", f"pyautogui.write({text})"
    return click if clicks else write if "focused" in element.states else f"{click}\n{write}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
