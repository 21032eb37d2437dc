"""A stand-in for adb and a phone with a notes app. No real device is involved.

As with the real one, `adb shell` joins its arguments and gives them to a shell. The device's programs are shell
functions that call back into this file.
"""

import html
import json
import shlex
import sys
from pathlib import Path

APP = "org.example.notes"
FLAGS = "checkable checked clickable enabled focusable focused scrollable long-clickable password selected"
ADB = """#!/bin/sh
[ "$1" = -s ] && { [ "$2" = phone-1 ] || { echo "adb: device '$2' not found" >&2; exit 1; }; shift 2; }
shift
cd %(folder)s || exit
device() { %(python)s -S %(file)s "$@"; }
am() { device am "$@"; }; cmd() { device cmd "$@"; }; input() { device input "$@"; }
uiautomator() { device uiautomator "$@"; }
cat() { command cat dump.xml; }; rm() { command rm -f dump.xml; }
eval "$*"
"""


class Phone:
    def __init__(self, folder):
        self.file = folder / "phone.json"

    def install(self):
        paths = {"folder": self.file.parent, "python": sys.executable, "file": __file__}
        adb = self.file.with_name("adb")
        adb.write_text(ADB % {name: shlex.quote(str(path)) for name, path in paths.items()})
        adb.chmod(0o755)
        self.file.write_text("{}")
        self.set(front="launcher", draft="", notes=[], inputs=[], busy=0)

    @property
    def state(self):
        return json.loads(self.file.read_text())

    def set(self, **changes):
        self.file.write_text(json.dumps({**self.state, **changes}))


def quote(value):
    return '"' + html.escape(value).replace("\n", "&#10;") + '"'


def node(kind, bounds, flags="", text="", package=APP, inside=""):
    fields = {"index": "0", "text": text, "resource-id": "", "class": f"android.widget.{kind}", "package": package}
    fields |= {"content-desc": ""} | {flag: str(flag in ["enabled", *flags.split()]).lower() for flag in FLAGS.split()}
    attributes = " ".join(f"{name}={quote(value)}" for name, value in {**fields, "bounds": bounds}.items())
    return f"<node {attributes}>{inside}</node>" if inside else f"<node {attributes} />"


def dump(inside, package=APP):
    frame = node("FrameLayout", "[0,0][1080,2400]", package=package, inside=inside)
    return f"<?xml version='1.0' encoding='UTF-8' standalone='yes' ?><hierarchy rotation=\"0\">{frame}</hierarchy>"


def screen(state):
    if state["front"] != "notes":
        package = f"org.example.{state['front']}"
        return dump(node("Button", "[0,0][1080,2400]", "clickable", "Send", package), package)
    notes = "".join(node("TextView", "[0,600][1080,700]", text=note) for note in state["notes"])
    return dump(
        node("EditText", "[0,0][1080,200]", "clickable long-clickable focused", state["draft"])
        + node("Button", "[0,200][1080,400]", "clickable", "Save")
        + node("Button", "[0,400][1080,600]", "clickable", "Share")
        + node("ListView", "[0,600][1080,2400]", "scrollable", inside=notes)
    )


def main(words):
    phone = Phone(Path.cwd())
    state = phone.state
    if words[0] == "input":
        phone.set(inputs=[*state["inputs"], [state["front"], *words[1:]]])
    match words:
        case ["cmd", "package", "query-activities", *_, app] if app == APP:
            print(f"1 activities found:\n  Activity #0:\n    priority=0 preferredOrder=0\n    {APP}/.Main$Start")
        case ["cmd", "package", "query-activities", *_]:
            print("No activities found")
        case ["am", "force-stop", _]:
            phone.set(front="launcher", draft="")
        case ["am", "start", "-W", "-n", activity] if activity == f"{APP}/.Main$Start":
            phone.set(front="notes")
        case ["uiautomator", "dump", _] if state["busy"]:
            phone.set(busy=state["busy"] - 1)
            print("ERROR: could not get idle state.", file=sys.stderr)
        case ["uiautomator", "dump", path]:
            Path("dump.xml").write_text(screen(state), encoding="utf-8")
            print(f"UI hierchary dumped to: {path}")
        case ["input", "text", text]:
            phone.set(draft=state["draft"] + text.replace("%s", " "))
        case ["input", "tap", _, "300"]:
            phone.set(notes=[*state["notes"], state["draft"]], draft="")
        case ["input", "tap", _, "500"]:
            phone.set(front="messages")
        case ["input", "keyevent", "KEYCODE_BACK" | "KEYCODE_HOME"]:
            phone.set(front="launcher")
        case ["input", "tap" | "swipe" | "keyevent", *_]:
            pass
        case _:
            sys.exit(f"unknown command: {words}")


if __name__ == "__main__":
    main(sys.argv[1:])
