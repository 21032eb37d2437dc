"""One pass over the new tokens of many requests, laid end to end with no padding.

Only attention looks beyond a token, and there each request sees its own keys alone. So the rest of the network
is paid for once, and attention costs what it would for each request by itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from dreamenv.models.attention import attend, is_ordinary

NAME = "packed"
GRAIN = 128
"""Keys are stored in multiples of this, since a CPU compiles a bfloat16 product anew for each shape."""
BLOCK = 128
"""Queries at a time: few enough for their scores to stay near the processor, and enough to share among threads."""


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
        parts=[Part(row, network.dtype, network.device) for row in rows],
    ).logits
    for row in rows:
        row.track.tokens += row.tokens
    return logits[0].split_with_sizes([row.keep for row in rows])


class Part:
    """One row on its way through the layers."""

    def __init__(self, row: Row, dtype: torch.dtype, device: torch.device) -> None:
        self.count, self._start = len(row.tokens), len(row.track.tokens)
        self._layers, self._depth = row.track.layers, 0
        self._size = _rounded(self._start + self.count)
        lowest = torch.finfo(dtype).min
        self.mask = torch.full((self.count, self._size), lowest, dtype=dtype, device=device).triu(self._start + 1)
        self._masks: dict[int, torch.Tensor] = {}

    def attend(
        self, module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, options: dict[str, Any]
    ) -> torch.Tensor:
        keys, values = self._store(key, value)
        seen = self._start + self.count
        mask: torch.Tensor | None = self.mask[None, None, :, :seen]
        if not query.is_cpu and self.count in (1, seen):
            mask = None  # plainly causal, which allows the fastest kernels
        function = attend if query.is_cpu else sdpa_attention_forward
        return function(module, query[None], keys[None, :, :seen], values[None, :, :seen], mask, **options)[0][0]

    def by_products(self, stacked: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> Iterator[torch.Tensor]:
        """As in `attention.py`, but over some blank keys too, so that there are few shapes."""
        keys, values = self._store(key, value)
        group = stacked.shape[1] // self.count
        if group not in self._masks:
            self._masks[group] = self.mask[:, self._start :].repeat_interleave(group, 0)
        if self.count <= BLOCK:
            yield _weigh(stacked, keys, values, self._masks[group])
            return
        for first in range(0, self.count, BLOCK):
            rows, seen = slice(first * group, (first + BLOCK) * group), _rounded(self._start + first + BLOCK)
            mask = self._masks[group][rows, first : seen - self._start]
            yield _weigh(stacked[:, rows], keys[:, :seen], values[:, :seen], mask)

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


def _weigh(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """`mask` is for the last keys. Every query sees those before them."""
    scores = torch.bmm(queries, keys.mT)
    scores.narrow(2, -mask.shape[1], mask.shape[1]).add_(mask)
    return torch.bmm(torch.softmax(scores, -1, out=scores), values)


def _rounded(length: int) -> int:
    return -(-length // GRAIN) * GRAIN


def _suits_products(query: torch.Tensor) -> bool:
    return query.is_cpu and query.dtype == torch.bfloat16


def attend_apart(
    module: Any, query: Any, key: Any, value: Any, attention_mask: None, parts: Sequence[Part], **options: Any
) -> tuple[torch.Tensor, None]:
    counts = [part.count for part in parts]
    keys, values = key[0].split_with_sizes(counts, 1), value[0].split_with_sizes(counts, 1)
    if not (_suits_products(query) and is_ordinary(parts[0].mask[None, None], options)):
        pieces = zip(parts, query[0].split_with_sizes(counts, 1), keys, values, strict=True)
        return torch.cat([part.attend(module, q, k, v, options) for part, q, k, v in pieces])[None], None
    (_, heads, length, width), key_heads = query.shape, key.shape[1]
    group, scaled = heads // key_heads, query * (options.get("scaling") or width**-0.5)
    # By key head, then token, then the query heads that share that key head.
    stacked = scaled.view(key_heads, group, length, width).transpose(1, 2).reshape(key_heads, -1, width)
    pieces = zip(parts, stacked.split_with_sizes([count * group for count in counts], 1), keys, values, strict=True)
    output = torch.cat([block for part, q, k, v in pieces for block in part.by_products(q, k, v)], 1)
    return output.view(key_heads, length, -1).transpose(0, 1).reshape(1, length, heads, -1), None


AttentionInterface.register(NAME, attend_apart)  # with no mask function, so transformers builds no mask
