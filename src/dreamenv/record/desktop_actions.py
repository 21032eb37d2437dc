"""pyautogui's calls as xdotool commands. Parameters keep pyautogui's names and order; durations are ignored."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from dreamenv.core.errors import InputError, near_miss
from dreamenv.record.calls import parse_calls
from dreamenv.record.screens import Seconds, Text

MAX_CALLS = 50

Place = Annotated[float, Field(ge=-30_000, le=30_000)] | None
Count = Annotated[int, Field(ge=1, le=100)]
Button = Literal["left", "middle", "right", "primary", "secondary"]
Keys = Annotated[list[str], Field(min_length=1, max_length=100)]

_BUTTONS = {"left": "1", "primary": "1", "middle": "2", "right": "3", "secondary": "3"}
_KEYS = {
    **{name.lower(): name for name in ("Return", "Tab", "Escape", "BackSpace", "Delete", "Insert", "Home", "End")},
    **{name.lower(): name for name in ("Up", "Down", "Left", "Right", "space", *(f"F{n}" for n in range(1, 13)))},
    **{"enter": "Return", "\n": "Return", "\t": "Tab", "esc": "Escape", "del": "Delete", "capslock": "Caps_Lock"},
    **{"pageup": "Prior", "pgup": "Prior", "pagedown": "Next", "pgdn": "Next", "apps": "Menu"},
    **{
        name + side: f"{key}_{'R' if side == 'right' else 'L'}"
        for name, key in {"ctrl": "Control", "shift": "Shift", "alt": "Alt", "win": "Super"}.items()
        for side in ("", "left", "right")
    },
}


def xdotool_commands(code: str) -> list[list[str]]:
    """The arguments of each xdotool command. All are checked before any is carried out."""
    calls = parse_calls(code)
    if len(calls) > MAX_CALLS:
        raise InputError(f"an action holds at most {MAX_CALLS} calls.")
    return [arguments for call in calls if (arguments := call.bind(_ACTIONS)())]


def _key(name: str) -> str:
    """Only known names pass, since xdotool takes a word such as `exec` for its next command."""
    if name.lower() in _KEYS:
        return _KEYS[name.lower()]
    if len(name) == 1 and name.isprintable():
        return f"U{ord(name):04X}"
    raise InputError(f"{name!r} is not the name of a key.{near_miss(name, _KEYS)}")


def _move_to(x: Place = None, y: Place = None, duration: Seconds = 0) -> list[str]:
    if x is None and y is None:
        return []
    if x is None or y is None:
        raise InputError("give both x and y, or neither.")
    # On a busy machine, a click that comes straight after the move is often lost.
    return ["mousemove", str(max(int(x), 0)), str(max(int(y), 0)), "sleep", "0.15"]


def _click(
    x: Place = None,
    y: Place = None,
    clicks: Count = 1,
    interval: Seconds = 0,
    button: Button = "left",
    duration: Seconds = 0,
) -> list[str]:
    return [*_move_to(x, y), "click", "--repeat", str(clicks), "--delay", "20", _BUTTONS[button]]


def _double_click(
    x: Place = None, y: Place = None, interval: Seconds = 0, button: Button = "left", duration: Seconds = 0
) -> list[str]:
    return _click(x, y, 2, button=button)


def _right_click(x: Place = None, y: Place = None, interval: Seconds = 0, duration: Seconds = 0) -> list[str]:
    return _click(x, y, button="right")


def _drag_to(x: Place, y: Place, duration: Seconds = 0, *, button: Button = "left") -> list[str]:
    return ["mousedown", _BUTTONS[button], "sleep", "0.05", *_move_to(x, y), "mouseup", _BUTTONS[button]]


def _scroll(clicks: Annotated[int, Field(ge=-1000, le=1000)], x: Place = None, y: Place = None) -> list[str]:
    wheel = ["click", "--repeat", str(abs(clicks)), "--delay", "5", "4" if clicks > 0 else "5"]
    return [*_move_to(x, y), *(wheel if clicks else [])]


def _write(message: Text | Keys, interval: Seconds = 0) -> list[str]:
    if isinstance(message, list):
        return _press(message)
    # xdotool types a line feed as the Linefeed key, which most programs ignore.
    return ["type", "--delay", "4", "--", message.replace("\r\n", "\n").replace("\n", "\r")] if message else []


def _press(keys: str | Keys, presses: Count = 1, interval: Seconds = 0) -> list[str]:
    return ["key", *map(_key, ([keys] if isinstance(keys, str) else keys) * presses)]


def _hotkey(*keys: str, interval: Seconds = 0) -> list[str]:
    if not 0 < len(keys) <= 6:
        raise InputError("hotkey takes from one to six keys.")
    return ["key", "+".join(map(_key, keys))]


def _sleep(seconds: Seconds) -> list[str]:
    return ["sleep", f"{abs(seconds):.3f}"]


_ACTIONS: dict[str, Callable[..., list[str]]] = {
    "click": _click,
    "doubleClick": _double_click,
    "rightClick": _right_click,
    "moveTo": _move_to,
    "dragTo": _drag_to,
    "scroll": _scroll,
    "write": _write,
    "typewrite": _write,
    "press": _press,
    "hotkey": _hotkey,
    "sleep": _sleep,
}
