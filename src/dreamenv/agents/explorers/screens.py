"""One explorer for every kind of screen. It draws from the moves that the screen offers, and prefers untried ones."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import NamedTuple

from pydantic import JsonValue

from dreamenv.core.trajectory import Turn

_PHRASES = ("call the supplier", "check the stock", "spare keys", "draft 2", "order more", "closed on Sunday", "sale")


class Move(NamedTuple):
    name: str
    """The same for the same move on another screen."""
    weight: float
    actions: Sequence[JsonValue]


class ScreenExplorer:
    def __init__(self, moves: Callable[[str, Random], Iterable[Move]], seed: int) -> None:
        self._moves, self._random = moves, Random(f"explorer {seed}")
        self._tried: Counter[str] = Counter()
        self._planned: list[JsonValue] = []

    async def act(self, screen: str, turns: Sequence[Turn]) -> JsonValue:
        if not self._planned:
            moves = list(self._moves(turns[-1].observation.text if turns else screen, self._random))
            if not moves:
                return None
            move = self._random.choices(moves, [move.weight / (1 + 2 * self._tried[move.name]) for move in moves])[0]
            self._tried[move.name] += 1
            self._planned = list(move.actions)
        return self._planned.pop(0)


def plausible_text(label: str, seen: Iterable[str], random: Random) -> str:
    """What someone might type into a field with this label, given the text in view. Now and then it is a mistake."""
    words: list[str] = [word for text in seen for word in re.findall(r"\b[A-Za-z]{4,12}\b", text)] or ["notes"]
    word, label = random.choice(words), label.lower()
    if random.random() < 0.12:
        return random.choice((word[:-1] + "z", "0", "99", "n/a"))
    if "mail" in label:
        return f"{random.choice(('office', 'team', 'orders', 'info'))}@{word.lower()}.example"
    if re.search(r"quantity|number|amount|count\b|spin", label):
        return str(random.choice((1, 1, 2, 2, 3, 5, 12)))
    if "address" in label:
        return f"{random.randint(1, 99)} {random.choice(('Mill', 'Station', 'Park', 'Harbour'))} Road"
    if re.search("search|find|filter", label):
        return word.lower()
    return random.choice((random.choice(_PHRASES), f"{word} {random.randint(1, 60)}", f"more about {word.lower()}"))
