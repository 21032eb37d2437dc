import copy

import pytest
import tiny
import torch
import transformers

from dreamenv import Settings
from dreamenv.models import attention
from dreamenv.models.embedded import STOCK_MODEL, STOCK_REVISION
from dreamenv.models.engine import Engine, _sample

GREEDY = Settings(temperature=0)


@pytest.fixture(params=tiny.CONFIGS)
def network(request):
    return tiny.network(request.param)


def reference(network, prompt, count):
    inputs = torch.tensor([prompt])
    stock = copy.deepcopy(network)
    stock.set_attn_implementation("sdpa")
    output = stock.generate(inputs, attention_mask=torch.ones_like(inputs), do_sample=False, max_new_tokens=count)
    return output[0, len(prompt) :].tolist()


def test_greedy_tokens_match_generate_through_an_episode_with_an_undo(network):
    engine, history, reminder = Engine(network), torch.randint(24, (60,)).tolist(), [1, 2, 3, 4]
    histories, reused = [], []
    for step in range(6):
        history = histories[1] if step == 4 else history
        histories.append(history)
        prompt = [*history, 10 + step, *reminder]
        reused.append(engine.prefill(prompt, [history]))
        output = list(engine.generate(prompt, GREEDY, 0, 40))
        assert output == reference(network, prompt, 40)
        history = [*history, 10 + step, *output]
    assert all(count >= 60 for count in reused[1:]) and reused[3] >= len(histories[2])


def test_long_drafts_are_accepted_and_cut_at_the_first_wrong_token(network, monkeypatch):
    prompt = torch.randint(24, (30,)).tolist()
    expected = reference(network, prompt, 90)
    flawed = [(token + 1) % 24 if index % 13 == 12 else token for index, token in enumerate(expected)]
    monkeypatch.setattr("dreamenv.models.drafts.Drafter.draft", lambda self: flawed[len(self.context) - 30 :][:8])
    engine = Engine(network)
    engine.prefill(prompt)
    assert list(engine.generate(prompt, GREEDY, 0, 90)) == expected
    assert engine.passes < 25


def test_drafts_do_not_change_what_is_sampled(network, monkeypatch):
    prompt = torch.randint(24, (200,)).tolist()

    def sampled(seed):
        engine = Engine(network)
        engine.prefill(prompt)
        return list(engine.generate(prompt, Settings(temperature=0.2), seed, 60))

    drafted = sampled(1)
    monkeypatch.setattr("dreamenv.models.drafts.Drafter.draft", lambda self: [])
    assert sampled(1) == drafted != sampled(2)


def test_the_attention_used_for_bfloat16_is_the_same_attention(network, monkeypatch):
    inputs = torch.randint(24, (1, 130))
    expected = network(inputs).logits
    monkeypatch.setattr(attention, "_fused", attention._by_products)
    attention.stack_query_heads(network)
    assert network.config._attn_implementation == attention.NAME
    assert torch.allclose(network(inputs).logits, expected, atol=1e-4)


def test_sampling_follows_transformers_distribution():
    logits, settings = torch.randn(50, generator=torch.Generator().manual_seed(0)), Settings()
    scores = logits[None]
    for warper in (
        transformers.TemperatureLogitsWarper(settings.temperature),
        transformers.TopKLogitsWarper(settings.top_k),
        transformers.TopPLogitsWarper(settings.top_p),
    ):
        scores = warper(None, scores)
    drawn = torch.tensor([_sample(logits, settings, (n + 0.5) / 2_000) for n in range(2_000)])
    assert torch.allclose(drawn.bincount(minlength=50) / 2_000, scores[0].softmax(0), atol=1e-3)


@pytest.mark.real_model
def test_greedy_tokens_match_generate_on_the_real_model_in_float32():
    source = {"pretrained_model_name_or_path": STOCK_MODEL, "revision": STOCK_REVISION}
    network = transformers.AutoModelForCausalLM.from_pretrained(**source, dtype=torch.float32)
    tokenizer, engine = transformers.AutoTokenizer.from_pretrained(**source), Engine(network)
    text = "$ cat fruit.csv\n" + "".join(
        f"{n},{fruit},ripe\n" for n, fruit in enumerate(["fig", "plum", "lime", "pear"])
    )
    for command in ("cat fruit.csv\n0", "grep plum fruit.csv\n"):
        prompt = tokenizer.encode(text := f"{text}$ {command}")
        engine.prefill(prompt)
        expected = reference(network, prompt, 30)
        assert list(engine.generate(prompt, GREEDY, 0, len(expected))) == expected
        text += tokenizer.decode(expected) + "\n"
    assert engine.passes < 50
