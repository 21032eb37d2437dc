"""Ordinary causal attention, arranged for a CPU.

Query heads that share a key head are stacked into one, so the cache is read once and never copied for each.
"""

from collections.abc import Callable
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import eager_mask

NAME = "stacked"
BLOCK = 48
"""Queries at a time, so that their scores stay in the processor's cache."""


def is_ordinary(mask: Any, options: dict[str, Any]) -> bool:
    unusual = any(options.get(name) is not None for name in ("softcap", "position_bias", "s_aux"))
    return not (unusual or options.get("dropout") or mask is None or mask.shape[1] > 1)


def attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    if not is_ordinary(attention_mask, options):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    batch, heads, length, width = query.shape
    # torch's fused kernel makes poor use of bfloat16 instructions, whereas its matrix product makes good use.
    weigh = _by_products if query.dtype == torch.bfloat16 else _fused
    blocks = []
    for start in range(0, length, BLOCK):
        queries = query[:, :, start : start + BLOCK]
        seen = key.shape[2] - length + start + queries.shape[2]
        mask = attention_mask[:, :, start : start + BLOCK, :seen].repeat(1, 1, heads // key.shape[1], 1)
        stacked = queries.reshape(batch, key.shape[1], -1, width)
        output = weigh(stacked, key[:, :, :seen], value[:, :, :seen], mask, options.get("scaling") or width**-0.5)
        blocks.append(output.reshape(batch, heads, queries.shape[2], -1).transpose(1, 2))
    return torch.cat(blocks, dim=1), None


def _fused(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor, scale: float
) -> torch.Tensor:
    return torch.nn.functional.scaled_dot_product_attention(query, key, value, mask, scale=scale)


def _by_products(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor, scale: float
) -> torch.Tensor:
    return ((query * scale) @ key.mT).add_(mask).softmax(-1) @ value


def stack_query_heads(network: Any, name: str = NAME, function: Callable[..., Any] = attend) -> None:
    if network.device.type == "cpu" and network.config._attn_implementation == "sdpa":
        AttentionInterface.register(name, function)
        AttentionMaskInterface.register(name, eager_mask)
        network.set_attn_implementation(name)
