"""OpenAI's and Anthropic's chat logs: each tool call, paired with its result, is a step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dreamenv.core.trajectory import digest
from dreamenv.record.formats.base import Log, Step, text_of

_RESPONSES_ITEMS = ("function_call", "function_call_output", "reasoning")


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or value.get("type") in _RESPONSES_ITEMS)


def find_messages(record: Any) -> list[Any] | None:
    """The record's list of messages, under whatever name it has."""
    candidates = [record.get("messages"), *record.values()] if isinstance(record, dict) else [record]
    return next((c for c in candidates if isinstance(c, list) and any(map(is_message, c[:2]))), None)


def first_request(messages: Sequence[Any]) -> str:
    asked = (m for m in messages if is_message(m) and m.get("role") == "user" and not m.get("is_demo"))
    return next((text_of(message.get("content")) for message in asked if not _results(message)), "")


def read_chat(record: Any, messages: Sequence[Any], places: Sequence[str]) -> Log:
    fields = record if isinstance(record, dict) else {}
    tools = fields.get("tools")
    meta: dict[str, Any] = {"tools": tools} if isinstance(tools, list) and tools else {}
    first_call = next((n for n, message in enumerate(messages) if is_message(message) and any(_calls(message))), 0)
    meta["conversation"] = [digest(messages[: first_call + 1]), len(messages)]
    return Log(
        read_calls(messages, places),
        task=first_request(messages),
        meta=meta,
        exported=fields.get("dreamenv"),
    )


@dataclass(eq=False)
class _Pair:
    place: str
    call: dict[str, Any] | None = None
    result: dict[str, Any] | None = None


def read_calls(messages: Sequence[Any], places: Sequence[str]) -> list[Step]:
    return [_step(pair) for pair in _pairs(messages, places)]


def _pairs(messages: Sequence[Any], places: Sequence[str]) -> list[_Pair]:
    """Calls with their results, in order. Logs reuse ids, so a result goes to a call that is waiting."""
    pairs: list[_Pair] = []
    waiting: list[_Pair] = []
    latest: list[_Pair] = []
    for place, message in zip(places, messages, strict=True):
        if not is_message(message):
            pairs.append(_Pair(place))
            waiting = [pair for pair in waiting if _id(pair)]  # without ids, the next result may be a lost call's
            continue
        if calls := [_Pair(place, call) for call in _calls(message)]:
            # Parallel calls may come a message each, so earlier ones go on waiting until their id is reused.
            waiting = [pair for pair in waiting if _id(pair) and _id(pair) not in map(_id, calls)] + calls
            pairs += calls
            latest = calls
        for result in _results(message):
            wanted = result.get("tool_call_id")
            fits = (p for p in waiting if _id(p) in (wanted, None)) if wanted else (p for p in waiting if p in latest)
            if pair := next(fits, None):
                pair.result = result
                waiting.remove(pair)
            else:
                pairs.append(_Pair(place, result=result))
    return pairs


def _id(pair: _Pair) -> Any:
    return (pair.call or {}).get("id")


def _blocks(message: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    content = message.get("content")
    return [b for b in content if isinstance(b, dict) and b.get("type") == kind] if isinstance(content, list) else []


def _calls(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if message.get("type") == "function_call":
        yield {**message, "id": message.get("call_id")}
    calls = message.get("tool_calls") or message.get("function_call") or []
    for call in calls if isinstance(calls, list) else [calls]:
        call = call if isinstance(call, dict) else {}
        yield {**call["function"], "id": call.get("id")} if isinstance(call.get("function"), dict) else call
    for block in _blocks(message, "tool_use"):
        yield {**block, "arguments": block.get("input")}


def _results(message: dict[str, Any]) -> list[dict[str, Any]]:
    if message.get("type") == "function_call_output":
        return [{"tool_call_id": message.get("call_id"), "content": message.get("output")}]
    if str(message.get("role")).lower() in ("tool", "function"):
        return [message]
    return [{**block, "tool_call_id": block.get("tool_use_id")} for block in _blocks(message, "tool_result")]


def _step(pair: _Pair) -> Step:
    call, result = pair.call, pair.result
    if call is None:
        return Step(
            pair.place, problem="a result answers no call." if result else "a message is missing or unreadable."
        )
    if result is None:
        return Step(pair.place, problem="a call has no result.")
    if result.get("name") not in (None, "", call.get("name")):
        return Step(pair.place, problem=f"a call to '{call.get('name')}' is answered by '{result['name']}'.")
    return Step(
        pair.place,
        {"name": call.get("name"), "arguments": call.get("arguments", call.get("args"))},
        text_of(result.get("content")),
        is_error=bool(result.get("is_error") or result.get("isError") or result.get("status") == "error"),
        call_id=str(call.get("id") or ""),
    )
