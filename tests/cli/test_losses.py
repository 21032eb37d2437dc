"""Commands that are stopped, starved or given the wrong file. benchmarks/chaos.py does this at random."""

import json
import os
import subprocess
import sys
from pathlib import Path

import bench_rows
import pytest
from fake_endpoint import refuses, says
from support import call, simulate

from dreamenv.agents import stress

TURNS = [{"action": call("get", n=n), "observation": {"text": f"was {n}"}} for n in range(4)]


@pytest.fixture(autouse=True)
def _files(_isolated):
    Path("w.yaml").write_text("domain: mcp\nprompt: p.jinja\n")
    Path("p.jinja").write_text("You are a shop.\n\n")
    bench_rows.write("t.jsonl", [{"domain": "mcp", "turns": TURNS, "meta": {"start": "2024-05-01"}}])
    bench_rows.write("a.jsonl", [call("login", password="hunter2hunter2")])


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).iterdir() if path.suffix in (".jsonl", ".yaml")}


def test_a_stopped_fidelity_run_pays_for_no_answer_twice(cli, endpoint):
    bench_rows.write("t.jsonl", [{"domain": "mcp", "turns": TURNS}])
    command = "fidelity", "w.yaml", "t.jsonl", "--stepwise", "-o", "f.jsonl", *endpoint.flags
    endpoint.respond = lambda body: says("ok") if len(endpoint.requests) != 3 else refuses(401, "expired")
    assert [cli(*command).code, cli(*command).code, len(endpoint.requests)] == [1, 0, 5]
    assert [path.name for path in Path().glob("f.*")] == ["f.jsonl"]
    assert "one of the inputs" in cli(*command, "--html", "p.jinja", "--force").err


def test_an_episode_replaces_only_an_episode_and_a_store_keeps_no_login(cli, endpoint):
    command, before = ("run", "w.yaml", "a.jsonl", "--store", "s", *endpoint.flags, "--save"), contents()
    assert "is not one saved episode" in cli(*command, "t.jsonl").err and contents() == before
    assert cli(*command, "e.jsonl").code == cli(*command, "e.jsonl").code == 0
    assert b"hunter2" not in Path("s").read_bytes()


@pytest.mark.parametrize("command", ["prepare pipe -o out", "compare pipe pipe", "bench score --predictions pipe"])
def test_a_pipe_is_refused_where_it_would_be_read_twice(cli, command):
    os.mkfifo("pipe")
    assert "pipe: is a pipe" in cli(*command.split()).err


def test_training_data_is_not_replaced_with_nothing(cli):
    assert cli("prepare", "t.jsonl", "-o", "out").code == 0
    before = contents("out")
    bench_rows.write("t.jsonl", [{"domain": "mcp", "turns": TURNS[:1]}])
    assert "under two turns: 1" in cli("prepare", "t.jsonl", "-o", "out", "--force").err and contents("out") == before


def test_a_world_never_stands_beside_another_worlds_recordings(cli, room):
    bench_rows.write("t.jsonl", [{"domain": "mcp", "turns": TURNS[:1]}])
    assert cli("world", "from-traces", "t.jsonl", "-o", "out/w.yaml").code == 0
    before = contents("out")
    bench_rows.write("t.jsonl", [{"domain": "mcp", "turns": TURNS[1:2]}])
    with room(400):
        assert "cannot be written" in cli("world", "from-traces", "t.jsonl", "-o", "out/w.yaml", "--force").err
    assert contents("out") == before


def test_results_with_no_room_are_one_line_of_error():
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); from dreamenv.cli import main; main()"
    with Path("out").open("w") as out:
        ended = subprocess.run([sys.executable, "-Bc", code, "--version"], stdout=out, stderr=subprocess.PIPE)
    assert ended.returncode == 1 and ended.stderr.startswith(b"error: ") and ended.stderr.count(b"\n") == 1


def test_stress_shows_no_secret_and_stops_in_an_outage(cli, endpoint, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    token = "ghp_" + "a1B2" * 9
    task = {"name": "t", "instruction": "Put.", "checks": [{"call": {"tool": "put"}}]}
    Path("w.yaml").write_text(json.dumps({"domain": "mcp", "tasks": [task]}))
    Path("agent.py").write_text(f"def agent(instruction, tools, step):\n    step('get', {{'as': '{token}'}})\n")
    command = "stress", "w.yaml", "--agent", "agent.py:agent", *endpoint.flags
    for result in (cli(*command), cli(*command, "--json")):
        assert result.code == 1 and "SECRET_" in result.out and token not in result.out
    endpoint.requests.clear()
    endpoint.respond = lambda body: says("ok") if len(endpoint.requests) == 1 else refuses(401, "expired")
    assert "It stopped early" in cli(*command, "--seeds", 30).out and len(endpoint.requests) == 5


def test_stress_shows_what_it_had_found_when_it_is_interrupted(cli, monkeypatch):
    def interrupted(agent, world, on_failures, **options):
        task = {"name": "t", "instruction": "Put.", "checks": [{"call": {"tool": "put"}}]}
        whole(lambda instruction, tools, step: "No.", simulate(tasks=[task]), on_failures=on_failures)
        raise KeyboardInterrupt

    whole = stress.stress
    monkeypatch.setattr(stress, "stress", interrupted)
    result = cli("stress", "w.yaml", "--agent-model", "m", "--agent-base-url", "http://localhost")
    assert result.code == 130 and "1. t fails with no faults" in result.out and "Failures so far: 1" in result.err
