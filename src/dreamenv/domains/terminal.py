"""A terminal: keystrokes in, the screen out."""

import json
import re
from collections.abc import Mapping
from typing import Any, cast

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Action
from dreamenv.core.world import Tool, World
from dreamenv.domains import shell
from dreamenv.domains.base import Domain, Effect

KEY_NAME = re.compile(r"(?:[CMS]-)+\S+|Enter|Escape|Tab|BSpace|Space|Up|Down|Left|Right|Home|End|[NP]Page|F\d\d?")
_SHELL_PROMPT = re.compile(r"(?:\(\S+\) )?(?:\[?[\w.-]+@[\w.-]+[: ][^#$%\n]*[#$%]|\$|bash-[\d.]+[#$]) ?")


class Terminal(Domain):
    def normalise(self, value: JsonValue) -> JsonValue:
        if isinstance(value, str):
            as_is = not value or value.endswith("\n") or KEY_NAME.fullmatch(value)
            value = {"keystrokes": value if as_is else value + "\n"}
        return [_press(press) for press in (value if isinstance(value, list) else [value])]

    def label(self, action: Action) -> str:
        return "".join(_keystrokes(action)).removesuffix("\n")

    def brief(self, action: Action) -> str:
        command = (_command(action) or "").removesuffix("\n")
        return command if command.strip() else f"Keys: {json.dumps(_keystrokes(action), ensure_ascii=False)}"

    def key(self, action: Action) -> str:
        command = _command(action)
        # A plain read prints the same however long the agent waits for it.
        return command if command is not None and shell.effect(command) is Effect.READ else action.text

    def first_screen(self, world: World) -> str:
        return world.screen.rstrip("\n") or f"root@host:{world.root}#"

    def shows_screen(self, turn: int) -> bool:
        return turn == 1

    def effect(self, action: Action, tools: Mapping[str, Tool], before: str, after: str) -> Effect:
        typed = shell.effect("".join(_keystrokes(action)))
        # Away from a prompt, `ls` is input to some other program, or has not finished.
        at_shell = _command(action) is not None and _prompt(before) and _prompt(after)
        return typed if at_shell or typed is Effect.UNSETTLE else Effect.WRITE

    def recalls(self, action: Action) -> bool:
        return _command(action) is None or shell.recalls("".join(_keystrokes(action)))

    def opening(self, action: Action, screen: str) -> str:
        prompt, command = _prompt(screen), _command(action)
        if not prompt or command is None or command.strip() in ("clear", "reset"):
            return ""
        return f"{prompt} {command.splitlines()[0]}\n"

    def ending(self, action: Action, screen: str, text: str) -> int | None:
        user, colon, _ = _prompt(screen).partition(":")
        if not (colon and self.opening(action, screen)) or "\n" in self.label(action):
            return None
        next_prompt = re.search(rf"\n{re.escape(user)}:[^\n#$]*[#$]", text)
        return next_prompt.end() if next_prompt else None

    def flaw(self, text: str, screen: str) -> str | None:
        types_on = re.search(r'^```\w*\n\[\s*\{\s*"keystrokes"', text, re.MULTILINE)
        return "the model wrote an action instead of the screen" if types_on else None


def _press(value: JsonValue) -> JsonValue:
    if isinstance(value, dict) and value.keys() <= {"keystrokes", "duration"}:
        keystrokes, duration = value.get("keystrokes"), value.get("duration", 1.0)
        if isinstance(keystrokes, str) and isinstance(duration, int | float) and 0 <= duration < 1e9:
            return {"keystrokes": keystrokes, "duration": float(duration)}
    raise InputError('a terminal action is a command such as "ls", or [{"keystrokes": "ls\\n", "duration": 0.1}].')


def _keystrokes(action: Action) -> list[str]:
    return [press["keystrokes"] for press in cast(list[Any], action.root)]


def _command(action: Action) -> str | None:
    """The lines typed, if the action is nothing but whole lines of printable text."""
    presses = _keystrokes(action)
    lines = presses and all(keys.endswith("\n") and keys.replace("\n", "").isprintable() for keys in presses)
    return "".join(presses) if lines else None


def working_folder(screen: str, otherwise: str) -> str:
    """As the prompt that ends the screen shows it. Away from a prompt there is none."""
    prompt = _prompt(screen)
    folder = re.search(r":(/[^#$%]*)", prompt)
    return folder[1] if folder else prompt and otherwise


def _prompt(screen: str) -> str:
    """The shell prompt that ends the screen, or ''."""
    last = screen.rstrip().rpartition("\n")[2]
    return last if _SHELL_PROMPT.fullmatch(last) else ""
