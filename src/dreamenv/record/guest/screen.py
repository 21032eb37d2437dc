"""Bash in tmux, driven through one control-mode connection.

Whether a program wants input is asked of the kernel, never guessed from the screen: the terminal is in raw mode, as
line editors and pagers set it, it holds no unread keys, and its foreground processes are asleep and stay so.
"""

from __future__ import annotations

import os
import select
import subprocess
import termios
import time
from pathlib import Path

from . import processes

ROWS, COLUMNS = 40, 160
POLL_SECONDS = 0.001
PROGRAM_QUIET_SECONDS = 0.05
"""Programs other than the shell may draw after a short timer."""
GRACE_SECONDS = 2.0
"""Past its duration, for a program that is still computing, so that a busy machine records the same screen."""

_SHELL = ["env", "-u", "TMUX", "-u", "TMUX_PANE", "sh", "-c", "while :; do bash; done"]


class Screen:
    def open(self, folder: str) -> str:
        session = ["new-session", "-f", "no-output", "-x", str(COLUMNS), "-y", str(ROWS)]
        self._tmux = subprocess.Popen(
            ["tmux", "-u", "-C", "-S", "/run/state/tmux", *session, *processes.LIMITED, *_SHELL],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._above: list[str] = []
        self._reply()
        server, tty = self._ask('display -p "#{pid} #{pane_tty}"')[0][0].split()
        self._server, self._tty = int(server), os.open(tty, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        self._wait(10, time.monotonic() + 10)
        return self._capture()

    def press(self, presses: list[tuple[str, bool, float]], most: float) -> str:
        end = time.monotonic() + most
        for keys, is_name, duration in presses:
            seconds = max(min(duration, end - time.monotonic()), 0)
            if keys:
                self._send(keys, is_name)
            elif self._wants_input(self._foreground()):  # nothing will come back, so the wait is for time itself
                time.sleep(seconds)
                seconds = 0
            self._wait(seconds, end)
        return self._capture()

    def _send(self, keys: str, is_name: bool) -> None:
        # As octal escapes, so that tmux reads nothing in them as its own syntax. Those cannot spell NUL.
        parts = ["".join(f"\\{byte:03o}" for byte in part.encode()) for part in keys.split("\0")]
        commands = [f'send-keys {"" if is_name else "-l"} -- "{part}"' for part in parts]
        self._ask(*[command for typed in commands for command in ("send-keys C-@", typed)][1:])

    def _wait(self, seconds: float, end: float) -> None:
        deadline, last, since = time.monotonic() + seconds, None, 0.0
        while True:
            # A round trip makes tmux poll the terminal, so once it sleeps again nothing is left in transit.
            self._ask("display -p .")
            time.sleep(POLL_SECONDS)
            foreground, now = self._foreground(), time.monotonic()
            wants_input, naps = self._wants_input(foreground), _naps(foreground)
            if naps is None or naps != last:
                last, since = naps, now
            elif self._tmux_sleeps():
                at_shell = wants_input and [process.name for process in foreground] == ["bash"]
                if at_shell or ((wants_input or now > deadline) and now - since > PROGRAM_QUIET_SECONDS):
                    return
            if now > min(deadline + GRACE_SECONDS, end):
                return
            time.sleep(min(max(now - deadline + seconds, 0) / 10, 0.01))  # look less often at a long command

    def _foreground(self) -> list[processes.Process]:
        return [process for process in processes.table() if process.group == process.foreground]

    def _wants_input(self, foreground: list[processes.Process]) -> bool:
        try:
            unread = select.select([self._tty], [], [], 0)[0]
            is_raw = not termios.tcgetattr(self._tty)[3] & termios.ICANON
        except termios.error:
            raise OSError("its terminal was closed") from None
        return is_raw and not unread and bool(foreground) and not any(map(_on_a_timer, foreground))

    def _tmux_sleeps(self) -> bool:
        return Path(f"/proc/{self._server}/stat").read_text().rpartition(") ")[2].startswith("S")

    def _capture(self) -> str:
        """The screen from the last line that the previous capture ended on."""
        alternate, shown, everything, _ = self._ask(
            'display -p "#{alternate_on}"', "capture-pane -p -J", "capture-pane -p -J -S -", "clear-history"
        )
        shown, everything = _trimmed(shown), _trimmed(everything)
        if alternate == ["1"]:  # a full-screen program
            return "\n".join(shown)
        new = everything[len(self._above) :] if everything[: len(self._above)] == self._above else []
        self._above = shown[:-1]
        return "\n".join(new if 0 < len(new) < len(shown) else shown)

    def _ask(self, *commands: str) -> list[list[str]]:
        assert self._tmux.stdin
        self._tmux.stdin.write(" ; ".join(commands).encode() + b"\n")
        self._tmux.stdin.flush()
        return [self._reply() for _ in commands]

    def _reply(self) -> list[str]:
        assert self._tmux.stdout
        guard = ""
        lines: list[str] = []
        for raw in self._tmux.stdout:
            line = raw.decode(errors="replace").removesuffix("\n")
            if not guard and line.startswith("%begin "):
                guard, lines = line.removeprefix("%begin"), []
            elif guard and line == f"%end{guard}":
                return lines
            elif guard and line == f"%error{guard}":
                break
            else:
                lines.append(line)
        raise OSError(f"tmux stopped: {' '.join(lines[-3:])}")


def _naps(foreground: list[processes.Process]) -> list[str] | None:
    """A value that stays the same only while none of the processes runs. None if one is running now."""
    counts = []
    try:
        for process in foreground:
            lines = Path(f"/proc/{process.pid}/status").read_text(errors="replace").splitlines()
            counts += [f"{process.pid} {line}" for line in lines if "ctxt_switches" in line]
            if any(line.startswith(("State:\tR", "State:\tD")) for line in lines):
                return None
    except OSError:
        return None
    return counts or None


def _on_a_timer(process: processes.Process) -> bool:
    """As `top` is before it first draws, or a `sleep` that feeds a pager."""
    try:
        return "nanosleep" in Path(f"/proc/{process.pid}/wchan").read_text()
    except OSError:
        return False


def _trimmed(lines: list[str]) -> list[str]:
    return "\n".join(line.rstrip() for line in lines).rstrip().split("\n")
