"""The backward pass of `models/attention.py`. On a CPU in bfloat16 it is faster than torch's fused kernel."""

from collections.abc import Iterator
from typing import Any

import torch
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from dreamenv.models.attention import attend, is_ordinary

BLOCK = 256


@torch.compiler.disable  # type: ignore[untyped-decorator]
def attend_and_learn(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: Any, **options: Any
) -> tuple[torch.Tensor, Any]:
    query, key = query.to(value.dtype), key.to(value.dtype)
    if not torch.is_grad_enabled():
        return attend(module, query, key, value, attention_mask, **options)
    batch, _, length, width = query.shape
    fits = batch == 1 and length == key.shape[2]
    if not (fits and value.dtype == torch.bfloat16 and is_ordinary(attention_mask, options)):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scaled = query[0] * (options.get("scaling") or width**-0.5)
    output = _Attention.apply(scaled, key[0].contiguous(), value[0].contiguous(), attention_mask[0])  # type: ignore[no-untyped-call]
    return output.transpose(0, 1)[None], None


class _Attention(torch.autograd.Function):
    """The weights are computed again on the way back, which is no slower than fetching them from memory."""

    @staticmethod
    def forward(ctx: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor) -> Any:
        ctx.save_for_backward(query, key, value, mask)
        outputs = [weight @ value[:, : weight.shape[-1]] for _, weight in _blocks(query, key, mask)]
        return torch.cat([output.view(len(query), -1, value.shape[-1]) for output in outputs], 1)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        query, key, value, mask = ctx.saved_tensors
        by_query, by_key, by_value = [], torch.zeros(key.mT.shape), torch.zeros(value.mT.shape)
        for (block, weight), part in zip(_blocks(query, key, mask), gradient.split(BLOCK, 1), strict=True):
            seen, by_output = weight.shape[-1], part.reshape(len(key), -1, part.shape[-1])
            by_score = torch._softmax_backward_data(by_output @ value[:, :seen].mT, weight, -1, weight.dtype)
            by_value[..., :seen] += by_output.mT @ weight
            by_key[..., :seen] += block.mT @ by_score
            by_query.append((by_score @ key[:, :seen]).view(len(query), -1, key.shape[-1]))
        return torch.cat(by_query, 1), by_key.mT.to(key.dtype), by_value.mT.to(value.dtype), None


def _blocks(query: torch.Tensor, key: torch.Tensor, mask: torch.Tensor) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Each block of queries, stacked by key head, with its weights over the keys up to its end."""
    for start in range(0, query.shape[1], BLOCK):
        block = query[:, start : start + BLOCK].reshape(len(key), -1, key.shape[-1])
        seen = min(start + BLOCK, query.shape[1])
        scores = block @ key[:, :seen].mT
        first = start if start and mask[0, start:seen, :start].amin() == 0 else 0  # a chain hides nothing earlier
        scores.view(len(query), -1, seen)[..., first:].add_(mask[:, start:seen, first:seen])
        yield block, torch.softmax(scores, -1, dtype=scores.dtype)
