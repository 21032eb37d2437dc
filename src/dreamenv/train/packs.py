"""Samples that begin alike, laid out as a tree in one sequence, so that what they share is computed once.

A trajectory's turns each extend the last, so they become one chain. Per-step notes, or several answers to one prompt,
become branches. Tokens are in depth-first order, and a token's depth is its position.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from dreamenv.models.tokens import shared_length

SMALL = 1_200
"""Tokens in a pack whose attention costs too little to matter."""


@dataclass(frozen=True)
class Sample:
    prompt: list[int]
    answer: list[int]


@dataclass
class Pack:
    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    """The token that each label is predicted from."""
    labels: list[int] = field(default_factory=list)


def pack(samples: Iterable[Sample], size: int, branching: bool, least_shared: float = 0.15) -> Iterator[Pack]:
    """Labels keep the samples' order. Without `branching`, a sample joins a pack only if it extends the last one.

    Attention pays for the whole pack, so a sample that shares less than `least_shared` of it begins another.
    """
    current = Pack()
    last: list[int] = []
    path: list[int] = []
    for sample in samples:
        tokens = [*sample.prompt, *sample.answer[:-1]]  # nothing is predicted from the last token
        shared = shared_length(last, tokens)
        grown = len(current.tokens) + len(tokens) - shared
        joins = shared == len(last) or (branching and (grown <= SMALL or shared >= least_shared * len(current.tokens)))
        if last and not (joins and grown <= size):
            yield current
            current, shared = Pack(), 0
        path = [*path[:shared], *range(len(current.tokens), len(current.tokens) + len(tokens) - shared)]
        current.tokens += tokens[shared:]
        current.depths += range(shared, len(tokens))
        current.places += path[len(sample.prompt) - 1 :]
        current.labels += sample.answer
        last = tokens
    if last:
        yield current


def can_branch(config: Any) -> bool:
    """Recurrent and sliding layers take no notice of a tree's mask."""
    text = config.get_text_config()
    kinds = set(getattr(text, "layer_types", None) or ["full_attention"])
    return (
        kinds == {"full_attention"} and not getattr(text, "sliding_window", None) and hasattr(text, "rope_parameters")
    )


def logits(network: Any, packed: Pack, device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    """One row for each label."""
    count = len(packed.tokens)
    inputs = {"input_ids": torch.tensor([packed.tokens], device=device)}
    if packed.depths[-1] != count - 1:
        index, ends = torch.arange(count, device=device), torch.tensor(_ends(packed.depths), device=device)
        hidden = (index[:, None] < index) | (index[:, None] >= ends)
        mask = torch.zeros(1, 1, count, count, dtype=dtype, device=device).masked_fill_(hidden, torch.finfo(dtype).min)
        inputs |= {"attention_mask": mask, "position_ids": torch.tensor([packed.depths], device=device)}
    rows: torch.Tensor = network(
        **inputs, logits_to_keep=torch.tensor(packed.places, device=device), use_cache=False
    ).logits[0]
    return rows.float()


def _ends(depths: list[int]) -> list[int]:
    """Where each token's descendants end."""
    ends = [len(depths)] * len(depths)
    ancestors: list[int] = []
    for index, depth in enumerate(depths):
        while len(ancestors) > depth:
            ends[ancestors.pop()] = index
        ancestors.append(index)
    return ends
