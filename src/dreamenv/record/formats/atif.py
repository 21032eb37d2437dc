"""ATIF, Harbor's Agent Trajectory Interchange Format."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from dreamenv.record.formats.base import NOT_RUN, Entry, Log, Step, between, each, has, text_of

COPIED = "steps that are copies of another log's"
_SCREEN_HEADING = re.compile(r"^(?:New Terminal Output|Current Terminal Screen):\n", re.MULTILINE)
_CONFIRMATION = "Are you sure you want to mark the task as complete?"


def is_atif(record: Any) -> bool:
    if has("schema_version")(record):
        return str(record["schema_version"]).startswith("ATIF")
    return has("agent", "steps")(record) and has("name", "version")(record["agent"])


def read_atif(entry: Entry) -> Iterator[Log]:
    record, agent = entry.value, entry.value.get("agent") or {}
    steps, about = record["steps"], agent.get("extra") or {}
    in_terminal = str(agent.get("name")).startswith("terminus")
    numbers = [0, *(step.get("step_id") if isinstance(step, dict) else None for step in steps)]
    log = Log(
        each(zip(steps, numbers, strict=False), f"{entry.place}: step", partial(_steps, in_terminal)),
        "terminal" if in_terminal else "",
        meta={"tools": agent["tool_definitions"]} if agent.get("tool_definitions") else {},
        exported=(record.get("extra") or {}).get("dreamenv"),
    )
    copies = any(step.skipped == COPIED for step in log.steps)
    log.from_start = not (copies or about.get("continuation_index") or about.get("parent_session_id"))
    request = next((text_of(s["message"]) for s in steps if has("source", "message")(s) and s["source"] == "user"), "")
    log.task = between(request, "Task Description:\n|- NEW TASK DESCRIPTION -+", "\nCurrent terminal state:|\n-+ END")
    log.task = log.task or request
    if in_terminal:
        shown = _screen(request.partition("\nCurrent terminal state:\n")[2]) if log.from_start else ""
        log.screen = shown or _first_prompt([step for step in log.steps if not step.skipped])
    yield log
    for number, helper in enumerate(record.get("subagent_trajectories") or (), 1):
        for log in read_atif(entry._replace(value=helper, place=f"{entry.place}: subagent {number}")):
            log.from_start = False
            yield log


def _steps(in_terminal: bool, item: Any, place: str) -> Iterator[Step]:
    step, last_number = item
    if isinstance(last_number, int) and step.get("step_id", 0) > last_number + 1:
        yield Step(place, problem=f"step_id jumps from {last_number} to {step['step_id']}.")
    if step["source"] != "agent":
        return
    results = (step.get("observation") or {}).get("results") or []
    for found in (_terminal_step if in_terminal else _tool_steps)(step, results, place):
        yield Step(place, skipped=COPIED) if step.get("is_copied_context") else found


def _tool_steps(step: Any, results: list[Any], place: str) -> Iterator[Step]:
    calls = step.get("tool_calls") or _calls_in_text(text_of(step.get("message")))
    unnamed = [result for result in results if not result.get("source_call_id")]
    if results and not calls:
        yield Step(place, problem="a result answers no call.")
    for index, call in enumerate(calls):
        call_id = call.get("tool_call_id") or ""
        own = [result for result in results if call_id and result.get("source_call_id") == call_id]
        own = own or (unnamed if len(calls) == 1 else [unnamed[index]] if len(unnamed) == len(calls) else [])
        action = {"name": call["function_name"], "arguments": call["arguments"]}
        if texts := [
            text_of(r.get("content")) for r in own if r.get("content") or not r.get("subagent_trajectory_ref")
        ]:
            yield Step(place, action, "\n".join(texts), call_id=call_id)
        else:
            yield Step(place, action, problem="its result cannot be told from the other calls'." if unnamed else "")


def _calls_in_text(message: str) -> list[dict[str, Any]]:
    """As OpenHands has a model write them when it has no function calling."""
    return [
        {"function_name": name, "arguments": dict(re.findall(r"<parameter=(\w+)>(.*?)</parameter>", body, re.DOTALL))}
        for name, body in re.findall(r"<function=([\w.-]+)>(.*?)</function>", message, re.DOTALL)
    ]


def _terminal_step(step: Any, results: list[Any], place: str) -> Iterator[Step]:
    """Terminus types all of a step's commands and then looks once, so they are one action."""
    text = "\n".join(text_of(result.get("content")) for result in results) if results else None
    if (text or "").startswith("Previous response had parsing errors"):
        yield Step(place, skipped=NOT_RUN)
    elif calls := step.get("tool_calls"):
        presses = [call["arguments"] for call in calls if call["function_name"] != "mark_task_complete"]
        yield Step(place, presses, text and _screen(text))
    elif text is not None:
        yield Step(place, _presses_in_text(text_of(step["message"])), _screen(text))


def _presses_in_text(message: str) -> list[Any]:
    if "<commands>" in message:
        typed = re.findall(r'<keystrokes(?: duration="([\d.]+)")?>(.*?)</keystrokes>', message, re.DOTALL)
        return [{"keystrokes": keys, "duration": float(duration or 1)} for duration, keys in typed]
    reply, _ = json.JSONDecoder().raw_decode(message, message.index("{"))
    presses = [{"keystrokes": c["keystrokes"], "duration": c.get("duration", 1.0)} for c in reply["commands"]]
    return presses or ([] if reply.get("task_complete") else [{"keystrokes": ""}])


def _screen(text: str) -> str:
    """Without what Terminus says around it."""
    return _SCREEN_HEADING.split(text, maxsplit=1)[-1].partition(_CONFIRMATION)[0].strip("\n")


def _first_prompt(steps: list[Step]) -> str:
    """What stands before the first command's echo."""
    try:
        command = steps[0].action[0]["keystrokes"].partition("\n")[0]
        line = (steps[0].text or "").partition("\n")[0]
    except (LookupError, TypeError, AttributeError):
        return ""
    return line.removesuffix(command).rstrip() if command and line.endswith(command) else ""
