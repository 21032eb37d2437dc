"""OpenAI-style chat logs: each tool call, paired with its result, is a turn."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Trajectory, Turn
from dreamenv.domains import Domain


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and "role" in value


def find_messages(record: Any) -> list[Any] | None:
    """The record's list of messages, under whatever name it has."""
    candidates = [record.get("messages"), *record.values()] if isinstance(record, dict) else [record]
    return next((c for c in candidates if isinstance(c, list) and c and is_message(c[0])), None)


def read_chat(record: Any, domain: Domain, warn: Callable[[str], None]) -> Iterator[Trajectory]:
    """One trajectory, and another after each gap: a call that is lost may have changed anything."""
    tools = record.get("tools") if isinstance(record, dict) else None
    meta: dict[str, Any] = {"tools": tools} if isinstance(tools, list) and tools else {}
    stretches: list[list[Turn]] = [[]]
    for number, call, result in _pairs(find_messages(record) or []):
        try:
            stretches[-1].append(_turn(call, result, domain))
        except InputError as error:
            warn(f"message {number}: {error} Any later steps serve only as examples.")
            stretches.append([])
    for index, turns in enumerate(stretches):
        if turns:
            yield Trajectory(domain=domain.name, turns=turns, from_start=index == 0, meta=meta)


def _pairs(messages: list[Any]) -> list[list[Any]]:
    """Message number, call and result, in order. Logs reuse ids, so a result goes to a call that is waiting."""
    pairs: list[list[Any]] = []
    waiting: list[list[Any]] = []
    for number, message in enumerate(messages, 1):
        if not is_message(message):
            pairs.append([number, None, None])
        elif str(message["role"]).lower() in ("tool", "function"):
            wanted = message.get("tool_call_id")
            matches = [
                index for index, (_, call, _) in enumerate(waiting) if not wanted or call.get("id") in (wanted, None)
            ]
            if matches:
                waiting.pop(matches[0])[2] = message
            else:
                pairs.append([number, None, message])
        elif calls := message.get("tool_calls") or message.get("function_call"):
            calls = calls if isinstance(calls, list) else [calls]
            waiting = [[number, call if isinstance(call, dict) else {}, None] for call in calls]
            pairs += waiting
    return pairs


def _turn(call: Any, result: Any, domain: Domain) -> Turn:
    if call is None:
        raise InputError("a result answers no call." if result else "it has no role.")
    if result is None:
        raise InputError("a call has no result.")
    function = call["function"] if isinstance(call.get("function"), dict) else call
    action = domain.action({"name": function.get("name"), "arguments": function.get("arguments")})
    if result.get("name") not in (None, "", action.name):
        raise InputError(f"a call to '{action.name}' is answered by '{result['name']}'.")
    observation = domain.observation(_text(result.get("content")).encode(errors="replace").decode())
    if result.get("is_error") or result.get("isError") or result.get("status") == "error":
        observation = observation.model_copy(update={"is_error": True})
    return Turn(action=action, observation=observation)


def _text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if content and isinstance(content, list) and all(isinstance(p, dict) and p.get("type") == "text" for p in content):
        return "".join(str(part.get("text", "")) for part in content)
    return json.dumps(content, ensure_ascii=False)
