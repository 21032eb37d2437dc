"""The endpoint client against a real llama.cpp server, on the embedded model's weights."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from gguf_export import write_gguf
from huggingface_hub import snapshot_download
from support import call

import dreamenv
from dreamenv import EndpointModel, Request, Settings, SimulatorError
from dreamenv.models.embedded import STOCK_MODEL, STOCK_REVISION

pytestmark = [
    pytest.mark.real_model,
    pytest.mark.skipif(not (shutil.which("llama-server") or os.environ.get("CI")), reason="needs llama-server on PATH"),
]
KEY = "test-key"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    checkpoint = snapshot_download(STOCK_MODEL, revision=STOCK_REVISION, allow_patterns=["*.json", "*.safetensors"])
    weights = write_gguf(Path(checkpoint), tmp_path_factory.mktemp("gguf") / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = ["llama-server", "-m", weights, "--port", str(port), "-c", "4096", "-np", "2", "--api-key", KEY]
    command += ["--threads", "1"]  # its threads spin while they wait for a core that another test holds
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    assert server.poll() is None
                    time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
    weights.unlink()


def model(url, key=KEY, **settings):
    return EndpointModel("model.gguf", url, key, Settings(**settings))


def test_it_answers_and_reports_its_window_for_each_slot(url):
    async def ask():
        question = [{"role": "user", "content": "What is the capital of France?"}]
        served = model(url, temperature=0)
        return await served.window(), [await served.complete(Request(question)) for _ in range(2)][1]

    window, reply = asyncio.run(ask())
    assert (window, reply.finished) == (2_048, True)
    assert "Paris" in reply.text
    assert reply.usage.cached_tokens > reply.usage.prompt_tokens / 2


def test_an_episode_steps(url):
    episode = dreamenv.load("mcp", model(url, plain=True, temperature=0)).episode()
    for id in ("T-1", "T-3"):
        assert "id" in json.loads(episode.step(call("close_ticket", id=id)).text)


def test_a_prompt_that_the_server_refuses_as_too_long_is_narrowed(url):
    episode = dreamenv.load("mcp", model(url, plain=True, temperature=0, window=100_000)).episode()
    for n in range(70):
        episode.observe(call("assign_ticket", id="T-1", team="billing"), f'{{"id": "T-1", "revision": {n}}}')
    assert any("history" in what for what in episode.step(call("close_ticket", id="T-1")).narrowed)


def test_a_reply_cut_off_by_the_token_limit_is_a_failure(url):
    with pytest.raises(SimulatorError, match="cut off"):
        dreamenv.load("mcp", model(url, max_tokens=3)).episode().step(call("close_ticket", id="T-1"))


def test_a_wrong_key_is_named(url):
    with pytest.raises(SimulatorError, match="refused the API key"):
        dreamenv.load("mcp", model(url, "wrong")).episode().step(call("close_ticket", id="T-1"))
