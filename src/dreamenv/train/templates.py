"""Twelve wordings of a domain's system prompt, so that a model does not come to depend on one."""

import random

from dreamenv.core.files import read_text
from dreamenv.core.protocols import Message
from dreamenv.domains import Domain

_USUAL = "You are a world model that plays"
_OPENINGS = (_USUAL, "Simulate", "In this conversation you stand in for", "Predict the behaviour of")


def varied(messages: list[Message], domain: Domain, seed: str) -> list[Message]:
    """One of four openings, with the rules and the action space, without the rules, or without both.

    A world's own template is left as it is.
    """
    system, chance = messages[0]["content"], random.Random(seed)
    if not system.startswith(_USUAL):
        return messages
    optional = read_text(domain.prompt).rstrip().split("\n\n", 2)[1:]
    for part in optional[: chance.randrange(3)]:
        system = system.replace(f"\n\n{part}", "", 1)
    return [Message(role="system", content=chance.choice(_OPENINGS) + system.removeprefix(_USUAL)), *messages[1:]]
