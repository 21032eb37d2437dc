"""transformers' own cache, for networks whose requests cannot share a pass. It holds one request at a time."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from dreamenv.models.attention import stack_query_heads
from dreamenv.models.packed import Row, Track
from dreamenv.models.tokens import shared_length

KEPT_LANDMARKS = 6
MAX_BACKLOG = 32
"""Accepted tokens that a recurrent network may have to read again beside a new draft."""

Snapshot = dict[int, Any]


class SingleCache:
    overfull = False

    def __init__(self, network: Any) -> None:
        stack_query_heads(network)
        self._network, self._is_open = network, False
        self._tokens: list[int] = []
        self._landmarks: dict[int, Snapshot] = {}
        self._planned: list[int] = []
        self._before_draft: tuple[int, Snapshot] = 0, {}
        self._clear()
        # Recurrent and sliding layers forget, so they cannot be cropped. They go back by saved copies.
        self._forgetful = [index for index, layer in enumerate(self._cache.layers) if type(layer) is not DynamicLayer]
        self.needs_landmarks = bool(self._forgetful)

    def open(self, context: list[int], similar: Iterable[Sequence[int]]) -> Track | None:
        """Go back to what `context` shares with the last request, and plan a copy where each `similar` leaves it."""
        if self._is_open:
            return None
        reused = min(shared_length(self._tokens, context), len(context) - 1)
        if self._forgetful and reused < len(self._tokens):
            reused = max((length for length in self._landmarks if length <= reused), default=0)
        self._restore(reused, copy.deepcopy(self._landmarks.get(reused, {})) if reused < len(self._tokens) else {})
        self._planned = sorted({min(shared_length(context, other), len(context) - 1) for other in similar})
        self._is_open = True
        return Track(context, self._tokens)

    def close(self, track: Track) -> None:
        self._is_open = False

    def may_draft(self, backlog: int) -> bool:
        return not self._forgetful or backlog <= MAX_BACKLOG

    def forward(self, rows: Sequence[Row]) -> Sequence[torch.Tensor]:
        [row] = rows
        tokens = self._tokens + row.tokens
        for landmark in self._planned:
            if len(self._tokens) < landmark < len(tokens):
                self._read(tokens[len(self._tokens) : landmark], 1)
            if landmark == len(self._tokens) and landmark not in self._landmarks:
                self._landmarks[landmark] = self._snapshot()
        for length in sorted(self._landmarks)[1:-KEPT_LANDMARKS]:
            del self._landmarks[length]
        if row.keep > 1:
            self._before_draft = len(self._tokens), self._snapshot()
        return [self._read(tokens[len(self._tokens) :], row.keep)]

    def rewind(self, track: Track, length: int) -> None:
        if length < len(self._tokens):
            self._restore(*(self._before_draft if self._forgetful else (length, {})))

    def _read(self, tokens: list[int], keep: int) -> torch.Tensor:
        inputs = torch.tensor([tokens], device=self._network.device)
        try:
            logits: torch.Tensor = self._network(inputs, cache=self._cache, logits_to_keep=keep).logits
        except BaseException:
            self._clear()  # some layers have taken the tokens and some have not
            raise
        self._tokens += tokens
        return logits[0]

    def _snapshot(self) -> Snapshot:
        return {index: copy.deepcopy(self._cache.layers[index]) for index in self._forgetful}

    def _restore(self, length: int, snapshot: Snapshot) -> None:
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

    def _clear(self) -> None:
        self._cache = DynamicCache(config=self._network.config)
        self._tokens.clear()
        self._landmarks = {}
