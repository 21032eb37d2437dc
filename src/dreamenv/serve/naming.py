"""How an HTTP client names its episode, seed and task: in the URL's query, or in headers."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from starlette.requests import Request

FIELDS = ("episode", "seed", "task")


@dataclass(frozen=True)
class Choice:
    episode: str | None = None
    seed: int | None = None
    task: str | None = None

    @classmethod
    def of(cls, request: "Request") -> Self:
        for unknown in request.query_params.keys() - FIELDS:
            raise InputError(f"The URL has no option '{unknown[:40]}'. It takes {', '.join(FIELDS)}.")
        episode, seed, task = (_given(request, field) for field in FIELDS)
        if episode is not None and not re.fullmatch(r"[\w.:-]{1,128}", episode, re.ASCII):
            raise InputError("An episode's name is 1 to 128 letters, digits, dots, colons, dashes or underscores.")
        if seed is not None and not re.fullmatch(r"-?\d{1,20}", seed, re.ASCII):
            raise InputError("The seed is a whole number of at most 20 digits.")
        return cls(episode, None if seed is None else int(seed), task or None)


def named(world: str, episode: str) -> str:
    """Its id in the registry. No name can spell a session's id, or one in another world."""
    return f"{world}/name/{episode}"


def of_session(world: str, session: str) -> str:
    return f"{world}/session/{session}"


def _given(request: "Request", field: str) -> str | None:
    values = {*request.query_params.getlist(field), *request.headers.getlist(f"dreamenv-{field}")}
    if len(values) > 1:
        raise InputError(f"The request gives two different values for '{field}'. Give one.")
    return next(iter(values), None)
