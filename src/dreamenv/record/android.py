"""A real Android device or emulator, driven over adb and read with `uiautomator dump`."""

import asyncio
import re
import shlex
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from pydantic import JsonValue

from dreamenv.core.errors import InputError, RealEnvironmentError
from dreamenv.core.trajectory import Action, Observation
from dreamenv.domains import find_domain
from dreamenv.record.android_dump import Window, parse_dump
from dreamenv.record.android_views import View, render
from dreamenv.record.calls import Call
from dreamenv.record.screens import Text

ADB_LIMIT = 60
DUMP_ATTEMPTS = 3
DUMP_FILE = "/data/local/tmp/dreamenv.xml"

_PACKAGE = re.compile(r"[A-Za-z]\w*(?:\.[A-Za-z]\w*)+", re.ASCII)
# Where the finger goes: to see what is further down, it moves up.
_SWIPES = {"down": (0, -1), "up": (0, 1), "right": (-1, 0), "left": (1, 0)}


class AndroidEnvironment:
    """`reset` restarts `app`, a package name, and keeps its data. `open_app` opens no other app."""

    def __init__(self, app: str, serial: str | None = None) -> None:
        if not _PACKAGE.fullmatch(app):
            raise InputError(f"'{app}' is not a package name, such as com.android.deskclock.")
        self.app = app
        self._device = ["-s", serial] if serial else []
        self._domain = find_domain("android")
        self._activity = ""
        self._window = Window("", View(""), [])

    def in_app(self) -> bool:
        """Whether the last screen belongs to `app`."""
        return self._window.package == self.app

    async def reset(self) -> str:
        launcher = ("-a", "android.intent.action.MAIN", "-c", "android.intent.category.LAUNCHER")
        said = await self._shell("cmd", "package", "query-activities", "--brief", *launcher, self.app)
        activity = next((word for word in said.split() if word.startswith(f"{self.app}/")), None)
        if not activity:
            raise RealEnvironmentError(
                f"The device has no app {self.app} to launch. List its apps with: adb shell pm list packages"
            )
        self._activity = activity
        await self._shell("am", "force-stop", self.app)
        await self._open_app(self.app)
        return await self._screen()

    async def step(self, action: Action | JsonValue) -> Observation:
        given = self._domain.action(action).root
        if not isinstance(given, dict):
            raise InputError('a device takes only JSON actions, such as {"action_type": "click", "index": 2}.')
        if not self._activity:
            raise RealEnvironmentError("The app is not open. Call reset() first.")
        arguments = {name: value for name, value in given.items() if name != "action_type" and value is not None}
        await Call(str(given["action_type"]), named=arguments).bind(_ACTIONS, self)()
        return Observation(text=await self._screen())

    async def close(self) -> None:
        self._activity = ""

    async def _click(self, index: int) -> None:
        if view := self._view(index):
            await self._shell("input", "tap", *_centre(view))

    async def _long_press(self, index: int) -> None:
        if view := self._view(index):
            await self._shell("input", "swipe", *_centre(view), *_centre(view), 1000)

    async def _input_text(self, text: Text, index: int | None = None) -> None:
        pieces = typed_pieces(text)
        if index is not None:
            if not self._view(index):
                return
            await self._click(index)
        for piece in pieces:
            await self._shell("input", "text", piece)

    async def _scroll(self, direction: Literal["up", "down", "left", "right"], index: int | None = None) -> None:
        if view := self._window.frame if index is None else self._view(index):
            (x, y), (left, top, right, bottom) = _centre(view), view.bounds
            dx, dy = _SWIPES[direction][0] * ((right - left) // 4), _SWIPES[direction][1] * ((bottom - top) // 4)
            await self._shell("input", "swipe", x - dx, y - dy, x + dx, y + dy, 400)

    async def _open_app(self, app_name: Text) -> None:
        if app_name.lower() not in (self.app.lower(), self.app.rpartition(".")[2].lower()):
            raise InputError(f"open_app opens only the app that is being recorded, {self.app}.")
        await self._shell("am", "start", "-W", "-n", self._activity)

    async def _wait(self) -> None:
        await asyncio.sleep(1)

    def _view(self, index: int) -> View | None:
        return self._window.views[index] if 0 <= index < len(self._window.views) else None

    async def _screen(self) -> str:
        # uiautomator waits for the screen to rest. If it gives up, it says so, writes nothing and still exits with 0.
        script = f"rm -f {DUMP_FILE}; uiautomator dump {DUMP_FILE} 2>&1; cat {DUMP_FILE} 2>/dev/null; rm -f {DUMP_FILE}"
        for _ in range(DUMP_ATTEMPTS):
            said = await self._adb(script)
            if window := parse_dump(said):
                self._window = window
                return render(window.views)
        raise RealEnvironmentError(
            f"uiautomator could not read the screen: {said.strip()[:200]!r}. Unlock the device and turn animations off."
        )

    async def _shell(self, *words: str | int) -> str:
        """adb hands the device's shell one string, so each word is quoted."""
        return await self._adb(shlex.join(map(str, words)))

    async def _adb(self, script: str) -> str:
        if not (adb := shutil.which("adb")):
            raise RealEnvironmentError("adb is not on PATH. Install it (on Debian: apt-get install adb).")
        process = await asyncio.create_subprocess_exec(
            *(adb, *self._device, "shell", script),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            output, errors = await asyncio.wait_for(process.communicate(), ADB_LIMIT)
        except TimeoutError:
            raise RealEnvironmentError(f"The device did not answer adb in {ADB_LIMIT} seconds.") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
        if process.returncode:
            said = (errors or output).decode(errors="replace").strip()[:300]
            raise RealEnvironmentError(f"adb failed: {said}. Check `adb devices`, and choose one with --serial.")
        return output.decode(errors="replace")


def _key(name: str) -> Callable[[AndroidEnvironment], Awaitable[object]]:
    return lambda device: device._shell("input", "keyevent", f"KEYCODE_{name}")


_ACTIONS: dict[str, Callable[..., Awaitable[object]]] = {
    "click": AndroidEnvironment._click,
    "long_press": AndroidEnvironment._long_press,
    "input_text": AndroidEnvironment._input_text,
    "scroll": AndroidEnvironment._scroll,
    "open_app": AndroidEnvironment._open_app,
    "navigate_back": _key("BACK"),
    "navigate_home": _key("HOME"),
    "keyboard_enter": _key("ENTER"),
    "wait": AndroidEnvironment._wait,
}


def typed_pieces(text: str) -> list[str]:
    """Arguments for `input text`. It reads %s as a space and has no escape, so a literal %s is sent in two parts."""
    if not re.fullmatch(r"[ -~\n\t]*", text):
        raise InputError("input_text: adb can type only ASCII text.")
    return [piece.replace(" ", "%s") for piece in re.split(r"(?<=%)(?=s)", text) if piece]


def _centre(view: View) -> tuple[int, int]:
    left, top, right, bottom = view.bounds
    return (left + right) // 2, (top + bottom) // 2
