"""The backward pass of `models/attention.py`. On a CPU in bfloat16 it takes half the time of torch's fused kernel."""

from typing import Any

import torch
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from dreamenv.models.attention import attend, is_ordinary

BLOCK = 128
MOST_SCORES = 80_000_000
"""In one layer. They are kept for the backward pass, so longer sequences go to the fused kernel."""


@torch.compiler.disable  # type: ignore[untyped-decorator]
def attend_and_learn(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: Any, **options: Any
) -> tuple[torch.Tensor, Any]:
    query, key = query.to(value.dtype), key.to(value.dtype)
    if not torch.is_grad_enabled():
        return attend(module, query, key, value, attention_mask, **options)
    batch, heads, length, width = query.shape
    fits = batch == 1 and length == key.shape[2] and heads * length**2 // 2 <= MOST_SCORES
    if not (fits and value.dtype == torch.bfloat16 and is_ordinary(attention_mask, options)):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scaled = query[0] * (options.get("scaling") or width**-0.5)
    output = _Attention.apply(scaled, key[0].contiguous(), value[0].contiguous(), attention_mask[0])  # type: ignore[no-untyped-call]
    return output.transpose(0, 1)[None], None


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor) -> Any:
        outputs, weights, seen = [], [], 0
        for block in query.split(BLOCK, 1):  # type: ignore[no-untyped-call]
            start, seen = seen, seen + block.shape[1]
            scores = _stacked(block, key) @ key[:, :seen].mT
            scores.view(len(query), -1, seen).add_(mask[:, start:seen, :seen])
            weights.append(torch.softmax(scores, -1, dtype=scores.dtype))
            outputs.append((weights[-1] @ value[:, :seen]).view(len(query), block.shape[1], -1))
        ctx.save_for_backward(query, key, value, *weights)
        return torch.cat(outputs, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        query, key, value, *weights = ctx.saved_tensors
        by_query, by_key, by_value = [], torch.zeros(key.shape), torch.zeros(value.shape)
        for block, by_output, weight in zip(query.split(BLOCK, 1), gradient.split(BLOCK, 1), weights, strict=True):
            seen, by_output = weight.shape[-1], _stacked(by_output, key)
            by_score = torch._softmax_backward_data(by_output @ value[:, :seen].mT, weight, -1, weight.dtype)
            by_value[:, :seen] += weight.mT @ by_output
            by_key[:, :seen] += by_score.mT @ _stacked(block, key)
            by_query.append((by_score @ key[:, :seen]).view(block.shape))
        return torch.cat(by_query, 1), by_key.to(key.dtype), by_value.to(value.dtype), None


def _stacked(block: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
    return block.reshape(len(key), -1, block.shape[-1])
