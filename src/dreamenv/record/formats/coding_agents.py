"""The native logs of SWE-agent, mini-swe-agent, OpenHands and Gemini CLI."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from dreamenv.core.files import json_or_none
from dreamenv.record.formats.base import NOT_RUN, Entry, Log, Step, between, each, has, text_of
from dreamenv.record.formats.chat import first_request, is_message, read_calls

_STATE_LINES = re.compile(r"\n?\(Open file: .*\)\n\(Current directory: .*\)\nbash-\$\s*\Z")
_COMMAND_BLOCK = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)
_NOT_TOOLS = ("system", "message", "recall", "change_agent_state", "condensation", "condensation_request")


def is_swe_agent(record: Any) -> bool:
    if has("trajectory", "environment")(record) or has("trajectory", "info")(record):
        return True
    history = record.get("history") if isinstance(record, dict) else None
    return isinstance(history, list) and any(map(has("role", "action", "agent"), history))


def read_swe_agent(entry: Entry) -> Iterator[Log]:
    """Every generation logs the command line that it ran, even when the model wrote a tool call."""
    history = [m for m in entry.value.get("history") or () if is_message(m) and not m.get("is_demo")]
    request = first_request(history)
    folder = between(request, r"\(Current directory: ", r"\)")
    if trajectory := entry.value.get("trajectory"):
        steps = each(trajectory, f"{entry.place}: step", _swe_agent_step)
        state = trajectory[0].get("state") if isinstance(trajectory[0], dict) else None
        state = json_or_none(state) if isinstance(state, str) else state
        folder = str(state["working_dir"]) if state and has("working_dir")(state) else folder
    else:
        steps = each(zip_longest(history, history[1:]), f"{entry.place}: message", _swe_agent_exchange)
    # SWE-bench mounts every repository at /testbed, and names the file OWNER__REPOSITORY-NUMBER.
    instance = re.search(r"([A-Za-z][\w.-]*?__[\w.-]+)-\d+$", entry.path.stem)
    source = instance[1] if instance else folder.strip("/")
    yield Log(steps, "swe", task=between(request, "ISSUE:\n", "\nINSTRUCTIONS:") or request, source=source)


def _swe_agent_step(step: Any, place: str) -> Iterator[Step]:
    command = step["action"].strip()
    yield Step(place, command, text_of(step["observation"])) if command else Step(place, skipped=NOT_RUN)


def _swe_agent_exchange(exchange: Any, place: str) -> Iterator[Step]:
    message, reply = exchange
    if message["role"] == "assistant":
        answered = reply and reply["role"] != "assistant"
        text = _STATE_LINES.sub("", text_of(reply["content"])) if answered else None
        yield Step(place, message["action"].strip(), text) if message["action"] else Step(place, skipped=NOT_RUN)


def is_mini_swe_agent(record: Any, messages: Sequence[Any]) -> bool:
    if isinstance(record, dict) and str(record.get("trajectory_format")).startswith("mini-swe-agent"):
        return True
    replies = (m.get("content") for m in messages if is_message(m) and m.get("role") == "user")
    return any(text_of(reply).startswith("<returncode>") for reply in replies)


def read_mini_swe_agent(messages: Sequence[Any], places: Sequence[str]) -> Log:
    request = first_request(messages)
    task = between(request, "Please solve this issue: ", "\nYou can execute bash") or request
    if any(is_message(m) and (m.get("tool_calls") or m.get("type") == "function_call") for m in messages):
        return Log(read_calls(messages, places), "swe", task=task)
    steps = []
    for place, message, reply in zip_longest(places, messages, messages[1:]):
        if not is_message(message):
            steps.append(Step(place, problem="a message is missing or unreadable."))
        elif message.get("role") == "assistant":
            commands = _COMMAND_BLOCK.findall(text_of(message.get("content")))
            answered = is_message(reply) and reply.get("role") in ("user", "exit")
            text = text_of(reply.get("content")) if answered else None
            if len(commands) == 1:
                steps.append(Step(place, commands[0].strip(), text))
            elif "<returncode>" in (text or ""):
                steps.append(Step(place, problem="a command was run, but it is not in one bash code block."))
            else:
                steps.append(Step(place, skipped=NOT_RUN))
    return Log(steps, "swe", task=task)


def is_openhands_event(record: Any) -> bool:
    return has("id", "source", "action", "args")(record) or has("id", "source", "observation", "content")(record)


def join_openhands(entries: Iterator[Entry]) -> Iterator[Log]:
    """Events are numbered upwards, so a number that does not rise begins another run."""
    events: list[Entry] = []
    is_whole = True
    for event in entries:
        number = event.value["id"]
        if events and isinstance(number, int) and 0 <= number <= events[-1].value["id"]:
            yield _openhands_run(events, is_whole)
            events, is_whole = [], number == 0
        events.append(event)
    yield _openhands_run(events, is_whole)


def _openhands_run(events: list[Entry], is_whole: bool) -> Log:
    results = {event.value.get("cause"): event.value for event in events if "observation" in event.value}
    log, losses = Log([], "swe", from_start=is_whole), 0
    for event in events:
        if event.losses > losses:
            log.steps.append(Step(event.place, problem="an event before this one is unreadable."))
        losses, kind, fields = event.losses, event.value.get("action"), event.value.get("args")
        if kind == "system" and fields.get("tools"):
            log.meta["tools"] = fields["tools"]
        elif kind == "message" and event.value["source"] == "user":
            log.task = log.task or text_of(fields.get("content"))
        elif kind and kind not in _NOT_TOOLS:
            result = results.get(event.value["id"])
            text, failed = (text_of(result["content"]), result["observation"] == "error") if result else (None, False)
            log.steps.append(Step(event.place, _openhands_call(event.value), text, failed))
    return log


def _openhands_call(event: Any) -> Any:
    """The call as the model made it, where the event kept that. Its own `args` use OpenHands' inner names."""
    about = event.get("tool_call_metadata") or {}
    for choice in (about.get("model_response") or {}).get("choices", ()):
        for call in choice["message"].get("tool_calls") or ():
            if call["id"] == about["tool_call_id"]:
                return {"name": call["function"]["name"], "arguments": call["function"]["arguments"]}
    return {"name": event["action"], "arguments": {k: v for k, v in event["args"].items() if k != "thought"}}


def read_gemini_cli(entry: Entry) -> Iterator[Log]:
    messages = entry.value["messages"]
    asked = (text_of(m["content"]) for m in messages if has("type", "content")(m) and m["type"] == "user")
    steps = each(messages, f"{entry.place}: message", _gemini_calls)
    yield Log(steps, "swe", task=next(asked, ""), source=entry.value["projectHash"])


def _gemini_calls(message: Any, place: str) -> Iterator[Step]:
    for call in message.get("toolCalls") or ():
        responses = [
            part["functionResponse"]["response"] for part in call.get("result") or () if "functionResponse" in part
        ]
        text = "".join(text_of(r.get("output", r.get("error", r))) for r in responses) if responses else None
        yield Step(place, {"name": call["name"], "arguments": call.get("args")}, text, call.get("status") == "error")
