"""The endpoint client against a real llama.cpp server, on the embedded model's weights."""

import asyncio
import json
import os
import shutil

import pytest
from llama_cpp_server import llama_server, write_gguf
from support import call

import dreamenv
from dreamenv import EndpointModel, Request, Settings, SimulatorError

pytestmark = [
    pytest.mark.real_model,
    pytest.mark.skipif(not (shutil.which("llama-server") or os.environ.get("CI")), reason="needs llama-server on PATH"),
]
KEY = "test-key"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    weights = write_gguf(tmp_path_factory.mktemp("gguf") / "model.gguf")
    # One thread, since they spin while they wait for a core that another test holds.
    with llama_server(weights, "-c", "2048", "-np", "2", "--api-key", KEY, "--threads", "1", "--no-warmup") as address:
        yield f"{address}/v1"
    weights.unlink()


def model(url, key=KEY, **settings):
    return EndpointModel("model.gguf", url, key, Settings(**settings))


def test_it_answers_and_reports_its_window_for_each_slot(url):
    async def ask():
        question = [{"role": "user", "content": "What is the capital of France?"}]
        served = model(url, temperature=0)
        await served.complete(Request(question, max_tokens=1))
        return await served.window(), await served.complete(Request(question))

    window, reply = asyncio.run(ask())
    assert (window, reply.finished) == (1_024, True)
    assert "Paris" in reply.text
    assert reply.usage.cached_tokens > reply.usage.prompt_tokens / 2


def test_an_episode_steps(url):
    episode = dreamenv.load("mcp", model(url, plain=True, temperature=0, max_tokens=48)).episode()
    for id in ("T-1", "T-3"):
        assert "id" in json.loads(episode.step(call("close_ticket", id=id)).text)


def test_a_reply_cut_off_by_the_token_limit_is_a_failure(url):
    with pytest.raises(SimulatorError, match="cut off"):
        dreamenv.load("mcp", model(url, plain=True, max_tokens=3)).episode().step(call("close_ticket", id="T-1"))


def test_a_prompt_that_the_server_refuses_as_too_long_is_narrowed(url):
    world = dreamenv.World(domain="terminal")  # with no files, so a plain model is shown the history
    episode = dreamenv.load(world, model(url, plain=True, temperature=0, window=100_000)).episode()
    prompt = episode.screen.strip()
    for n in range(40):
        episode.observe(f"echo {n}", f"{prompt} echo {n}\n{n}\n{prompt}")
    assert any("history" in what for what in episode.step("echo 40").narrowed)


def test_a_wrong_key_is_named(url):
    with pytest.raises(SimulatorError, match="refused the API key"):
        dreamenv.load("mcp", model(url, "wrong")).episode().step(call("close_ticket", id="T-1"))
