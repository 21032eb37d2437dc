"""Llama's layers, rearranged for a CPU.

A small network spends most of a pass starting operations and laying out weights for the processor. Here products
that share an input are one product, and the weights are laid out once, by the oneDNN operators that torch's own
compiler uses. The weights keep their values.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.functional import rms_norm, silu

from dreamenv.models.packed import Part, attend_apart
from dreamenv.models.shared_cache import can_share
from dreamenv.models.weights import has_bfloat16

USUAL_TOKENS = 64
"""In a pass. oneDNN chooses its layout by it."""


def can_fuse(network: Any) -> bool:
    config = network.config
    return (
        config.model_type == "llama"
        and (config.hidden_act, config.attention_bias, config.mlp_bias) == ("silu", False, False)
        and not hasattr(config, "quantization_config")
        and (network.device.type, network.dtype) == ("cpu", torch.bfloat16)
        and has_bfloat16("cpu")
        and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and can_share(network)
    )


@torch.no_grad()
def fuse(network: Any) -> None:
    """In place, so that the weights are not held twice. Afterwards only the engine can run the network."""
    layers = network.model.layers
    for index in range(len(layers)):
        layers[index] = _Layer(layers[index], network.config)
    network.lm_head = _Product(network.lm_head)


class _Product(torch.nn.Module):
    """Several linear layers, with their outputs side by side."""

    def __init__(self, *linears: torch.nn.Linear) -> None:
        super().__init__()
        weight = torch.cat([linear.weight for linear in linears])
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_TOKENS)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise.default(states, self._weight, None, "none", [], "")
        return output


class _Layer(torch.nn.Module):
    def __init__(self, layer: Any, config: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self._query_key_value = _Product(attention.q_proj, attention.k_proj, attention.v_proj).forward
        self._output = _Product(attention.o_proj).forward
        self._gate_up, self._down = _Product(mlp.gate_proj, mlp.up_proj).forward, _Product(mlp.down_proj).forward
        self._norms = layer.input_layernorm.weight.clone(), layer.post_attention_layernorm.weight.clone()
        self._epsilon, self._width = config.rms_norm_eps, attention.head_dim
        self._heads = config.num_attention_heads, config.num_key_value_heads
        self._signs = torch.tensor([-1, 1], dtype=self._norms[0].dtype).repeat_interleave(self._width // 2)
        self.num_key_value_groups, self.is_causal = attention.num_key_value_groups, True

    def forward(
        self, states: torch.Tensor, position_embeddings: Sequence[torch.Tensor], parts: Sequence[Part], **_: Any
    ) -> torch.Tensor:
        (cos, sin), (_batch, length, size) = position_embeddings, states.shape
        heads = self._query_key_value(rms_norm(states, [size], self._norms[0], self._epsilon))
        heads = heads.view(1, length, -1, self._width).transpose(1, 2)
        turning, value = heads.split_with_sizes([sum(self._heads), self._heads[1]], 1)
        turned = (turning * cos).addcmul_(turning.roll(self._width // 2, -1), sin * self._signs)
        query, key = turned.split_with_sizes(self._heads, 1)
        attended = attend_apart(self, query, key, value, None, parts)[0]
        states = self._output(attended.reshape(1, length, -1)).add_(states)
        gate, up = self._gate_up(rms_norm(states, [size], self._norms[1], self._epsilon)).chunk(2, -1)
        return self._down(silu(gate).mul_(up)).add_(states)
