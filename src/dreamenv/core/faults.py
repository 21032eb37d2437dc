"""Faults as a world file declares them."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from dreamenv.core.errors import near_miss
from dreamenv.core.trajectory import Turn
from dreamenv.core.written import Pattern, Written

KINDS = {
    "error": "the call fails, and does nothing",
    "rate_limit": "the call is turned away for now",
    "timeout": "the call times out, and does nothing",
    "lost_reply": "a write takes effect, but seems to time out",
    "expired": "permission has run out, from this call on",
    "disk_full": "a write fails for lack of space",
    "paginate": "a read comes a page at a time",
    "truncated": "the result is cut off, and says so",
    "incomplete": "the result lacks its last items, and does not say so",
    "partial": "some items of a batch fail, and the rest take effect",
    "stale": "a read gives the answer from before the last change",
    "dialog": "a dialog is in the way",
    "load_failure": "the page fails to load until it is reloaded",
}

Count = Annotated[int, Field(ge=1, strict=True)]


class Calls(Written):
    """Selects calls. All that is given must hold."""

    tool: str | None = Field(default=None, min_length=1)
    arguments: dict[str, JsonValue] = {}
    """Each of these has this value."""
    pattern: Pattern | None = None
    """A regular expression, searched for in the command or the action's text."""

    @property
    def selects_all(self) -> bool:
        return not (self.tool or self.arguments or self.pattern)


class Fault(Calls):
    """With neither `rate` nor `nth`, it fires at every call that it selects."""

    kind: str
    rate: float | None = Field(default=None, ge=0, le=1)
    nth: Count | None = None
    """Among the calls selected, counted from the start of the episode."""
    burst: Count | None = None
    """How many selected calls in a row it lasts for."""
    until: Calls | None = None
    """The call that ends it, such as one that renews a token."""
    message: str | None = Field(default=None, min_length=1)
    size: Count | None = None
    """Items in a page or an incomplete result, characters in a truncated one, or items of a batch that fail."""

    @field_validator("kind")
    @classmethod
    def _is_known(cls, given: str) -> str:
        if (kind := given.lower().replace("-", "_")) not in KINDS:
            raise ValueError(f"unknown kind '{given}'.{near_miss(given, KINDS)} Use {', '.join(KINDS)}")
        return kind

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.selects_all and self.rate is None and self.nth is None:
            raise ValueError("say which calls it strikes, with 'tool', 'arguments', 'pattern', 'rate' or 'nth'")
        if self.rate is not None and self.nth is not None:
            raise ValueError("give 'rate' or 'nth', not both")
        if self.until and self.until.selects_all:
            raise ValueError("'until' should name a 'tool', 'arguments' or a 'pattern'")
        if self.until and self.rate is None and self.nth is None:
            raise ValueError("with 'until', say when it begins, as in 'nth: 1'")
        if self.size and self.kind not in ("paginate", "truncated", "incomplete", "partial"):
            raise ValueError(f"'size' means nothing for the kind {self.kind}")
        if self.message and self.kind in ("paginate", "incomplete", "stale"):
            raise ValueError(f"the kind {self.kind} shows no 'message'")
        return self

    def written(self) -> dict[str, JsonValue]:
        """As a world file would hold it."""
        return {"kind": self.kind, **self.model_dump(exclude_defaults=True)}


def schedule(turns: Iterable[Turn]) -> list[Fault]:
    """One fault for each firing in a run, with no chance left. With the run's seed, they replay it exactly."""
    firings = (turn.observation.fault for turn in turns)
    return [Fault.model_validate(firing.pin) for firing in firings if firing and firing.pin]
