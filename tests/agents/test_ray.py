"""On a real cluster of two nodes, both on loopback."""

import json
import socket
from collections import defaultdict
from pathlib import Path

import pytest
from sandboxes import needs_sandbox
from support import read

from dreamenv.core.trajectory import read_trajectories

pytest.importorskip("ray")

AGENT = """
import os, signal, ray
from pathlib import Path

played = 0

def agent(instruction, tools, step, seed):
    global played
    played += 1
    mine = played
    step("list", {{}})
    step("add", {{"note": seed}})
    node = ray.get_runtime_context().get_node_id()
    if node == {victim!r} and mine == 4 and not Path({killed!r}).exists():
        Path({killed!r}).write_text(str(os.getpid()))
        signal.raise_signal(signal.SIGKILL)
    return f"ok {{node}} {{os.getpid()}}"
"""


@pytest.fixture(scope="module")
def cluster():
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    with pytest.MonkeyPatch.context() as patch:
        # Otherwise a node takes the address by which it would reach a public server, and listens there.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Ray's dashboard process asks the clouds' metadata servers where it is, even with statistics off.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        patch.setattr("ray._private.utils.write_ray_address", lambda *_: None)  # the user's own `auto` stays as it is
        patch.setattr("ray._common.utils.reset_ray_address", lambda *_: None)
        patch.setenv("RAY_memory_monitor_refresh_ms", "0")  # it kills workers when other tests fill the memory
        nodes = Cluster(enable_token_auth=False)
        try:
            nodes.add_node(no_monitor=True, include_log_monitor=False, dashboard_agent_listen_port=0)
            nodes.add_node(dashboard_agent_listen_port=0)
            assert nodes.address.startswith("127.0.0.1:")
            yield nodes
        finally:
            nodes.shutdown()


def test_a_killed_workers_rollouts_are_redone_and_none_is_doubled(cluster, cli, endpoint, tmp_path):
    (second,) = cluster.worker_nodes
    Path("agent.py").write_text(AGENT.format(victim=second.node_id, killed=str(tmp_path / "killed")))
    task = {"name": "t", "instruction": "Add.", "checks": [{"answer": {"contains": "ok"}}]}
    world = {"domain": "mcp", "tools": [read("list"), {"name": "add"}], "prompt": "../p.jinja", "tasks": [task]}
    Path("p.jinja").write_text("You are a notebook.")
    Path("worlds").mkdir()
    Path("worlds/notes.yaml").write_text(json.dumps(world))
    command = "rollout", "worlds", "--agent", "agent.py:agent", "--seeds", 2, "--group", 5, *endpoint.flags, "--json"

    result = cli(*command, "--jobs", 3, "--store", "store", "--ray", cluster.address)
    assert result.code == 0, result.err
    runs = {(run.meta["seed"], run.meta["member"]): run for run in read_trajectories(Path("rollouts.jsonl"))}
    assert len(runs) == len(Path("rollouts.jsonl").read_text().splitlines()) == result.rows[0]["scored"] == 10
    assert result.rows[0]["success"]["mean"] == 1
    places, starts = defaultdict(set), defaultdict(set)
    for (seed, _), run in runs.items():
        _, node, process = run.meta["answer"].split()
        places[node].add((seed, process))
        starts[seed].add(run.turns[0].observation.text)
    # Each seed kept to one node, and the one whose worker died went on in the same world.
    assert len(places.pop(second.node_id)) == 2 and [len(place) for place in places.values()] == [1]
    assert Path("killed").exists() and [len(texts) for texts in starts.values()] == [1, 1]

    Path("agent.py").write_text(
        AGENT.replace("ray.get_runtime_context().get_node_id()", "0").format(victim=1, killed="")
    )
    asked = len(endpoint.requests)
    assert cli(*command, "--store", "store", "-o", "again.jsonl").code == 0 and len(endpoint.requests) == asked
    for again in read_trajectories(Path("again.jsonl")):
        first = runs[again.meta["seed"], again.meta["member"]]
        assert [turn.observation.text for turn in again.turns] == [turn.observation.text for turn in first.turns]


@needs_sandbox
def test_recording_on_ray_writes_what_it_would_here(cluster, cli):
    Path("script.jsonl").write_text('{"name": "glob", "arguments": {"pattern": "README*"}}')
    command = "record", "swe", "--script", "script.jsonl", "--episodes", 2
    result = cli(*command, "-o", "there.jsonl", "--ray", cluster.address)
    assert result.code == 0, result.err
    cli(*command, "-o", "here.jsonl")
    there, here = (sorted(Path(name).read_text().splitlines()) for name in ("there.jsonl", "here.jsonl"))
    assert there == here and len(here) == 2


def test_an_address_with_no_cluster_is_refused(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address, why in (f"127.0.0.1:{unused.getsockname()[1]}", "Cannot join"), ("local", "HOST:PORT"):
            result = cli("record", "swe", "-o", "traces.jsonl", "--ray", address)
            assert result.code == 2 and why in result.err
    assert "not for --interactive" in cli("record", "swe", "-o", "t.jsonl", "--interactive", "--ray", "auto").err
