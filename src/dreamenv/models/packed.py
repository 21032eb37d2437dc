"""One pass over the new tokens of many requests, laid end to end with no padding.

Only attention looks beyond a token, and there each request sees its own keys alone. So the rest of the network
is paid for once, and attention costs what it would for each request by itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from dreamenv.models.attention import BLOCK, attend, is_ordinary

NAME = "packed"
GRAIN = 128
"""Keys are stored in multiples of this, since a CPU compiles a bfloat16 product anew for each shape."""


@dataclass(eq=False)
class Track:
    """What the network has read of one request."""

    context: list[int]
    """The request's own list, which grows."""
    tokens: list[int] = field(default_factory=list)
    layers: list[tuple[torch.Tensor, torch.Tensor]] = field(default_factory=list)
    """Keys and values, by head and position. They are replaced by larger copies when full."""

    def branch(self, context: list[int], length: int) -> "Track":
        """The branch's layers are full, so it copies them before it writes."""
        layers = [(keys[:, :length], values[:, :length]) for keys, values in self.layers]
        return Track(context, self.tokens[:length], layers)


@dataclass(frozen=True)
class Row:
    track: Track
    tokens: list[int]
    keep: int
    """How many of the last tokens need logits."""


def forward(network: Any, rows: Sequence[Row]) -> Sequence[torch.Tensor]:
    """Each row's logits. If the pass fails, every track still holds what it did."""
    tokens = [token for row in rows for token in row.tokens]
    positions = [len(row.track.tokens) + index for row in rows for index in range(len(row.tokens))]
    ends = accumulate(len(row.tokens) for row in rows)
    kept = [index for row, end in zip(rows, ends, strict=True) for index in range(end - row.keep, end)]
    logits: torch.Tensor = network(
        torch.tensor([tokens], device=network.device),
        position_ids=torch.tensor([positions], device=network.device),
        logits_to_keep=torch.tensor(kept, device=network.device),
        use_cache=False,
        parts=[_Part(row, network.dtype, network.device) for row in rows],
    ).logits
    for row in rows:
        row.track.tokens += row.tokens
    return logits[0].split_with_sizes([row.keep for row in rows])


class _Part:
    """One row on its way through the layers."""

    def __init__(self, row: Row, dtype: torch.dtype, device: torch.device) -> None:
        self.count, self._start = len(row.tokens), len(row.track.tokens)
        self._layers, self._depth = row.track.layers, 0
        self._size = -(-(self._start + self.count) // GRAIN) * GRAIN
        lowest = torch.finfo(dtype).min
        self._mask = torch.full((self.count, self._size), lowest, dtype=dtype, device=device).triu(self._start + 1)

    def attend(
        self, module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, options: dict[str, Any]
    ) -> torch.Tensor:
        keys, values = self._store(key, value)
        if _suits_products(query) and is_ordinary(self._mask[None, None], options):
            return self._by_products(query, keys, values, options.get("scaling") or query.shape[-1] ** -0.5)
        seen = self._start + self.count
        mask: torch.Tensor | None = self._mask[None, None, :, :seen]
        if not query.is_cpu and self.count in (1, seen):
            mask = None  # plainly causal, which allows the fastest kernels
        function = attend if query.is_cpu else sdpa_attention_forward
        return function(module, query[None], keys[None, :, :seen], values[None, :, :seen], mask, **options)[0][0]

    def _store(self, key: torch.Tensor, value: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if self._depth == len(self._layers):
            self._layers.append((key[:, :0], value[:, :0]))
        keys, values = self._layers[self._depth]
        if keys.shape[1] != self._size:
            keys, values = self._layers[self._depth] = self._resized(keys), self._resized(values)
        keys.narrow(1, self._start, self.count).copy_(key)
        values.narrow(1, self._start, self.count).copy_(value)
        self._depth += 1
        return keys, values

    def _resized(self, states: torch.Tensor) -> torch.Tensor:
        blank = states.new_zeros(len(states), self._size - self._start, states.shape[2])
        return torch.cat([states[:, : self._start], blank], 1)

    def _by_products(self, query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float) -> torch.Tensor:
        """As in `attention.py`, but over the blank keys too: a slice of the keys would be copied for each product."""
        heads, _, width = query.shape
        blocks = []
        for first in range(0, self.count, BLOCK):
            queries = (query[:, first : first + BLOCK] * scale).reshape(len(keys), -1, width)
            scores = torch.bmm(queries, keys.mT)
            unseen = self._mask[first : first + BLOCK, self._start :]
            scores.view(heads, -1, self._size)[..., self._start :].add_(unseen)
            torch.softmax(scores, -1, out=scores)
            blocks.append(torch.bmm(scores, values).view(heads, -1, values.shape[2]).transpose(0, 1))
        return torch.cat(blocks) if len(blocks) > 1 else blocks[0]


def _suits_products(query: torch.Tensor) -> bool:
    return query.is_cpu and query.dtype == torch.bfloat16


def _attend_apart(
    module: Any, query: Any, key: Any, value: Any, attention_mask: None, parts: Sequence[_Part], **options: Any
) -> tuple[torch.Tensor, None]:
    counts = [part.count for part in parts]
    pieces = zip(parts, *(states[0].split_with_sizes(counts, 1) for states in (query, key, value)), strict=True)
    return torch.cat([part.attend(module, q, k, v, options) for part, q, k, v in pieces])[None], None


AttentionInterface.register(NAME, _attend_apart)  # with no mask function, so transformers builds no mask
