import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dreamenv.models.attention import stack_query_heads
from dreamenv.train import attention
from dreamenv.train.packs import Sample, can_branch, logits, pack
from dreamenv.train.supervised import schedule

TOKENS = st.lists(st.integers(0, 2), min_size=1, max_size=12)
SAMPLES = st.lists(st.builds(Sample, TOKENS, TOKENS), min_size=1, max_size=6)
CPU = torch.device("cpu")


@pytest.mark.parametrize("kind", tiny.CONFIGS)
def test_packed_samples_get_the_logits_that_each_gets_alone(kind):
    network = tiny.network(kind)

    @settings(max_examples=40 if kind == "attention" else 5)
    @given(SAMPLES, st.integers(1, 60))
    @torch.no_grad()
    def check(samples, size):
        packs = list(pack(samples, size, can_branch(network.config)))
        alone = [network(torch.tensor([s.prompt + s.answer])).logits[0, len(s.prompt) - 1 : -1] for s in samples]
        together = [logits(network, packed, CPU, torch.float32) for packed in packs]
        torch.testing.assert_close(torch.cat(together), torch.cat(alone), atol=1e-4, rtol=1e-4)
        assert [label for packed in packs for label in packed.labels] == [t for s in samples for t in s.answer]

    check()
    assert can_branch(network.config) == (kind == "attention")


def test_a_trajectory_is_one_chain_and_a_shared_prompt_is_held_once():
    [chain] = pack([Sample([1, 2], [3, 4]), Sample([1, 2, 3, 4, 5], [6, 7])], 99, branching=False)
    assert (chain.tokens, chain.depths) == ([1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 5])
    [tree] = pack([Sample([1] * 50, [n, n, 0]) for n in range(2, 10)], 99, branching=True)
    assert len(tree.tokens) == 50 + 8 * 2


def test_our_attention_gives_the_gradients_of_torchs(monkeypatch):
    monkeypatch.setattr(attention, "BLOCK", 16)
    [packed] = pack([Sample(list(range(20)) * 2, [n, 3, n, 4]) for n in range(5)], 99, branching=True)
    gradients = []
    for dtype in (torch.float32, torch.bfloat16):
        network = tiny.network("attention").to(dtype)
        if dtype == torch.bfloat16:
            stack_query_heads(network, "under-test", attention.attend_and_learn)
            monkeypatch.delattr(attention, "sdpa_attention_forward")
        torch.nn.functional.cross_entropy(logits(network, packed, CPU, dtype), torch.tensor(packed.labels)).backward()
        gradients.append([weight.grad.float() for weight in network.model.layers[0].self_attn.parameters()])
    for exact, ours in zip(*gradients, strict=True):
        assert (exact - ours).norm() < 0.05 * exact.norm()


@given(st.lists(st.integers(1, 99), min_size=1, max_size=150), st.integers(1, 3), st.integers(1, 4))
def test_each_pack_is_seen_once_an_epoch(sizes, epochs, processes):
    assert sorted(schedule(sizes, epochs, processes, 0)) == sorted([*range(len(sizes))] * epochs)
