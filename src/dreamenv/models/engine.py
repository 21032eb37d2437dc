"""Decoding that keeps its cache between requests and checks drafts copied from the context.

Each position is sampled from the network's own distribution with that position's own random number, and a
draft token counts only if it is the one sampled. So drafts change how long a reply takes, never what it says.
"""

import copy
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from dreamenv.models.attention import stack_query_heads
from dreamenv.models.drafts import Drafter
from dreamenv.models.settings import Settings
from dreamenv.models.tokens import shared_length

PREFILL_CHUNK = 2048
KEPT_LANDMARKS = 6
MAX_BACKLOG = 32
"""Accepted tokens that a recurrent network may have to read again beside a new draft."""

Snapshot = dict[int, Any]


class Engine:
    def __init__(self, network: Any) -> None:
        stack_query_heads(network)
        self.network = network
        self.passes = 0
        self._clear()
        # Recurrent and sliding layers forget, so they cannot be cropped. They go back by saved copies.
        self._forgetful = [index for index, layer in enumerate(self._cache.layers) if type(layer) is not DynamicLayer]
        self.needs_landmarks = bool(self._forgetful)

    def _clear(self) -> None:
        self._cache = DynamicCache(config=self.network.config)
        self._tokens: list[int] = []
        self._landmarks: dict[int, Snapshot] = {}

    @torch.inference_mode()
    def prefill(self, prompt: list[int], similar: Iterable[Sequence[int]] = ()) -> int:
        """Read most of `prompt`, saving the state where each `similar` prompt leaves it. Returns the tokens reused."""
        reused = min(shared_length(self._tokens, prompt), len(prompt) - 1)
        if self._forgetful and reused < len(self._tokens):
            reused = max((length for length in self._landmarks if length <= reused), default=0)
        self._rewind(reused, copy.deepcopy(self._landmarks.get(reused, {})) if reused < len(self._tokens) else {})
        for landmark in sorted({min(shared_length(prompt, other), len(prompt) - 1) for other in similar}):
            if landmark > len(self._tokens):
                self._read(prompt[:landmark])
                self._landmarks[landmark] = self._snapshot()
        for length in sorted(self._landmarks)[1:-KEPT_LANDMARKS]:
            del self._landmarks[length]
        if self._forgetful or len(prompt) - len(self._tokens) > PREFILL_CHUNK:
            self._read(prompt[:-1])
        return reused

    @torch.inference_mode()
    def generate(self, prompt: list[int], settings: Settings, seed: int, limit: int) -> Iterator[int]:
        """Up to `limit` tokens after `prompt`, which has been through `prefill`."""
        drafter, chance = Drafter(prompt), random.Random(seed)
        context, end = drafter.context, len(prompt) + limit
        while len(context) < end:
            held = len(self._tokens)
            backlog = context[held:]
            draft = [] if self._forgetful and len(backlog) > MAX_BACKLOG else drafter.draft()[: end - len(context) - 1]
            before = self._snapshot() if draft else {}
            sampled = []
            for logits, guess in zip(self._forward(backlog + draft, len(draft) + 1), [*draft, None], strict=True):
                sampled.append(_sample(logits, settings, chance.random()))
                if sampled[-1] != guess:
                    break
            if len(sampled) <= len(draft):
                self._rewind(held if self._forgetful else len(context) + len(sampled) - 1, before)
            drafter.extend(sampled)
            yield from sampled

    def _read(self, tokens: list[int]) -> None:
        for start in range(len(self._tokens), len(tokens), PREFILL_CHUNK):
            self._forward(tokens[start : start + PREFILL_CHUNK], 1)

    def _forward(self, tokens: list[int], keep: int) -> torch.Tensor:
        inputs = torch.tensor([tokens], device=self.network.device)
        try:
            logits: torch.Tensor = self.network(inputs, cache=self._cache, logits_to_keep=keep).logits
        except BaseException:
            self._clear()  # some layers have taken the tokens and some have not
            raise
        self._tokens += tokens
        self.passes += 1
        return logits[0]

    def _snapshot(self) -> Snapshot:
        return {index: copy.deepcopy(self._cache.layers[index]) for index in self._forgetful}

    def _rewind(self, length: int, snapshot: Snapshot) -> None:
        if length == 0:
            return self._clear()
        layers: list[Any] = self._cache.layers
        for index, layer in enumerate(layers):
            if index in snapshot:
                layers[index] = snapshot[index]
            elif length < len(self._tokens):
                layer.crop(length - len(self._tokens))
        del self._tokens[length:]
        self._landmarks = {at: saved for at, saved in self._landmarks.items() if at <= length}


def _sample(logits: torch.Tensor, settings: Settings, chance: float) -> int:
    """Temperature, then top-k, then top-p, as transformers applies them."""
    if settings.temperature == 0:
        return int(logits.argmax())
    scores, tokens = logits.float().topk(min(settings.top_k or len(logits), len(logits)))
    mass = (scores / settings.temperature).softmax(0).cumsum(0).cpu()
    last = min(int((mass < settings.top_p).sum()), len(mass) - 1)
    return int(tokens[min(int((mass <= chance * mass[last]).sum()), last)])
