"""Claude Code's PreToolUse hook.

The host runs the tool after any exit status but 2, and after its own time-out. So the check runs in a child process,
and the parent turns a crash, a kill or a missed deadline into status 2.
"""

import json
import multiprocessing
import os
import sys
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from dreamenv.agents.preflight import Preflight
from dreamenv.agents.preflight.machine import Machine
from dreamenv.agents.preflight.policy import POLICY_FILE, find_workspace
from dreamenv.agents.preflight.verdict import Step, Verdict
from dreamenv.core.errors import DreamenvError, InputError
from dreamenv.core.programs.searchers import needles
from dreamenv.core.programs.use import Search, Unclear

BLOCK = 2
SECONDS = 20

# They touch no file's content. A subagent's own tool calls come through the hook too.
_INERT = (
    "Agent AskUserQuestion BashOutput EnterPlanMode ExitPlanMode Glob KillShell LS StructuredOutput Task TaskCreate"
    " TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch"
)
_FILE_TOOLS = ("Read", "Grep", "Write", "Edit", "MultiEdit", "NotebookEdit")

Answer = tuple[int, str]
"""An exit status, and the text for standard output, or for standard error if it blocks."""


def project_folder() -> Path | None:
    """Claude Code may have been started below the folder that has the policy."""
    folder = os.environ.get("CLAUDE_PROJECT_DIR")
    return find_workspace(Path(folder).resolve(), [POLICY_FILE]) if folder else None


def serve(guard_for: Callable[[str], Preflight], seconds: float = SECONDS, approve: bool = False) -> int:
    """Answer the event on standard input, and return the exit status."""
    try:
        # The child's own sys.stdin is closed, but a copy of the descriptor is inherited.
        with os.fdopen(os.dup(0), "rb") as event:
            status, text = answer(event.read, guard_for, seconds, approve)
        if not status:
            print(text, end="", flush=True)
            return 0
    except BaseException as error:  # any other status would let the call go on
        text = f"preflight failed, so the call is blocked: {error!r}"
    print("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text), file=sys.stderr)
    return BLOCK


def answer(read: Callable[[], bytes], guard_for: Callable[[str], Preflight], seconds: float, approve: bool) -> Answer:
    """`guard_for` takes the agent's working folder. Without `approve`, a cleared call is left to the host's rules."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_work, args=(sender, read, guard_for, approve), daemon=True)
    child.start()
    sender.close()
    try:
        if not receiver.poll(seconds):
            return BLOCK, f"preflight gave no answer within {seconds:g} s, so the call is blocked."
        status, text = receiver.recv()
        return status, text
    except EOFError:
        return BLOCK, "preflight crashed, so the call is blocked."
    finally:
        child.kill()


def _work(sender: Connection, read: Callable[[], bytes], guard_for: Callable[[str], Preflight], approve: bool) -> None:
    try:
        os.dup2(2, 1)  # anything printed beside the JSON would make the host pass over it
        event = _event(read())
        verdict = check_tool(guard_for(event["cwd"]), event["tool_name"], event["tool_input"])
        # What preflight does not look into is never approved on its word.
        unseen = event["tool_name"] in _INERT.split() or event["tool_input"].get("dangerouslyDisableSandbox")
        sender.send(_reply(verdict, approve and not unseen))
    except Exception as error:
        why = error if isinstance(error, DreamenvError) else f"{type(error).__name__}: {error}"
        sender.send((BLOCK, f"preflight failed, so the call is blocked: {why}"))


def _event(data: bytes) -> dict[str, Any]:
    try:
        event = json.loads(data)
    except ValueError:
        raise InputError("the hook's input is not JSON.") from None
    for name, kind in (("cwd", str), ("tool_name", str), ("tool_input", dict)):
        if not (isinstance(event, dict) and isinstance(event.get(name), kind)):
            raise InputError(f"the hook's input lacks '{name}'. It should be a PreToolUse event.")
    return dict(event)


def _reply(verdict: Verdict, approve: bool) -> Answer:
    if verdict.decision == "deny":
        return BLOCK, f"preflight refused this: {verdict.summary}"
    if verdict and not approve:
        return 0, ""
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "allow" if verdict else "ask",
        "permissionDecisionReason": f"preflight: {verdict.summary or 'no objection'}",
    }
    return 0, json.dumps({"hookSpecificOutput": decision})


def check_tool(guard: Preflight, name: str, given: Mapping[str, Any]) -> Verdict:
    if name == "Bash" or (name == "Monitor" and "command" in given):
        return guard.check(_text(given, "command"))
    call, machine = {"name": name, "arguments": given}, guard.start()
    if name in _FILE_TOOLS:
        try:
            _use_file(machine, name, given)
        except Unclear as error:
            machine.note("unclear", detail=str(error))
    elif name in ("WebFetch", "WebSearch") and not guard.rules.trusts_tool(name):
        machine.note("network", detail=f"{name} reaches another machine")
    elif name not in _INERT.split():
        return guard.check(call)  # the host passes on none of an MCP tool's annotations
    return Verdict((Step(call, tuple(machine.findings)),))


def _use_file(machine: Machine, tool: str, given: Mapping[str, Any]) -> None:
    field = {"Grep": "path", "NotebookEdit": "notebook_path"}.get(tool, "file_path")
    path = "." if tool == "Grep" and not given.get(field) else _text(given, field).strip()
    path = machine.rules.home + path[1:] if path == "~" or path.startswith("~/") else path
    if ".." in path.split("/"):
        machine.note("unclear", detail="the tool may resolve .. before links, or after")
    if tool == "Read":
        machine.read(path)
    elif tool == "Grep":
        machine.search(Search(path, needles=needles([_text(given, "pattern")])))
    else:
        machine.make_folders(path.rpartition("/")[0] or ".")
        # An edit quotes the text that it replaces, so the transcript keeps it.
        machine.write(path, append=tool in ("Edit", "MultiEdit") or given.get("edit_mode") == "insert")


def _text(given: Mapping[str, Any], field: str) -> str:
    if not isinstance(value := given.get(field), str):
        raise InputError(f"the hook's tool_input lacks '{field}'.")
    return value
