"""verifiers' own `vf-eval`, from a virtual environment of its own, against `dreamenv serve`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fake_endpoint import Handler, chunk, refuses, says
from help_desk import BREAK, CLOSE, GET, HIDDEN, is_break, save_desk
from support import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("vf-eval"), reason="needs verifiers' vf-eval on the PATH")

SCRIPTS = {"Close T-2.": [CLOSE, GET, GET], "Close T-2 anyhow.": [CLOSE, "T-2"], "Break.": [BREAK, "T-2"]}


class Closing(Handler):
    """verifiers takes a stream without OpenAI's last line for a broken one."""

    def send(self, status, kind, pieces):
        super().send(status, kind, [*pieces, "data: [DONE]\n\n"] if kind == "text/event-stream" else pieces)


def play(body):
    """The agent's model."""
    asked = next(message["content"] for message in body["messages"] if message["role"] == "user")
    turn = sum(message["role"] == "assistant" for message in body["messages"])
    line = SCRIPTS[asked][turn]
    if isinstance(line, str):
        delta, finish = {"content": line}, "stop"
    else:
        function = {"name": line["name"], "arguments": json.dumps(line["arguments"])}
        delta = {"tool_calls": [{"index": 0, "id": f"c{turn}", "type": "function", "function": function}]}
        finish = "tool_calls"
    head = {"id": "r", "created": 0, "model": "agent", "object": "chat.completion.chunk"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [head | chunk({"role": "assistant", **delta}, finish) | {"usage": usage}]


def test_rollouts_are_scored_cut_off_or_failed(endpoint, tmp_path):
    def respond(body):
        if body["model"] == "agent":
            return play(body)
        return refuses(400, "it is down") if is_break(body["messages"]) else says("done")

    endpoint.respond, endpoint.RequestHandlerClass = respond, Closing
    world = save_desk(tmp_path, {"name": "break", "instruction": "Break.", "checks": [{"answer": {"equals": "T-2"}}]})
    serve = [sys.executable, "-m", "dreamenv", "serve", world, "--port", "0", *endpoint.flags]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1].partition("/worlds")[0]
            options = f"""dreamenv-tasks --env.taskset.server {address} --env.taskset.world desk
                --env.agent.harness.id null --env.agent.runtime.type subprocess --no-push --no-rich -o out
                -m agent --client.base-url {endpoint.url} --client.api-key-var AGENT_KEY"""
            env = os.environ | {"PYTHONPATH": str(ROOT / "recipes/verifiers"), "AGENT_KEY": "none"}
            done = subprocess.run(["vf-eval", *options.split()], env=env, capture_output=True, text=True, timeout=300)
        finally:
            server.terminate()
    lines = [line for file in Path("out").rglob("traces.jsonl") for line in file.read_text().splitlines()]
    assert len(lines) == 3, done.stdout + done.stderr
    traces = {trace["task"]["data"]["task"]: trace for line in lines for trace in json.loads(line)["traces"]}
    assert traces["flaky"]["rewards"]["task_reward"]["score"] == 1, traces["flaky"]
    assert traces["flaky"]["metrics"] == {"success": 1, "cut_off": 0}
    assert traces["close"]["rewards"]["task_reward"]["score"] == 0.5
    assert traces["close"]["metrics"] == {"success": 0, "cut_off": 1}
    assert not traces["break"]["ok"] and not traces["break"]["rewards"].get("task_reward")
    shown = json.dumps([body for body in endpoint.requests if body["model"] == "agent"])
    assert "timed out" in shown and '"cursor"' in shown
    assert not any(word in shown for word in (HIDDEN, "lost_reply", "failed", "No more steps"))
