"""One request's decoding.

Each position is sampled from the network's own distribution with that position's own random number, and a draft
token counts only if it is the one sampled. So drafts and other requests change how long a reply takes, never
what it says.
"""

import random
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING

import torch

from dreamenv.models.drafts import Drafter
from dreamenv.models.settings import Settings

if TYPE_CHECKING:
    from dreamenv.models.grammar import Grammar

NEGLIGIBLE = 30
"""Tokens that are e to this power less likely than the best are together too little for float32 to hold."""


@dataclass(eq=False)
class Job:
    prompt: list[int]
    settings: Settings
    seed: int
    limit: int
    ends: Collection[int] = ()
    similar: Iterable[Sequence[int]] = ()
    """Prompts that part from this one where later ones will."""
    grammar: "Grammar | None" = None
    done: Future[None] = field(default_factory=Future)
    """Any thread may cancel it."""

    def __post_init__(self) -> None:
        self._drafter, self._chance = Drafter(self.prompt), random.Random(self.seed)
        self.context = self._drafter.context
        self.cached = 0
        """How many of the prompt's tokens did not have to be read."""

    @property
    def output(self) -> list[int]:
        return self.context[len(self.prompt) :]

    def draft(self, boldness: float, most: int) -> list[int]:
        room = len(self.prompt) + self.limit - len(self.context) - 1
        draft = list(takewhile(lambda token: token not in self.ends, self._drafter.draft(boldness)[: min(most, room)]))
        return self.grammar.allowed_part(draft) if self.grammar else draft

    def advance(self, logits: torch.Tensor, draft: list[int]) -> bool:
        """Sample as far as the draft was right, and one token more. True if that ends the reply."""
        for scores, guess in zip(logits, [*draft, None], strict=True):
            token = _sample(self.grammar.mask(scores) if self.grammar else scores, self.settings, self._chance.random())
            self._drafter.extend([token])
            if self.grammar:
                self.grammar.take(token)
            if self.take(token) or len(self.context) >= len(self.prompt) + self.limit:
                return True
            if token != guess:
                break
        return False

    def take(self, token: int) -> bool:
        """True if the reply ends with this token."""
        return token in self.ends


def _sample(logits: torch.Tensor, settings: Settings, chance: float) -> int:
    """Temperature, then top-k, then top-p, as transformers applies them."""
    scores = logits.float().numpy(force=True)  # numpy searches one row many times faster than torch
    best = int(scores.argmax())
    if settings.temperature == 0:
        return best
    [tokens] = (scores >= scores[best] - NEGLIGIBLE * settings.temperature).nonzero()
    likeliest, order = torch.from_numpy(scores[tokens]).topk(min(settings.top_k or len(tokens), len(tokens)))
    mass = (likeliest / settings.temperature).softmax(0).cumsum(0).numpy()
    last = min(int((mass < settings.top_p).sum()), len(mass) - 1)
    return int(tokens[int(order[min(int((mass <= chance * mass[last]).sum()), last)])])
