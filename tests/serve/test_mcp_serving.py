import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

import httpx2
import pytest
from mcp import Client, MCPError
from serving import Slow, files_world, registry_of, runs, serving
from support import call, read, simulate

import dreamenv
from dreamenv.serve.mcp import McpWorld
from dreamenv.serve.registry import Hosted

NEW = "2026-07-28"
FILE = {"file_path": "a.txt"}
OLD_CLIENT = """
import asyncio, sys
from importlib.metadata import version
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

async def main():
    async with streamable_http_client(sys.argv[1]) as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        tools = (await session.list_tools()).tools
        print(version("mcp")[0], tools[0].name, (await session.call_tool("get", {})).structuredContent)
asyncio.run(main())
"""


def direct(world, **options):
    return Client(McpWorld(registry_of(world, **options), "w").server, mode="legacy")


async def said(client, name, **arguments):
    return (await client.call_tool(name, arguments)).content[0].text


@runs
async def test_no_two_clients_share_an_episode():
    saved = []

    async def work(number, query, mode):
        async with Client(f"{url}/worlds/w/mcp{query}", mode=mode) as client:
            assert "start" in await said(client, "read_file", **FILE)
            await said(client, "write_file", **FILE, content=f"client {number}\n")
            await everyone.wait()
            assert f"client {number}" in await said(client, "read_file", **FILE)
            return client.protocol_version == NEW

    kinds = [("", "legacy"), ("", "auto"), ("", "auto"), ("?episode=a", "auto"), ("?episode=b&seed=7", NEW)]
    everyone = asyncio.Barrier(len(kinds))
    async with serving(registry := registry_of(files_world(), saved=saved)) as url:
        stateless = await asyncio.gather(*(work(number, *kind) for number, kind in enumerate(kinds)))
        assert stateless == [False, False, False, True, True]
        assert len(saved) == 3 and len(registry) == 2  # a session's episode ends with it
        async with Client(f"{url}/worlds/w/mcp?episode=a", mode="legacy") as again:
            assert "client 3" in await said(again, "read_file", **FILE)
    assert sorted(run.meta["seed"] for run in saved) == [0, 0, 0, 0, 7]


@runs
async def test_refusals_are_protocol_errors():
    cases = {
        "": "name your episode",
        "?episode=../b": "letters, digits",
        "?episode=a&episode=b": "two different values",
        "?episode=a&seed=1": "another seed",
        "?episode=b&seed=x": "whole number",
        "?episode=b&task=nope": "no task 'nope'",
        "?episode=b&base_url=x": "no option 'base_url'",
        "?episode=b": "limit of 1 open episodes",
        "?episode=a": "limit of 1 steps",
    }
    async with serving(registry_of(files_world(), {"episodes": 1, "steps": 1})) as url:
        async with Client(f"{url}/worlds/w/mcp?episode=a") as client:
            await said(client, "read_file", **FILE)
        for query, message in cases.items():
            async with Client(f"{url}/worlds/w/mcp{query}", mode=NEW) as client:
                with pytest.raises(MCPError, match=message):
                    await said(client, "read_file", **FILE)


@runs
async def test_a_task_is_chosen_by_headers_and_scored():
    from mcp.client.streamable_http import streamable_http_client

    saved, headers = [], {"Dreamenv-Episode": "r1", "Dreamenv-Task": "close-ticket"}
    world = dreamenv.load("mcp", dreamenv.ScriptedModel())
    http = httpx2.AsyncClient(headers=headers, trust_env=False, timeout=None)
    async with serving(registry_of(world, saved=saved)) as url, http:
        (listed,) = (await http.get(f"{url}/worlds")).json()["worlds"]
        assert set(listed["tasks"][0]) == {"name", "instruction", "max_steps"}
        async with Client(streamable_http_client(url + listed["mcp"], http_client=http)) as client:
            await said(client, "close_ticket", id="T-2")
            assert (await http.post(f"{url}/worlds/w/finish", json={"anser": "T-2"})).status_code == 400
            score = (await http.post(f"{url}/worlds/w/finish", json={"answer": "T-2"})).json()
            assert (score["reward"], score["success"], score["steps"]) == (1, True, 1)
            with pytest.raises(MCPError, match="has finished"):
                await said(client, "get_ticket", id="T-2")
            await http.post(f"{url}/worlds/w/close")
            assert '"open"' in await said(client, "get_ticket", id="T-2")
        assert (await http.post(f"{url}/worlds/nope/finish")).status_code == 404
    assert (saved[0].meta["reward"], saved[0].meta["task"]) == (1, "close-ticket") and "reward" not in saved[1].meta


@pytest.mark.parametrize("mode", ["legacy", NEW])
@runs
async def test_a_long_step_reports_progress_and_can_be_cancelled(monkeypatch, mode):
    monkeypatch.setattr("dreamenv.serve.mcp.PROGRESS_SECONDS", 0.01)
    slow, saved, reports = Slow(), [], asyncio.Queue()

    async def note(progress, total, message):
        reports.put_nowait(progress)

    async with (
        serving(registry_of(slow.world, saved=saved)) as url,
        Client(f"{url}/worlds/w/mcp?episode=a", mode=mode) as client,
    ):
        step = asyncio.create_task(client.call_tool("put", {}, progress_callback=note))
        assert await reports.get() < await reports.get()
        step.cancel()
        await slow.cancelled.wait()
        slow.go.set()
        assert await said(client, "get") == "late"
    assert [turn.action.name for turn in saved[0].turns] == ["get"]


@runs
async def test_a_tools_error_is_a_result_and_the_simulators_is_not(caplog):
    model = dreamenv.ScriptedModel([dreamenv.SimulatorError("http://private.example is down"), "Error: no such row"])
    async with direct(simulate(model, tools=[read("get")])) as client:
        with pytest.raises(MCPError, match="The simulator failed") as failure:
            await client.call_tool("get")
        assert "private" not in str(failure.value) and "private" in caplog.text
        assert (await client.call_tool("get")).is_error and (await client.call_tool("nope")).is_error


@runs
async def test_structured_content_is_valid_or_not_promised(recorded_world):
    counted = {"properties": {"n": {"type": "integer"}}, "required": ["n"]}
    tools = [read("count", outputSchema=counted), read("prose", outputSchema=counted)]
    model = dreamenv.ScriptedModel(['{"n": "many"}', '{"n": 2}'])
    world = recorded_world([[(call("prose"), "Two.")]], model, tools=tools, shared_start=True)
    async with direct(world) as client:
        assert [bool(tool.output_schema) for tool in (await client.list_tools()).tools] == [True, False]
        assert (await client.call_tool("count")).structured_content == {"n": 2}
        assert await said(client, "prose") == "Two."


@runs
async def test_faults_and_instructions_show_only_in_their_effects():
    faults = [{"kind": "paginate", "tool": "list", "size": 1}, {"kind": "lost_reply", "tool": "put"}]
    tools = [read("list", volatile=True, inferred={"readOnlyHint": "hidden evidence"}), {"name": "put"}]
    model = dreamenv.ScriptedModel(["[1, 2]", "hidden truth"])
    world = simulate(model, tools=tools, faults=faults, instructions="hidden", description="hidden")
    async with direct(Hosted(world, instructions="hidden too")) as client:
        listing, first = await client.list_tools(), await client.call_tool("list")
        assert "cursor" in listing.tools[0].input_schema["properties"] and listing.tools[0].annotations is None
        second = await client.call_tool("list", {"cursor": json.loads(first.content[0].text)["next_cursor"]})
        lost = await client.call_tool("put")
        assert "2" in second.content[0].text and lost.is_error
        everything = repr([listing, first, second, lost, client.instructions, client.server_info])
    assert not any(word in everything for word in ("hidden", "lost_reply", "paginate", "volatile", "fault"))


@pytest.mark.parametrize("name", ["terminal", "android", "web", "os"])
@runs
async def test_a_screen_is_one_tool(name):
    saved, screen = [], dreamenv.load(name, dreamenv.ScriptedModel()).episode().screen
    world = dreamenv.load(name, dreamenv.ScriptedModel([screen]))
    action = world.domain.action(world.world.suggestions[0])
    server = McpWorld(registry := registry_of(world, saved=saved), "w").server
    async with Client(server) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["act"]
        assert await said(client, "act") == screen
        assert (await client.call_tool("act", {"command": "ls"})).is_error
        assert not (await client.call_tool("act", {"action": action.text})).is_error
    registry.close_all()
    assert [turn.action for turn in saved[0].turns] == [action]


@pytest.mark.skipif(not (shutil.which("mcp-server-sqlite") or os.environ.get("CI")), reason="needs mcp-server-sqlite")
@runs
async def test_version_1_of_the_sdk_is_served():
    python = Path(shutil.which("mcp-server-sqlite")).with_name("python")
    assert python != Path(sys.executable)
    schema = {"type": "object", "properties": {"result": {"type": "integer"}}, "required": ["result"]}
    world = simulate(dreamenv.ScriptedModel(["4"]), tools=[read("get", outputSchema=schema)])
    async with serving(registry_of(world)) as url:
        client = await asyncio.create_subprocess_exec(python, "-c", OLD_CLIENT, f"{url}/worlds/w/mcp", stdout=-1)
        assert (await client.communicate())[0] == b"1 get {'result': 4}\n"
