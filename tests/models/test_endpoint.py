import asyncio
import itertools
import threading
import time

import pytest
from fake_endpoint import chunk, refuses, says
from support import call, simulate

from dreamenv import EndpointModel, InputError, Settings, SimulatorError
from dreamenv.core.wire import CLOSE, OPEN


def episode(endpoint, settings=None, **options):
    return simulate(EndpointModel("m", endpoint.url, settings=settings, **options)).episode()


def step(endpoint, **options):
    return episode(endpoint, **options).step(call("f"))


def in_turn(*answers):
    remaining = iter(answers)
    return lambda body: next(remaining)


def test_the_defaults_are_the_released_models(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-service")
    step(endpoint)
    body = endpoint.requests[0]
    assert [body[name] for name in ("temperature", "top_p", "top_k", "max_tokens")] == [0.6, 0.95, 20, 32_768]
    assert "presence_penalty" not in body
    assert "another" not in endpoint.headers[0]["Authorization"]


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_and_cached_tokens_are_reported(endpoint, field):
    usage = {"prompt_tokens": 90, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 64}}
    endpoint.respond = lambda body: [*says("ok", **{field: "because"}), {"choices": [], "usage": usage}]
    seen = step(endpoint)
    assert (seen.text, seen.reasoning, seen.usage.cached_tokens) == ("ok", "because", 64)


def test_a_server_that_does_not_stream_is_understood(endpoint):
    endpoint.respond = lambda body: (
        200,
        {"choices": [{"message": {"content": f"{OPEN}ok{CLOSE}"}, "finish_reason": "stop"}]},
    )
    assert step(endpoint).text == "ok"


@pytest.mark.parametrize(
    "fault",
    [
        refuses(429, "slow down"),
        refuses(503, "loading"),
        [chunk({"content": f"{OPEN}draft{CLOSE}"})],
        [chunk({"content": None, "reasoning": "so far"}, "length")],
        [{"error": {"message": "engine died"}}],
        (200, ["rubbish"]),
    ],
)
def test_a_fault_is_retried_a_bounded_number_of_times(endpoint, fault):
    endpoint.respond = in_turn(fault, says("ok"))
    assert step(endpoint).text == "ok"
    endpoint.respond = lambda body: fault
    with pytest.raises(SimulatorError):
        step(endpoint)
    assert 5 <= len(endpoint.requests) <= 6


@pytest.mark.parametrize("field", ["reasoning", "content"])
def test_thinking_that_loops_is_stopped_early_and_retried(endpoint, field):
    endless = itertools.repeat(chunk({field: "But wait, the file might be empty. "}))
    endpoint.respond = in_turn(endless, says("ok"))
    assert step(endpoint).text == "ok"
    assert endpoint.requests[0]["seed"] != endpoint.requests[1]["seed"]


def test_a_stalled_server_times_out(endpoint):
    endpoint.respond = lambda body: time.sleep(0.5) or says("late")
    with pytest.raises(SimulatorError, match="did not answer in time"):
        step(endpoint, timeout=0.1, retries=0)


def test_each_server_gets_what_it_accepts(endpoint):
    def picky(body):
        for name in {"top_k", "min_p"} & body.keys():
            return refuses(400, f"Unknown parameter: '{name}'.", param=name)
        if "max_tokens" in body:
            return refuses(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if body["max_completion_tokens"] > 16_384:
            return refuses(400, "max_tokens is too large. This model supports at most 16384 completion tokens")
        return refuses(400, "'temperature' does not support 0.6") if "temperature" in body else says("ok")

    endpoint.respond = picky
    running = episode(endpoint)
    running.step(call("f"))
    learning = len(endpoint.requests)
    assert running.step(call("g")).text == "ok"
    assert len(endpoint.requests) == learning + 1


@pytest.mark.parametrize(("card", "characters_a_token"), [({"max_model_len": 3_000}, 4), ({}, 4), ({}, 1)])
def test_the_prompt_and_the_reply_are_fitted_to_the_window(endpoint, card, characters_a_token):
    def strict(body):
        tokens = sum(len(message["content"]) for message in body["messages"]) // characters_a_token
        if tokens + body.get("max_tokens", 1) > 3_000:
            return refuses(400, "This model's maximum context length is 3000 tokens. However, you requested more.")
        return says("filler " * 90)

    endpoint.card, endpoint.respond = {"id": "m", **card}, strict
    running = episode(endpoint)
    assert "history" in [running.step(call("f", n=n)) for n in range(25)][-1].narrowed[0]
    assert not card or len(endpoint.requests) == 25


def test_ollama_is_never_sent_more_than_its_smallest_window(endpoint):
    endpoint.card = {"id": "m", "owned_by": "library"}
    assert asyncio.run(EndpointModel("m", endpoint.url).window()) == 4_096
    assert asyncio.run(EndpointModel("m", endpoint.url, settings=Settings(window=9_000)).window()) == 9_000


def test_seeds_run_concurrently_up_to_the_limit_on_any_loop(endpoint):
    barrier = threading.Barrier(8, timeout=10)
    endpoint.respond = lambda body: says(barrier.wait())
    world = simulate(EndpointModel("m", endpoint.url, concurrency=8))

    async def together(seeds):
        seen = await asyncio.gather(*(world.async_episode(seed).step(call("f")) for seed in seeds))
        await world.model.aclose()
        return sorted(int(observation.text) for observation in seen)

    assert asyncio.run(together(range(8))) == asyncio.run(together(range(8, 16))) == list(range(8))


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "http://localhost:port"])
def test_a_malformed_address_is_refused(url):
    with pytest.raises(InputError, match="should look like"):
        EndpointModel("m", url)
