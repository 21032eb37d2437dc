"""Writing trajectories as ATIF or as OpenAI-style chat logs, with a note that lets an import restore the rest."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dreamenv.core.errors import InputError
from dreamenv.core.files import drafting, validate, write_text, writing
from dreamenv.core.trajectory import Action, Observation, Trajectory, digest
from dreamenv.record.formats.base import Log, Step

ACT = "act"
"""The tool that stands for keystrokes and GUI actions, since both formats hold only tool calls."""
_VERSION = version("dreamenv")


def to_chat(run: Trajectory) -> dict[str, Any]:
    messages: list[dict[str, Any]] = [{"role": "user", "content": _request(run)}]
    for call_id, name, arguments, text in _calls(run):
        function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        call = {"id": call_id, "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": text})
    return {"messages": messages, **({"tools": tools} if (tools := _tools(run)) else {}), "dreamenv": _note(run)}


def to_atif(run: Trajectory) -> dict[str, Any]:
    steps: list[dict[str, Any]] = [{"step_id": 1, "source": "user", "message": _request(run)}]
    for call_id, name, arguments, text in _calls(run):
        call = {"tool_call_id": call_id, "function_name": name, "arguments": arguments}
        seen = {"results": [{"source_call_id": call_id, "content": text}]}
        step = {"step_id": len(steps) + 1, "source": "agent", "message": "", "tool_calls": [call], "observation": seen}
        steps.append(step)
    agent = {"name": "dreamenv", "version": _VERSION, **({"tool_definitions": tools} if (tools := _tools(run)) else {})}
    return {
        "schema_version": "ATIF-v1.7",
        "session_id": digest(run.to_line()),
        "agent": agent,
        "steps": steps,
        "extra": {"dreamenv": _note(run)},
    }


def _request(run: Trajectory) -> str:
    return "\n\n".join(filter(None, (run.task, run.screen)))


def _is_call(action: Action) -> bool:
    return bool(action.name) and action.root == {"name": action.name, "arguments": action.arguments}


def _calls(run: Trajectory) -> Iterator[tuple[str, str, Any, str]]:
    for number, turn in enumerate(run.turns, 1):
        action = turn.action
        name, arguments = (action.name, action.arguments) if _is_call(action) else (ACT, {"action": action.root})
        yield f"call_{number}", name, arguments, turn.observation.text


def _tools(run: Trajectory) -> list[Any]:
    """Those that the recording declares, in OpenAI's form."""
    functions = (
        {"name": tool["name"], "description": tool.get("description") or "", "parameters": tool_schema(tool) or {}}
        for tool in declared_tools(run)
    )
    return [{"type": "function", "function": function} for function in functions]


def declared_tools(run: Trajectory) -> list[dict[str, Any]]:
    """The definitions that the agent was given, where the recording kept them."""
    start = run.meta.get("start")
    listed = run.meta.get("tools") or (start.get("tools") if isinstance(start, dict) else None)
    tools = [t.get("function", t) for t in listed if isinstance(t, dict)] if isinstance(listed, list) else []
    return [tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str) and tool["name"]]


def tool_schema(tool: dict[str, Any]) -> Any:
    """Under OpenAI's, MCP's or Anthropic's name for it."""
    return tool.get("parameters") or tool.get("inputSchema") or tool.get("input_schema")


def _note(run: Trajectory) -> dict[str, Any]:
    calls = {}
    for number, turn in enumerate(run.turns, 1):
        facts = turn.observation.model_dump(exclude={"text"}, exclude_defaults=True)
        if facts := facts if _is_call(turn.action) else {**facts, "wrapped": True}:
            calls[f"call_{number}"] = facts
    return {"version": run.version, **run.model_dump(exclude={"turns"}, exclude_defaults=True), "calls": calls}


def restore(log: Log) -> Log:
    """An exported log as it was. Above all, a generated observation must not come back as a recorded one."""
    note = dict(log.exported)
    calls = note.pop("calls", None)
    run = validate(Trajectory, {**note, "turns": []}, "its dreamenv note")

    def unwrap(step: Step) -> Step:
        if step.problem or step.text is None:
            return step
        facts, action = dict(calls.get(step.call_id, {})), step.action
        if facts.pop("wrapped", False):
            arguments = action["arguments"]
            action = (json.loads(arguments) if isinstance(arguments, str) else arguments)["action"]
        return replace(step, action=action, observation=Observation(text=step.text, **facts))

    return Log([*map(unwrap, log.steps)], run.domain, run.screen, run.task, from_start=run.from_start, meta=run.meta)


WRITERS: dict[str, Callable[[Trajectory], dict[str, Any]]] = {"atif": to_atif, "chat": to_chat}


def write_export(output: Path, records: Iterable[dict[str, Any]]) -> None:
    """One document for a .json name, a folder of documents for a name with no suffix, or else JSON Lines."""
    texts = map(json.dumps, records)
    if not output.suffix or output.is_dir():
        _write_folder(output, texts)
    elif output.suffix.lower() != ".json":
        write_text(output, (text + "\n" for text in texts))
    elif len(head := list(islice(texts, 2))) == 1:
        write_text(output, [head[0], "\n"])
    else:
        items = ((",\n" if index else "\n") + text for index, text in enumerate(chain(head, texts)))
        write_text(output, chain(["["], items, ["\n]\n"]))


def _write_folder(output: Path, texts: Iterable[str]) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output}: exists and is not an empty folder. Choose another name with -o.")
    with writing(output), drafting(output) as draft:
        draft.mkdir()
        for number, text in enumerate(texts, 1):
            (draft / f"{number:06}.json").write_text(f"{text}\n", encoding="utf-8", newline="\n")
