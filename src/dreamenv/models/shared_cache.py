"""The cache of a network of ordinary attention: many requests at once, each begun from the longest prefix known."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from dreamenv.models import packed
from dreamenv.models.packed import GRAIN, Row, Track
from dreamenv.models.tokens import shared_length

MAX_OPEN = 32
MAX_IDLE = 128
WORTH_WAITING = 32
"""Tokens that another request is about to read, for which a new one lets a pass go by."""


def can_share(network: Any) -> bool:
    config = network.config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    return (
        network.is_backend_compatible()  # transformers' promise that attention can be replaced
        and config._attn_implementation in ("sdpa", packed.NAME)
        and all(type(layer) is DynamicLayer for layer in DynamicCache(config=config).layers)
        and rope.get("rope_type") not in ("dynamic", "longrope")  # these depend on the pass's longest request
    )


class SharedCache:
    needs_landmarks = False

    def __init__(self, network: Any, most_bytes: int) -> None:
        network.set_attn_implementation(packed.NAME)
        self._network, self._most_bytes = network, most_bytes
        self._token_bytes = 0
        """Known after the first pass."""
        self._open: list[Track] = []
        self._idle: list[Track] = []
        """Oldest first."""

    def open(self, context: list[int], similar: Iterable[Sequence[int]]) -> Track | None:
        """None if the request should wait."""
        track = Track(context)
        # A tenth is left for replies to grow into.
        if self._open and (len(self._open) >= MAX_OPEN or self._bytes([*self._open, track]) > 0.9 * self._most_bytes):
            return None
        donor, length = track, 0
        for other in [*self._open, *self._idle[::-1]]:
            if other.tokens[: length + 1] == context[: length + 1]:
                donor, length = other, shared_length(other.tokens, context)
        length = min(length, len(context) - 1)
        longer = length + WORTH_WAITING
        if longer < len(context) and any(other.context[:longer] == context[:longer] for other in self._open):
            return None
        if donor in self._idle and length == len(donor.tokens):
            self._idle.remove(donor)  # the new track holds all of it
        self._open.append(donor.branch(context, length))
        return self._open[-1]

    def close(self, track: Track) -> None:
        self._open.remove(track)
        track.context = track.tokens
        self._idle.append(track)
        self._evict()

    @property
    def overfull(self) -> bool:
        return len(self._open) > 1 and self._bytes(self._open) > self._most_bytes

    def may_draft(self, backlog: int) -> bool:
        return True

    def forward(self, rows: Sequence[Row]) -> Sequence[torch.Tensor]:
        self._evict()
        logits = packed.forward(self._network, rows)
        if not self._token_bytes:
            self._token_bytes = sum(states[:, 0].nbytes for layer in rows[0].track.layers for states in layer)
        return logits

    def rewind(self, track: Track, length: int) -> None:
        del track.tokens[length:]

    def _evict(self) -> None:
        # The latest stays even if it is too large, so that one long episode is never read afresh at each step.
        while len(self._idle) > (0 if self._open else 1) and (
            len(self._idle) > MAX_IDLE or self._bytes([*self._open, *self._idle]) > self._most_bytes
        ):
            del self._idle[0]

    def _bytes(self, tracks: Iterable[Track]) -> int:
        """At most, with a draft and the rounding up."""
        return self._token_bytes * sum(len(track.context) + 2 * GRAIN for track in tracks)
