import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from support import call

from dreamenv.core.trajectory import read_trajectories

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
# Without OpenEnv, as most installs are.
MAIN = "import sys; sys.modules['openenv'] = None; from dreamenv.cli import main; main()"
SHORT_OF_ROOM = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (150, 150)); {MAIN}"


def ask(server, action):
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    request = {"jsonrpc": "2.0", "id": action["name"], "method": "tools/call", "params": {**action, "_meta": meta}}
    print(json.dumps(request), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"]


def test_stdio_carries_only_the_protocol_and_saves_when_terminated(endpoint):
    flags = ["-o", "o.jsonl", "--seed", "5", "--task", "close-ticket", "--fault", "{kind: lost_reply, nth: 1}"]
    with subprocess.Popen([sys.executable, "-c", MAIN, "mcp", "mcp", *flags, *endpoint.flags], **PIPES) as server:
        results = [ask(server, call(name, id="T-2")) for name in ("close_ticket", "get_ticket")]
        server.terminate()
        assert server.stdout.read() == "" and server.wait() == 0
    assert results[0]["isError"] and "closed" in results[1]["content"][0]["text"]
    (run,) = read_trajectories(Path("o.jsonl"))
    assert (len(run.turns), run.meta["seed"], run.meta["task"]) == (2, 5, "close-ticket")


def test_serve_keeps_its_token_out_of_its_output(endpoint):
    flags = ["--port", "0", "--allow-host", "sim.example", "-o", "o.jsonl", *endpoint.flags]
    clean = {name: value for name, value in os.environ.items() if name != "DREAMENV_TOKEN"}
    command = [sys.executable, "-c", MAIN, "serve", "mcp", "terminal", *flags]
    with subprocess.Popen(command, env=clean, **PIPES) as server:
        try:
            told = [server.stderr.readline() for _ in range(4)]
            url, file = told[2].split()[2].rstrip("."), Path(told[1].split()[7].rstrip("."))
            token, link = file.read_text(), Path(told[3].split()[-1]).read_text()
            with httpx2.Client(base_url=url, trust_env=False, timeout=None) as http:
                assert http.get("/worlds").status_code == 401
                http.headers["authorization"] = f"Bearer {token}"
                ended = http.post("/worlds/terminal/finish?episode=a&task=diagnose-backup", json={"answer": "No idea"})
        finally:
            server.terminate()
        out, err = server.communicate()
    assert told[3].startswith("Playground") and "#key" not in told[3] and link.startswith(f"{url}/#key=")
    assert "OpenEnv is not served" in told[0] and url.startswith("http://127.0.0.1:")
    assert out.split() == ["MCP", f"{url}/worlds/mcp/mcp", "MCP", f"{url}/worlds/terminal/mcp"]
    assert (server.returncode, err) == (0, "") and token not in "".join(told) and not file.exists()
    assert ended.json()["reward"] == next(read_trajectories(Path("o.jsonl"))).meta["reward"] == 0


def test_an_episode_that_never_found_room_is_an_error_when_the_server_stops(endpoint):
    flags = ["--port", "0", "-o", "o.jsonl", *endpoint.flags]
    command = [sys.executable, "-Bc", SHORT_OF_ROOM, "serve", "terminal", *flags]
    with subprocess.Popen(command, **PIPES) as server:
        try:
            url = server.stdout.readline().split()[1].replace("/mcp", "/finish?episode=a&task=diagnose-backup")
            httpx2.post(url, json={"answer": "No idea"}, trust_env=False, timeout=None)
        finally:
            server.terminate()
        assert "Episodes not saved: 1." in server.communicate()[1] and server.returncode == 2


def test_stdio_that_is_terminated_fails_if_its_episode_found_no_room():
    command = [sys.executable, "-Bc", SHORT_OF_ROOM, "mcp", "mcp", "-o", "o.jsonl"]
    with subprocess.Popen(command, **PIPES) as server:
        assert not ask(server, call("get_ticket", id="T-2")).get("isError")
        server.terminate()
        assert "Episodes not saved: 1." in server.stderr.read() and server.wait() == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("serve mcp mcp.yaml", "served as 'mcp' already"),
        ("serve mcp --allow-host https://sim.example", "a name alone"),
        ("mcp mcp --task close-tickets", "Did you mean 'close-ticket'"),
        ("mcp mcp.yaml -o mcp.yaml", "is also an input"),
        ("mcp mcp.yaml -o t.jsonl", "is also an input"),
        ("mcp mcp.yaml -o p.jinja", "is also an input"),
    ],
)
def test_bad_options(cli, arguments, message):
    Path("mcp.yaml").write_text("domain: mcp\ntraces: [t.jsonl]\nprompt: p.jinja\n")
    Path("p.jinja").write_text("You are a notebook.\n\n")
    Path("t.jsonl").write_text('{"version": 1, "domain": "mcp", "turns": []}\n')
    result = cli(*arguments.split())
    assert result.code == 2 and message in result.err and not result.out


def test_a_port_in_use(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "mcp", "--port", taken.getsockname()[1])
    assert result.code == 2 and "already in use" in result.err
