import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import notes_server
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, MCPError, StdioServerParameters, types
from notes_server import TOKEN
from support import call

from dreamenv import Observation, Turn
from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import read_trajectories
from dreamenv.record.live_file import LiveFile
from dreamenv.record.mcp_proxy import Listener
from dreamenv.record.mcp_server import McpServer

PROXY = [sys.executable, "-m", "dreamenv", "record", "proxy", "-o", "out.jsonl"]
KEY = "Zq81-a-value-for-tests"


def recorded(path="out.jsonl"):
    return list(read_trajectories(Path(path)))


def turn(text):
    return Turn(action=call("get"), observation=Observation(text=text))


async def session(command, mode):
    """All that a client sees of a server."""
    server = StdioServerParameters(command=command[0], args=command[1:], env={"NOTES_API_KEY": KEY})
    seen = []

    async def progress(*report):
        seen.append(report)

    async with Client(server, mode=mode) as client:
        seen += [client.protocol_version, client.server_info, client.instructions, client.server_capabilities]
        seen += [await client.list_tools(cursor=cursor) for cursor in (None, "2", "4")]
        seen += [await client.list_prompts(), await client.read_resource("memo://today")]
        seen.append(await client.call_tool("get_note", {"note_id": "n-17"}))
        seen.append(await client.call_tool("get_note", {"note_id": "absent"}))
        seen.append(await client.call_tool("picture"))
        seen.append(await client.call_tool("slow", {"seconds": 0.1}, progress_callback=progress))
        with pytest.raises(MCPError) as failure:
            await client.call_tool("nope")
        return [*seen, failure.value.error], await client.call_tool("setting", {"name": "NOTES_API_KEY"})


def check_recording():
    (run,) = recorded()
    assert [(turn.observation.text, turn.observation.is_error) for turn in run.turns[:5]] == [
        ("Order a seal.", False),
        ("No such note.", True),
        ("A pump:\n[image not shown: image/png, 4 bytes]", False),
        ("Done.", False),
        ("MCP error -32602: Unknown tool: nope", True),
    ]
    assert run.from_start and run.meta["source"] == "notes" and len(run.meta["start"]["tools"]) == 5
    assert not any(secret in Path("out.jsonl").read_text() for secret in (KEY, TOKEN))


def test_a_client_cannot_tell_the_proxy_from_the_server(tmp_path):
    command = notes_server.command(tmp_path / "notes.json")
    direct, relayed = (asyncio.run(session(start, "auto")) for start in (command, [*PROXY, "--", *command]))
    assert relayed == direct and (1, 2, None) in relayed[0] and KEY in relayed[1].content[0].text
    check_recording()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_it_relays_to_http_in_both_eras_of_the_protocol(tmp_path, mode):
    with notes_server.serve_http(tmp_path / "notes.json") as url:
        seen, _ = asyncio.run(session([*PROXY, "--url", url, "--header", f"Authorization: Bearer {TOKEN}"], mode))
    assert (seen[0] >= "2026") == (mode == "auto") and (1, 2, None) in seen
    check_recording()


@pytest.mark.parametrize("ending", ["killed", "server dies"])
def test_calls_are_kept_however_it_ends(tmp_path, ending):
    command = [*PROXY, "--", *notes_server.command(tmp_path / "notes.json")]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as proxy:

        def ask(method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=proxy.stdin)
            proxy.stdin.flush()
            return json.loads(proxy.stdout.readline() or "{}").get("result")

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "test", "version": "1"})
        pid = ask("tools/call", name="pid")["content"][0]["text"]
        if ending == "killed":
            proxy.send_signal(signal.SIGKILL)
        else:
            assert ask("tools/call", name="die") is None and proxy.wait(30) == 1
        # The server holds this pipe too, so its end shows that neither is left.
        assert "Traceback" not in proxy.stderr.read()
    (run,) = recorded()
    assert [turn.observation.text for turn in run.turns] == [pid] and "tools" in run.meta["start"]["inferred"]


@pytest.mark.parametrize(("second", "sure"), [("get_note", [True]), ("save_note", [True, False])])
def test_calls_that_overlap_a_write_have_no_known_order(tmp_path, second, sure):
    listener = Listener(McpServer(["server"]), LiveFile(tmp_path / "out.jsonl", "mcp", True), "", pytest.fail)

    def ask(number, method, **params):
        listener.request(types.JSONRPCRequest(jsonrpc="2.0", id=number, method=method, params=params))

    def answer(number, **result):
        listener.reply(types.JSONRPCResponse(jsonrpc="2.0", id=number, result=result), from_server=True)

    ask(0, "tools/list")
    answer(0, tools=notes_server.TOOLS)
    ask(1, "tools/call", name="list_notes")
    answer(1, content=[])
    ask(2, "tools/call", name="list_notes")
    ask(3, "tools/call", name=second)
    answer(3, content=[])
    answer(2, content=[])
    assert [run.from_start for run in recorded()] == sure and sum(len(run.turns) for run in recorded()) == 3


@given(st.lists(st.tuples(st.integers(0, 1), st.sampled_from(["add", "add", "describe", "lose"]), st.text(max_size=9))))
def test_the_file_is_whole_after_every_change_by_either_of_two_sessions(changes):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "out.jsonl")).touch()
        files, added = [LiveFile(path, "mcp", True) for _ in range(2)], []
        for which, change, text in changes:
            if change == "add":
                files[which].add(turn(text))
                added.append(text)
            elif change == "describe":
                files[which].describe({"source": text})
            else:
                files[which].lose_track()
            assert [turn.observation.text for run in recorded(path) for turn in run.turns] == added
        assert not any(run.from_start for run in recorded(path)[1:])


def test_a_secret_is_masked_before_and_after_the_turn_that_gives_it_away():
    file = LiveFile(Path("out.jsonl"), "mcp", True)
    for text in ("try kettle4921x", "password=kettle4921x", "again kettle4921x"):
        file.add(turn(text))
    assert "kettle" not in Path("out.jsonl").read_text()
    assert len({turn.observation.text[-15:] for turn in recorded()[0].turns}) == 1


def test_a_full_disk_loses_no_earlier_call(monkeypatch):
    file, write = LiveFile(Path("out.jsonl"), "mcp", True), os.pwrite
    file.add(turn("first"))
    room = Path("out.jsonl").stat().st_size + 5

    def short_of_room(descriptor, data, offset):
        if offset >= room:
            raise OSError(28, "No space left on device")
        return write(descriptor, data[: room - offset], offset)

    monkeypatch.setattr(os, "pwrite", short_of_room)
    with pytest.raises(InputError, match="No space"):
        file.add(turn("second"))
    assert [turn.observation.text for turn in recorded()[0].turns] == ["first"]
