"""What a domain is: a prompt, a way to write actions, and a few rules about them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Action, Observation
from dreamenv.core.world import Tool, World

PROMPTS = Path(__file__).parent / "prompts"


class Effect(Enum):
    READ = "read"
    VOLATILE = "volatile"
    """A read whose answer moves by itself."""
    WRITE = "write"
    UNSETTLE = "unsettle"
    """A write after which no later action can be trusted to be a read, such as starting a background job."""


@dataclass(frozen=True)
class Domain:
    """As it stands, free-text actions that all count as writes. Subclass it to say more."""

    name: str
    prompt: Path
    """A Jinja template that describes the job and the action space."""
    language: str = ""
    """Of the code fence around an action that is not JSON."""
    tools: tuple[Tool, ...] = ()
    """The action space of a world that lists no tools."""
    calls_tools: bool = False
    has_screen: bool = False
    """Whether each observation is a screen that replaces the last."""
    reads_show_start: bool = False
    """Whether recordings whose reads agree may be taken to have had the same start."""

    def action(self, value: Action | JsonValue) -> Action:
        """`value` in the one form that this domain's histories and keys use."""
        try:
            action = Action(self.normalise(value.root if isinstance(value, Action) else value))
            json.dumps(action.root, ensure_ascii=False, allow_nan=False).encode()
        except ValueError:
            raise InputError(
                "an action must be JSON data with valid Unicode and finite numbers, nested at most 200 deep."
            ) from None
        return action

    def normalise(self, value: JsonValue) -> JsonValue:
        if not isinstance(value, str) or not value.strip():
            raise InputError(f"an action in the {self.name} domain is a string that is not empty.")
        return value

    def write(self, action: Action) -> tuple[str, str]:
        """The language and content of the action's code fence."""
        if isinstance(action.root, str):
            return self.language, action.root
        return "json", json.dumps(action.root, indent=2, ensure_ascii=False)

    def label(self, action: Action) -> str:
        """The action as a person would say it. Actions are matched to examples and state by these words."""
        return f"{action.name} {json.dumps(action.arguments, ensure_ascii=False)}" if action.name else action.text

    def brief(self, action: Action) -> str:
        """The action in as few words as tell it from any other, for a plain model."""
        return self.label(action)

    def key(self, action: Action) -> str:
        """Equal for actions that must get the same answer."""
        return action.text

    def first_screen(self, world: World) -> str:
        return world.screen

    def shows_screen(self, turn: int) -> bool:
        """Whether this turn's message starts with the current screen."""
        return self.has_screen

    def effect(self, action: Action, tools: Mapping[str, Tool], before: str, after: str) -> Effect:
        """What the action did, given the screens around it. In doubt, it wrote."""
        tool = tools.get(action.name)
        if tool is None or not tool.reads:
            return Effect.WRITE
        return Effect.VOLATILE if tool.volatile else Effect.READ

    def recalls(self, action: Action) -> bool:
        """Whether the answer depends on earlier reads as well as writes, as `echo $?` does."""
        return False

    def observation(self, text: str) -> Observation:
        return Observation(text=text)

    def opening(self, action: Action, screen: str) -> str:
        """How the observation is certain to begin. A plain model is started with it."""
        return ""

    def ending(self, action: Action, screen: str, text: str) -> int | None:
        """Where a plain model's observation is certain to end, if it has got that far."""
        return None

    def flaw(self, text: str, screen: str) -> str | None:
        """Why a predicted observation cannot be right, if it cannot."""
        return None
