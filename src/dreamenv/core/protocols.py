"""The contracts between the layers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypedDict

from pydantic import JsonValue

from dreamenv.core.trajectory import Action, Observation, Turn, Usage


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    """A final assistant message is continued, and the reply includes it."""
    seed: int = 0
    max_tokens: int | None = None
    """For a model whose settings name no limit."""
    ending: Callable[[str], int | None] = lambda text: None
    """Where the reply so far has come to its end, if it has. A model may stop there."""
    is_retry: bool = False
    """An earlier reply was unusable, so a model may sample more freely."""
    output_schema: dict[str, Any] | None = None
    """Of the tool whose result has been begun. A model may keep to it, so long as it can still write an error."""
    on_text: Callable[[str, str], object] | None = None
    """A model may call it, on the caller's event loop, with the reply's text and reasoning so far."""

    @property
    def begun(self) -> str:
        return self.messages[-1]["content"] if self.messages[-1]["role"] == "assistant" else ""


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str = ""
    finished: bool = True
    """False when the reply was cut off rather than ended by the model."""
    usage: Usage = field(default_factory=Usage)


class Model(Protocol):
    """Messages in, a reply out."""

    @property
    def plain(self) -> bool:
        """True for a model that writes the observation directly, with no reasoning and no tags."""

    def identity(self) -> JsonValue:
        """Everything about the model that affects its answers. Stored answers are keyed on it."""

    async def window(self) -> int:
        """How many tokens the prompt and the reply may hold together."""

    async def complete(self, request: Request) -> Reply: ...

    async def aclose(self) -> None:
        """Release connections. The model can still be used afterwards."""


class Environment(Protocol):
    """Something an agent acts in, real or simulated."""

    async def reset(self) -> str:
        """Go back to the start and return the first screen, or '' where there is none."""

    async def step(self, action: Action | JsonValue) -> Observation: ...

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Case:
    """One step whose real answer is known."""

    domain: str
    messages: Sequence[Message]
    """What the model is shown, ending with the action."""
    truth: str
    before: str = ""
    """The observation before this one, or the first screen."""


class Scorer(Protocol):
    async def score(self, case: Case, prediction: str) -> Mapping[str, float] | None:
        """Named scores from 0 to 1. A bad prediction scores low; None means that the scorer itself failed."""


class Agent(Protocol):
    """Whoever chooses the actions in one episode: a person, a script, an explorer or a language model."""

    async def act(self, screen: str, turns: Sequence[Turn]) -> Action | JsonValue:
        """The next action, or None when done. `screen` is what `reset` returned."""
