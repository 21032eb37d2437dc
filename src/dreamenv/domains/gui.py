"""Android, web and desktop: an action in, the next accessibility tree out. Any action may change the screen."""

import json
import re
from dataclasses import dataclass

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.files import json_or_none
from dreamenv.core.trajectory import Action
from dreamenv.core.world import World
from dreamenv.domains.base import Domain
from dreamenv.domains.tools import tool_call


@dataclass(frozen=True)
class Gui(Domain):
    has_screen: bool = True

    def first_screen(self, world: World) -> str:
        return (world.screen or (world.state if isinstance(world.state, str) else "")).rstrip("\n")

    def opening(self, action: Action, screen: str) -> str:
        """A heading or a row of column names, which every screen in that format has."""
        fixed = re.match(r"### Page\n- Page URL:|tag\tname\t.*\n|\[0\](?= )", screen)
        return fixed[0] if fixed else ""

    def flaw(self, text: str, screen: str) -> str | None:
        if not text.strip():
            return "a screen cannot be empty"
        if _marks(screen) and not _marks(screen) & _marks(text):
            return "the screen is not in this world's representation"
        return None


class Android(Gui):
    def normalise(self, value: JsonValue) -> JsonValue:
        if isinstance(value, str) and value.lstrip().startswith("{"):
            value = json_or_none(value)
        if isinstance(value, dict) and "name" in value and "action_type" not in value:
            call = Action(tool_call(value))
            value = {"action_type": call.name, **call.arguments}
        if isinstance(value, dict) and isinstance(value.get("action_type"), str):
            return value
        if isinstance(value, str) and value.strip():
            return value
        raise InputError('an Android action is {"action_type": "click", "index": 2}, or a string such as "key BACK".')


class Web(Gui):
    def normalise(self, value: JsonValue) -> JsonValue:
        return tool_call(value) if isinstance(value, dict) else super().normalise(value)

    def write(self, action: Action) -> tuple[str, str]:
        if not action.name:
            return super().write(action)
        arguments = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in action.arguments.items())
        return self.language, f"{action.name}({', '.join(arguments)})"


_MARKS = {"table": r"\t.*\t", "playwright": r"\[ref=|^### ", "ids": r"^\s*\[\w+\] ", "markup": r"^\s*<\w"}


def _marks(screen: str) -> set[str]:
    """The signs of each tree format that the screen bears."""
    return {name for name, mark in _MARKS.items() if re.search(mark, screen, re.MULTILINE)}
