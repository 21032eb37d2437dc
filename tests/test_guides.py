"""The pages' own code blocks, run in order. The servers that they name are played by a local one."""

import ast
import asyncio
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bench_rows import play_both, read, row, verdict, write, writes
from fake_endpoint import plays_a_shell, says
from mcp import Client, StdioServerParameters
from support import ROOT, counting_model

import dreamenv

NOT_RUN = ("git clone ", "git -C upstream ", "llama-server -hf ", "python -m venv ")
"""They download or install. Each test makes what they would have left."""


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def follow(cli, endpoint, monkeypatch):
    """Gives what each command of a guide printed, and its JSON blocks."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def run(line):
        program, *words = shlex.split(line, comments=True)
        if program == "export":
            for word in words:
                monkeypatch.setenv(*os.path.expandvars(word).split("=", 1))
            return []
        assert program == "dreamenv"
        result, code = cli(*words), re.search(r"# exits with (\d)$", line)
        assert result.code == (int(code[1]) if code else 0), f"{line}\n{result.err}"
        return [result]

    def follow(guide):
        results, settings = [], []
        for language, text in blocks(f"guides/{guide}.md"):
            text = text.replace("/tmp/project", str(Path.cwd())).replace("/opt/venv", sys.prefix)
            text = re.sub(r"https?://\S+/v1", endpoint.url, text)
            if language == "sh":
                lines = [line for line in text.replace("\\\n", "").splitlines() if not line.startswith(NOT_RUN)]
                results += [result for line in lines for result in run(line)]
            elif language == "console":
                for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                    results += run(line)
                    assert results[-1].out == shown
            elif language == "json":
                settings.append(json.loads(text))
            else:  # a file, named in its first line
                name = "actions.jsonl" if language == "jsonl" else re.match(r"# ([\w.-]+)", text)[1]
                with Path(name).open("a") as file:
                    file.write(text)
        return results, settings

    return follow


def test_the_mcp_guide(follow, endpoint):
    shutil.copy(ROOT / "examples/orders_server.py", "server.py")
    endpoint.respond = lambda body: says("Paid back.")
    (*_, stress), [settings] = follow("mcp")
    assert {run["meta"]["success"] for run in read("runs.jsonl")} == {True, False}
    assert "(minimal)" in stress.out and "kind: lost_reply" in stress.out

    async def ask_the_twin():
        async with Client(StdioServerParameters(**settings)) as client:
            return [(await client.call_tool(name, {"id": "o-2"})).content[0].text for name in ("get_order", "refund")]

    recorded, predicted = asyncio.run(ask_the_twin())
    assert json.loads(recorded)["item"] == "lamp" and predicted == "Paid back."


def test_the_benchmark_guide(follow, endpoint, monkeypatch):
    write("rows/terminal_test.jsonl", [row(name) for name in "abc"])
    monkeypatch.setattr("dreamenv.evaluate.bench.worklist.download", lambda name: Path("rows"))
    (rubric := Path("upstream/prompts/terminal/judge_system_prompt.txt")).parent.mkdir(parents=True)
    rubric.write_text("Grade it.")
    endpoint.respond = lambda body: (
        writes(verdict(4)) if body["messages"][0]["content"] == "Grade it." else play_both(body)
    )
    (*_, score, _, compare), _ = follow("agentworldbench")
    assert "Overall: 75.00" in score.out and "Upstream's figure: 75.00" in score.out
    assert re.search(r"^total +75.0 +75.0$", compare.out, re.MULTILINE) and "settings differ" not in compare.err
    assert len(endpoint.requests) == 12  # two models and their verdicts, with the trial's rows asked once


def test_the_llama_cpp_guide(follow, endpoint):
    endpoint.respond = plays_a_shell
    Path("project").mkdir()
    Path("project/notes.txt").write_text("Order a seal.\n")
    (*_, first, second), _ = follow("llama-cpp")
    assert first.out.count("[model, generated") == 2
    assert [step["source"] for step in second.rows] == ["known", "known"]


def test_the_guard_guide(follow, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    for folder in ("src", "migrations"):
        Path(folder).mkdir()
    Path("notes.txt").write_text("Order a seal.\n")
    results, [settings] = follow("guard")
    assert [result.code for result in results] == [0, 1, 3]
    event = json.dumps({"cwd": str(Path.cwd()), "tool_name": "Bash", "tool_input": {"command": "rm -r migrations"}})
    [hook] = settings["hooks"]["PreToolUse"][0]["hooks"]
    done = subprocess.run(hook["command"], shell=True, input=event, capture_output=True, text=True)
    assert done.returncode == 2 and "it is protected" in done.stderr


def test_the_usage_pages_examples(cli, endpoint):
    examples = dict(blocks("usage.md"))
    Path("actions.jsonl").write_text(examples["json"])
    steps = cli("run", "swe", "actions.jsonl", "--json", *endpoint.flags).rows
    assert [step["instruction"] for step in steps] == ["", "", "One test hangs."]
    with dreamenv.load("mcp", counting_model()) as world:
        names = {"asyncio": asyncio, "world": world}
        asyncio.run(eval(compile(examples["python"], "usage.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names))
    assert [seen.is_error for seen in names["seen"]] == [False] * 64


@pytest.mark.parametrize("page", ["paper.md", *sorted(f"guides/{page.name}" for page in ROOT.glob("docs/guides/*"))])
def test_links_lead_somewhere(page):
    path = ROOT / "docs" / page
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", path.read_text()):
        headings = re.findall(r"^#+ (.*)", (path.parent / name).read_text(), re.MULTILINE)
        assert anchor in {"", *(re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-") for words in headings)}, name
