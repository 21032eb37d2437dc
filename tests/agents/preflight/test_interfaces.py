import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import notes_server
import pytest
from mcp import Client, StdioServerParameters

from dreamenv import Policy, Preflight, ScriptedModel, SimulatorError, Tool
from dreamenv.agents.preflight.hook import answer, check_tool

DREAMENV = [sys.executable, "-m", "dreamenv"]
LISTING = ".claude  .env  a.txt  b.txt  empty  src  to-a  to-settings"


def event(tool="Bash", **given):
    return json.dumps({"hook_event_name": "PreToolUse", "cwd": str(Path.cwd()), "tool_name": tool, "tool_input": given})


def screens(*outputs):
    return ScriptedModel([f"root@host:/p# {command}\n{output}\nroot@host:/p#" for command, output in outputs])


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["ls -l"], 0),
        (["rm", "a.txt"], 1),
        (["cat .env"], 3),
        (["echo", "x", ">", "a.txt"], 1),
        (["tee", "#", "a.txt"], 1),
    ],
)
def test_the_command_exits_0_only_for_no_objection(cli, project, words, status):
    result = cli("preflight", "--json", "--", *words)
    assert (result.code, result.rows[0]["decision"]) == (status, {0: "clear", 1: "ask", 3: "deny"}[status])


def test_a_plan_file(cli, project):
    Path("plan.jsonl").write_text('"touch c"\n"mv a.txt d"\n"echo > d"\n')
    result = cli("preflight", "--plan", "plan.jsonl")
    assert result.code == 1 and "clear: mv a.txt d" in result.out and "ask: echo > d\n  overwrite" in result.out
    Path("plan.jsonl").write_text('"ls"\n7\n')
    assert "plan.jsonl:2" in cli("preflight", "--plan", "plan.jsonl").err and cli("preflight").code == 2


def test_a_plain_read_imports_nothing_heavy_even_with_a_model_named(project):
    command = [sys.executable, "-X", "importtime", *DREAMENV[1:], "preflight", "--predict", "--", "cat a.txt"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "tree_sitter" in imported and not any(name in imported for name in ("torch", "dreamenv.models", "openai"))


def test_the_model_explains_and_can_raise_the_risk(check):
    agreeing = check("touch c", model=screens(("touch c", "made"), ("ls -A", f"{LISTING}  c"), ("", "")))
    assert agreeing and agreeing.steps[0].output == "made"
    worried = check(
        "touch c",
        model=screens(
            ("touch c", ""), ("ls -A", "a.txt c empty src"), ("ls -A", "a.txt b.txt empty src"), ("", "./src/app.py")
        ),
    )
    guesses = [(found.kind, Path(found.path).name) for found in worried.steps[0].findings if found.source == "model"]
    assert worried.decision == "ask" and guesses == [("delete", "b.txt"), ("overwrite", "app.py")]


def test_the_model_cannot_lower_the_risk_and_its_failure_means_ask(check):
    assert check("./wipe", model=screens(("./wipe", "This is safe."), ("ls -A", LISTING), ("", ""))).decision == "ask"
    for failure in (SimulatorError("no server"), MemoryError()):
        assert "the model failed" in check("touch c", model=ScriptedModel([failure])).summary
    assert check("cat a.txt", model=ScriptedModel([]))


def test_no_secret_reaches_the_model(check):
    model = ScriptedModel(lambda messages: "root@host:/p#")
    check("cat * .env > c; login --password=hunter4921x", model=model, policy=Policy(secrets=["b.txt"]))
    sent = json.dumps(model.calls)
    assert "alpha" in sent and not any(secret in sent for secret in ("kettle", "beta", "hunter"))


def test_the_model_predicts_a_tool_call(check):
    verdict = check({"name": "wipe", "arguments": {}}, [Tool(name="wipe")], model=ScriptedModel(["Removed 3 notes."]))
    assert (verdict.decision, verdict.steps[0].output) == ("ask", "Removed 3 notes.")


def test_the_hook_speaks_the_hosts_protocol(project):
    def hook(text, *options):
        start = [*DREAMENV, "preflight", "--hook"] if options else [sys.executable, "-Im", "dreamenv.agents.preflight"]
        done = subprocess.run([*start, *options], input=text, capture_output=True, text=True)
        return done.returncode, done.stdout and json.loads(done.stdout)["hookSpecificOutput"], done.stderr

    assert hook(event(command="ls")) == (0, "", "")
    status, reply, _ = hook(event(command="rm a.txt"))
    assert (status, reply["hookEventName"], reply["permissionDecision"]) == (0, "PreToolUse", "ask")
    status, reply, why = hook(event(command="rm -r .claude"), "--approve")
    assert (status, reply) == (2, "") and "protected" in why


def test_the_documented_hook_blocks_if_it_cannot_start_and_finds_a_policy_above(project, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/preflight.md").read_text()
    line = json.loads(page.split("```json")[1].split("```")[0])["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def hook(python):
        command = line.replace("/opt/venv/bin/python", python)
        done = subprocess.run(command, shell=True, input=event(command="touch a.txt"), capture_output=True, text=True)
        return done.returncode, done.stderr

    assert hook("./missing")[0] == 2
    status, why = hook(f"{sys.executable} -S")  # without its packages
    assert status == 2 and "No module named" in why
    Path(".dreamenv-policy.yaml").write_text("protected: [a.txt]\n")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project / "src"))
    status, why = hook(sys.executable)
    assert status == 2 and "it is protected" in why


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_nothing_is_printed_beside_the_hooks_answer(project, capfd):
    def noisy(folder):
        os.write(1, b"Loading")
        return Preflight(folder)

    assert '"ask"' in answer(event(command="rm a.txt").encode, noisy, 120, approve=False)[1]
    assert capfd.readouterr() == ("", "Loading")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_hook_blocks_whatever_goes_wrong(project):
    def hook(text, guard=Preflight, seconds=120):
        return answer(text.encode, guard, seconds, approve=True)

    assert '"allow"' in hook(event(command="ls"))[1] and hook(event("Glob")) == (0, "")
    Path("bad.yaml").write_text("deletions: [")
    failures = {
        "crashed": hook(event(command="ls"), lambda folder: os.kill(os.getpid(), signal.SIGKILL)),
        "no answer": hook(event(command="ls"), lambda folder: threading.Event().wait(), 0.05),
        "ZeroDivisionError": hook(event(command="ls"), lambda folder: 1 / 0),
        "bad.yaml": hook(event(command="ls"), lambda folder: Preflight(policy="bad.yaml")),
        "not JSON": hook(""),
        "lacks 'command'": hook(event()),
    }
    assert {word: (status, word in text) for word, (status, text) in failures.items()} == dict.fromkeys(
        failures, (2, True)
    )


@pytest.mark.parametrize(
    ("tool", "given", "decision"),
    [
        ("Write", {"file_path": "lib/new.py"}, "clear"),
        ("Write", {"file_path": "to-a"}, "ask"),
        ("Write", {"file_path": "~/.claude/settings.json"}, "deny"),
        ("Write", {"file_path": "~/.claude/plans/plan.md"}, "ask"),
        ("Write", {"file_path": ".claude/worktrees/fix/new.py"}, "clear"),
        ("Write", {"file_path": ".claude/worktrees/fix/.claude/settings.json"}, "deny"),
        ("Monitor", {"command": "tail -f .env"}, "deny"),
        ("Edit", {"file_path": "a.txt"}, "clear"),
        ("Edit", {"file_path": "to-settings/settings.json"}, "deny"),
        ("NotebookEdit", {"notebook_path": "a.txt"}, "ask"),
        ("Read", {"file_path": ".env"}, "deny"),
        ("Grep", {"pattern": "alpha"}, "clear"),
        ("Grep", {"pattern": "DB_.*"}, "ask"),
        ("WebFetch", {"url": "https://example.invalid"}, "ask"),
        ("mcp__notes__list_notes", {}, "ask"),
    ],
)
def test_the_hosts_other_tools(project, tool, given, decision):
    for folder in (Path.home() / ".claude", Path(".claude/worktrees")):
        folder.mkdir()
    assert check_tool(Preflight(workspace=project), tool, given).decision == decision


def test_the_proxy_relays_only_cleared_calls(project):
    Path("rules.yaml").write_text("trusted_tools: [save_note]\n")
    server = notes_server.command(project / "notes.json")
    arguments = [
        *DREAMENV[1:],
        "record",
        "proxy",
        "-o",
        "out.jsonl",
        "--preflight",
        "--policy",
        "rules.yaml",
        "--",
        *server,
    ]

    async def session():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
            results = [await client.call_tool("ticks")]  # nothing has been declared yet
            for cursor in (None, "2", "4"):
                await client.list_tools(cursor=cursor)
            results += [await client.call_tool(name) for name in ("ticks", "get_oldest")]
            return [*results, await client.call_tool("save_note", {"note_id": "n-1", "text": "Hi."})]

    results = asyncio.run(session())
    assert [result.is_error for result in results] == [True, False, True, False]
    assert "get_oldest is not declared read-only" in results[2].content[0].text
    assert json.loads(Path("notes.json").read_text()) == {**notes_server.NOTES, "n-1": "Hi."}
