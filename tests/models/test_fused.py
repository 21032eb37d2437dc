import copy

import pytest
import tiny
import torch

import dreamenv
from dreamenv.models import fused, packed
from dreamenv.models.engine import Engine
from dreamenv.models.packed import Row, Track
from dreamenv.models.weights import has_bfloat16

pytestmark = pytest.mark.skipif(not has_bfloat16("cpu"), reason="needs a processor with bfloat16 instructions")


def llama(**config):
    network = tiny.network("attention", **config)
    for name, weight in network.named_parameters():
        if "norm" in name:  # they start as ones, which would hide a mix-up
            weight.data.uniform_(0.5, 1.5)
    return network


@torch.inference_mode()
def logits_in_two_passes(network, texts):
    Engine(network)
    tracks, pieces = [Track([]) for _ in texts], []
    for part in (slice(0, 7), slice(7, None)):
        rows = [Row(track, text[part], len(text[part])) for track, text in zip(tracks, texts, strict=True)]
        pieces.append(packed.forward(network, rows))
    return torch.cat([torch.cat(both) for both in zip(*pieces, strict=True)]).float()


@pytest.mark.parametrize("config", [{}, {"num_key_value_heads": 4, "head_dim": 16, "tie_word_embeddings": True}])
def test_fused_layers_are_the_same_network(config, monkeypatch):
    stock = llama(**config)
    texts = [torch.randint(24, (length,)).tolist() for length in (8, 300, 40)]
    exact, rounded, plain = copy.deepcopy(stock), copy.deepcopy(stock).bfloat16(), copy.deepcopy(stock).bfloat16()
    with torch.no_grad():
        expected = torch.cat([stock(torch.tensor([text])).logits[0] for text in texts])
    monkeypatch.setattr(packed, "_suits_products", lambda query: True)
    fused.fuse(exact)
    fused.fuse(rounded)
    assert torch.allclose(logits_in_two_passes(exact, texts), expected, atol=1e-4)
    error, usual = ((logits_in_two_passes(network, texts) - expected).abs().mean() for network in (rounded, plain))
    assert error < 1.2 * usual


def test_only_a_plain_llama_in_bfloat16_is_fused():
    rope = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}
    others = [{"attention_bias": True}, {"mlp_bias": True}, {"hidden_act": "gelu"}, {"rope_parameters": rope}]
    networks = [tiny.network("sliding"), tiny.network("hybrid"), *(llama(**config) for config in others)]
    assert fused.can_fuse(llama().bfloat16()) and not fused.can_fuse(llama())
    assert not any(fused.can_fuse(network.bfloat16()) for network in networks)


def test_a_loaded_model_is_fused_but_an_engine_follows_weights_that_change(tmp_path):
    loaded = dreamenv.EmbeddedModel(str(tiny.save_model(tmp_path, "attention")), device="cpu", dtype="bfloat16")
    assert not any(isinstance(module, torch.nn.Linear) for module in loaded.chat.engine.network.modules())
    live, texts = llama().bfloat16(), [list(range(12))]
    before = logits_in_two_passes(live, texts)
    live.model.layers[0].mlp.up_proj.weight.data.neg_()
    assert not torch.equal(logits_in_two_passes(live, texts), before)
