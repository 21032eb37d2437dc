"""The same attention as transformers' `sdpa`, arranged for a CPU.

Query heads that share a key head are stacked into one, so the cache is read once and never copied for each.
"""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "stacked"


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    batch, heads, length, width = query.shape
    implied_mask = attention_mask is None and length > 1
    unusual = any(options.get(name) is not None for name in ("softcap", "position_bias", "s_aux"))
    if implied_mask or unusual or (attention_mask is not None and attention_mask.shape[1] > 1):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    mask = None if attention_mask is None else attention_mask.repeat(1, 1, heads // key.shape[1], 1)
    stacked = query.reshape(batch, key.shape[1], -1, width)
    output = torch.nn.functional.scaled_dot_product_attention(stacked, key, value, mask, scale=options.get("scaling"))
    return output.reshape(batch, heads, length, -1).transpose(1, 2).contiguous(), None


def stack_query_heads(network: Any) -> None:
    if network.device.type == "cpu" and network.config._attn_implementation == "sdpa":
        AttentionInterface.register(NAME, _attend)
        AttentionMaskInterface.register(NAME, sdpa_mask)
        network.set_attn_implementation(NAME)
