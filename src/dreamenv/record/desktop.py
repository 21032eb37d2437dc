"""A real desktop program on a virtual screen, read through AT-SPI. All of it runs in a sandbox."""

import asyncio
import importlib.util
import json
import shlex
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from dreamenv.core.errors import InputError, RealEnvironmentError, install_advice
from dreamenv.core.files import json_or_none, read_text
from dreamenv.core.trajectory import Action, Observation
from dreamenv.core.world import World
from dreamenv.domains import find_domain
from dreamenv.record.desktop_actions import xdotool_commands
from dreamenv.record.sandbox import Limits, Sandbox, installed
from dreamenv.record.screens import clip, settled

HEADER = "tag\tname\ttext\tclass\tdescription\tposition (top-left x&y)\tsize (w&h)"
HOME = "/root"
QUIET = 0.2
START_LIMIT = 30
COMMAND_LIMIT = 60

_PACKAGES = {"Xvfb": "xvfb", "xdotool": "xdotool", "dbus-daemon": "dbus-daemon at-spi2-core", "openbox": "openbox"}
_LIMITS = Limits(seconds=600, processes=512, output=2**24)
_STATE = "/run/state"
_VARIABLES = (
    f"export DISPLAY=:0 XDG_RUNTIME_DIR={_STATE} DBUS_SESSION_BUS_ADDRESS=unix:path={_STATE}/bus "
    f"FONTCONFIG_FILE={_STATE}/fonts.conf GSETTINGS_BACKEND=memory GTK_OVERLAY_SCROLLING=0 "
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1; "
)
_LAYOUT = {"filler", "panel", "scroll pane", "viewport", "split pane", "separator", "menu bar", "tool bar", "unknown"}
_SHOWN_STATES = ("active", "focused", "checked", "selected")


class DesktopEnvironment:
    """`command` starts in a home folder that holds only `files`, and that is thrown away at each reset."""

    def __init__(self, command: Sequence[str], files: Mapping[str, str] | None = None) -> None:
        if not command:
            raise InputError("name a program to run on the desktop.")
        self._command = list(command)
        self._domain = find_domain("os")
        self._sandbox = Sandbox(World(domain="os", root=HOME, files=dict(files or {})), _LIMITS)

    async def reset(self) -> str:
        for program, package in _PACKAGES.items():
            if not installed(program):
                raise RealEnvironmentError(f"The desktop needs {program}. Install it: apt-get install {package}")
        if not installed(self._command[0]):
            raise RealEnvironmentError(f"{self._command[0]} is not installed. The desktop runs only programs in /usr.")
        tools = _tools()
        await self._sandbox.start()
        await self._sandbox.ask("populate", root=_STATE, files=tools)
        session = f"bash {_STATE}/session.sh {shlex.join(self._command)} >{_STATE}/log 2>&1 || touch {_STATE}/failed"
        await self._sandbox.run(_VARIABLES + session, background=True)
        deadline = time.monotonic() + START_LIMIT
        while await self._read() in (None, HEADER):
            if time.monotonic() > deadline or (await self._sandbox.run(f"test -e {_STATE}/failed")).code == 0:
                said = (await self._sandbox.run(f"tail -n 1 {_STATE}/log")).output.strip()[:300]
                raise RealEnvironmentError(
                    f"{self._command[0]} showed no window through AT-SPI. It must be a program with accessibility "
                    f"support, and at-spi2-core must be installed. The last message was: {said or '(none)'}"
                )
            await asyncio.sleep(0.1)
        return await self._screen()

    async def step(self, action: Action | JsonValue) -> Observation:
        for arguments in xdotool_commands(self._domain.action(action).text):
            done = await self._sandbox.run(f"{_VARIABLES}timeout {COMMAND_LIMIT} xdotool {shlex.join(arguments)}")
            if done.code != 0:
                raise RealEnvironmentError(f"xdotool {arguments[0]} failed: {done.output.strip() or 'out of time'}.")
        return Observation(text=await self._screen())

    async def close(self) -> None:
        await self._sandbox.close()

    async def _screen(self) -> str:
        if screen := await settled(self._read, QUIET):
            return screen
        raise RealEnvironmentError(f"{self._command[0]} has stopped answering through AT-SPI.")

    async def _read(self) -> str | None:
        done = await self._sandbox.run(f"{_VARIABLES}timeout {COMMAND_LIMIT} python3 -S {_STATE}/atspi.py")
        nodes = json_or_none(done.output)
        return render(nodes) if isinstance(nodes, list) else None


def render(nodes: Iterable[Mapping[str, Any]]) -> str:
    """A row for each node that is on the screen and is more than layout. States go before the description."""
    rows = [HEADER]
    for node in nodes:
        x, y, width, height = node["box"]
        name, text = node["name"].strip(), node["text"]
        if min(x + width, y + height, width - 1, height - 1) <= 0 or (node["role"] in _LAYOUT and not (name or text)):
            continue
        notes = [state for state in _SHOWN_STATES if state in node["states"]]
        notes += [] if "sensitive" in node["states"] else ["disabled"]
        notes += filter(None, [node["description"].strip()])
        cells = (node["role"].replace(" ", "-"), _cell(name), _cell(text) or '""', "", _cell(", ".join(notes)))
        rows.append("\t".join((*cells, f"({x}, {y})", f"({width}, {height})")))
    return clip("\n".join(rows))


def _cell(text: str) -> str:
    """Quoted as JSON if it would otherwise break the row, or be taken for a quoted cell."""
    if text.isprintable() and not text.startswith('"'):
        return text
    return json.dumps(text, ensure_ascii=False).translate({0x85: r"\u0085", 0x2028: r"\u2028", 0x2029: r"\u2029"})


def _tools() -> dict[str, str]:
    """The sandbox sees no virtual environment, so jeepney, which is pure Python, is copied in with our scripts."""
    library = importlib.util.find_spec("jeepney")
    if not (library and library.origin):
        raise RealEnvironmentError(f"Recording a desktop needs jeepney. {install_advice('os')}")
    root, ours = Path(library.origin).parent, Path(__file__).with_name("desktop_guest")
    tools = {f"jeepney/{file.relative_to(root)}": read_text(file) for file in root.rglob("*.py")}
    return tools | {name: read_text(ours / name) for name in ("session.sh", "openbox.xml", "atspi.py")}
