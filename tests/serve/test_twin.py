"""One script, run by the official client against a reference server and against the world recorded from it."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from dreamenv.core.trajectory import read_trajectories

DREAMENV = [sys.executable, "-m", "dreamenv"]
REAL = ["mcp-server-filesystem", "scratch"]

pytestmark = pytest.mark.skipif(not (shutil.which(REAL[0]) or os.environ.get("CI")), reason=f"needs {REAL[0]} on PATH")


def fresh_data():
    shutil.rmtree("scratch", ignore_errors=True)
    Path("scratch").mkdir()
    Path("scratch/todo.md").write_text("Pump 2 leaks.\n")
    Path("scratch/wrapped.json").write_text('{"content": "not the wrapper"}')
    return Path("scratch").resolve()


def seen_by_the_client(command, calls):
    async def script():
        async with Client(StdioServerParameters(command=command[0], args=command[1:]), mode="legacy") as client:
            tools = {tool.name: tool.model_dump() for tool in (await client.list_tools()).tools}
            return tools, [(await client.call_tool(*call)).model_dump() for call in calls]

    return asyncio.run(script())


def twin(endpoint):
    return [*DREAMENV, "mcp", "w.yaml", "-o", "served.jsonl", *endpoint.flags]


def test_the_twin_of_a_recorded_session(cli, endpoint):
    folder = fresh_data()
    todo = {"path": str(folder / "todo.md")}
    calls = [
        ("list_directory", {"path": str(folder)}),
        ("read_text_file", todo),
        ("read_text_file", {"path": str(folder / "wrapped.json")}),
        ("read_text_file", {"path": str(folder / "missing.md")}),
        ("write_file", {**todo, "content": "Pump 2 is mended.\n"}),
        ("read_text_file", todo),
        ("directory_tree", {"path": str(folder)}),
    ]
    seen_by_the_client([*DREAMENV, "record", "proxy", "-o", "t.jsonl", "--", *REAL], calls)
    assert cli("world", "from-traces", "t.jsonl", "-o", "w.yaml").code == 0
    fresh_data()
    real_tools, real_answers = seen_by_the_client(REAL, calls)
    shutil.rmtree("scratch")
    tools, answers = seen_by_the_client(twin(endpoint), calls)

    assert answers == real_answers and not endpoint.requests
    assert answers[3]["is_error"] and answers[5]["structured_content"] == {"content": "Pump 2 is mended.\n"}
    real_tools["read_media_file"]["output_schema"] = None  # of images and sound, which are not simulated
    assert tools == real_tools and len(tools) > 10
    (served,) = read_trajectories(Path("served.jsonl"))
    assert [turn.observation.source for turn in served.turns] == ["known"] * len(calls)


def test_the_twin_of_an_explored_server(cli, endpoint):
    fresh_data()
    assert cli("world", "from-mcp", "-o", "w.yaml", "--calls", 15, "--", *REAL).code == 0
    (run,) = read_trajectories(Path("w.traces.jsonl"))
    # A file's times move by themselves, and media are recorded as a stand-in.
    actions = [turn.action for turn in run.turns if turn.action.name not in ("get_file_info", "read_media_file")]
    calls = [(action.name, action.arguments) for action in actions]
    real_tools, real_answers = seen_by_the_client(REAL, calls)
    real_tools["read_media_file"]["output_schema"] = None
    assert seen_by_the_client(twin(endpoint), calls) == (real_tools, real_answers)
    assert len(calls) > 10 and not endpoint.requests
