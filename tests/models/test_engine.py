import copy

import pytest
import tiny
import torch
import transformers

from dreamenv import Settings
from dreamenv.models import attention, packed
from dreamenv.models.embedded import STOCK_MODEL, STOCK_REVISION
from dreamenv.models.engine import Engine
from dreamenv.models.job import Job, _sample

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


def run(engine, *jobs):
    for job in jobs:
        engine.add(job)
    while engine.busy:
        engine.step()
    return jobs


def generate(engine, prompt, count, settings=GREEDY, seed=0):
    [job] = run(engine, Job(prompt, settings, seed, count))
    job.done.result(0)
    return job.output


def prompts(count, common=140):
    start = torch.randint(24, (common,)).tolist()
    return [start + torch.randint(24, (3 + 9 * index,)).tolist() for index in range(count)]


def test_greedy_tokens_match_generate_through_an_episode_with_an_undo(network):
    engine, history, reminder = Engine(network), torch.randint(24, (60,)).tolist(), [1, 2, 3, 4]
    histories, reused = [], []
    for step in range(6):
        history = histories[1] if step == 4 else history
        histories.append(history)
        prompt = [*history, 10 + step, *reminder]
        [job] = run(engine, Job(prompt, GREEDY, 0, 40, similar=[history]))
        reused.append(job.cached)
        assert job.output == reference(network, prompt, 40)
        history = [*history, 10 + step, *job.output]
    assert all(count >= 60 for count in reused[1:]) and reused[3] >= len(histories[2])


def test_long_drafts_are_accepted_and_cut_at_the_first_wrong_token(network, monkeypatch):
    prompt = torch.randint(24, (30,)).tolist()
    expected = reference(network, prompt, 90)
    flawed = [(token + 1) % 24 if index % 13 == 12 else token for index, token in enumerate(expected)]
    monkeypatch.setattr("dreamenv.models.drafts.Drafter.draft", lambda self, _: flawed[len(self.context) - 30 :][:8])
    engine = Engine(network)
    assert generate(engine, prompt, 90) == expected
    assert engine.passes < 25


def test_drafts_do_not_change_what_is_sampled(network, monkeypatch):
    prompt = torch.randint(24, (200,)).tolist()

    def sampled(seed):
        return generate(Engine(network), prompt, 60, Settings(temperature=0.2), seed)

    drafted = sampled(1)
    monkeypatch.setattr("dreamenv.models.drafts.Drafter.draft", lambda self, _: [])
    assert sampled(1) == drafted != sampled(2)


def test_requests_that_join_at_different_passes_each_get_generates_tokens(network, monkeypatch):
    monkeypatch.setattr("dreamenv.models.engine.PASS_TOKENS", 100)  # so that prompts are read in parts
    engine, texts = Engine(network), prompts(3)
    jobs = [Job(text, GREEDY, 0, 8 + 4 * n, similar=[text[:100]]) for n, text in enumerate([*texts, texts[0], [5]])]
    for job in jobs:
        engine.add(job)
        engine.step()
    run(engine)
    assert [job.output for job in jobs] == [reference(network, job.prompt, job.limit) for job in jobs]
    assert all(job.cached >= 100 for job in jobs[1:4])


@pytest.mark.parametrize("by_products", [False, True])
def test_a_batch_shares_its_passes_and_reads_its_common_prefix_once(monkeypatch, by_products):
    monkeypatch.setattr(packed, "_suits_products", lambda query: by_products)
    network = tiny.network("attention")
    engine = Engine(network)
    jobs = run(engine, *(Job(prompt, GREEDY, 0, 20) for prompt in prompts(6, common=256)))
    assert [job.output for job in jobs] == [reference(network, job.prompt, 20) for job in jobs]
    assert engine.passes <= 21 and engine.tokens_read < 3 * 256
    assert jobs[0].cached == 0 and all(job.cached >= 256 for job in jobs[1:])


def test_what_is_sampled_depends_on_a_requests_own_seed_alone():
    network, texts, warm = tiny.network("attention"), prompts(2), Settings(temperature=0.4)
    jobs = run(Engine(network), *(Job(text, warm, seed, 20) for text in texts for seed in (1, 2)))
    assert [job.output for job in jobs] == [generate(Engine(network), job.prompt, 20, warm, job.seed) for job in jobs]
    assert jobs[0].output != jobs[1].output


def test_cancelled_and_failed_requests_harm_no_other(network):
    class Fussy(Job):
        def take(self, token):
            raise ValueError("refused")

    engine, texts = Engine(network), prompts(5, common=20)
    started, first, unstarted, last = (Job(text, GREEDY, 0, 12) for text in texts[:4])
    fussy, unreadable = Fussy(texts[4], GREEDY, 0, 12), Job([*texts[0], 999], GREEDY, 0, 12)
    for job in (started, first, fussy, unreadable, unstarted, last):
        engine.add(job)
    unstarted.done.cancel()
    engine.step()
    assert started.done.cancel()
    run(engine)
    assert isinstance(fussy.done.exception(0), ValueError) and isinstance(unreadable.done.exception(0), IndexError)
    assert len(started.output) < 12 and not unstarted.output
    assert [first.output, last.output] == [reference(network, job.prompt, 12) for job in (first, last)]


def test_the_cache_keeps_to_its_bound_by_making_requests_wait_and_start_again():
    network = tiny.network("attention", num_hidden_layers=1)
    bound = 1000 * (2 * 2 * 8 * 4)  # tokens, by keys and values, heads, width and bytes
    engine, jobs = Engine(network, bound), [Job(prompt, GREEDY, 0, 110) for prompt in prompts(5, common=5)]
    generate(engine, [1], 1)
    for job in jobs:
        engine.add(job)
    while engine.busy:
        engine.step()
        tracks = [*engine.cache._open, *engine.cache._idle]
        assert sum(states.nbytes for track in tracks for layer in track.layers for states in layer) <= bound
    assert [job.output for job in jobs] == [reference(network, job.prompt, 110) for job in jobs]


def test_positions_that_depend_on_the_longest_request_are_not_batched():
    rope = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}
    network = tiny.network("attention", rope_parameters=rope)
    engine = Engine(network)
    jobs = run(engine, *(Job(prompt, GREEDY, 0, 12) for prompt in prompts(2, common=30)))
    assert [job.output for job in jobs] == [reference(network, job.prompt, 12) for job in jobs]
    assert network.config._attn_implementation != packed.NAME and jobs[1].cached >= 30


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
        expected = reference(network, prompt, 30)
        assert generate(engine, prompt, len(expected)) == expected
        text += tokenizer.decode(expected) + "\n"
    assert engine.passes < 50
