"""OpenTelemetry GenAI spans, as OTLP JSON or as the Python SDK's console exporter prints them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from dreamenv.core.files import json_or_none
from dreamenv.core.trajectory import digest
from dreamenv.record.formats.base import Entry, Log, Part, Step, has, text_of
from dreamenv.record.formats.chat import first_request, read_calls

_NO_CONTENT = "the span lacks the call's arguments or result. Turn on content capture in the instrumentation."


def is_otel(record: Any) -> bool:
    return has("resourceSpans")(record) or has("context", "attributes", "start_time")(record)


def split_otel(entry: Entry) -> Iterator[Part]:
    for trace, family, start, service, status, attributes in _spans(entry.value):
        span = {name.removeprefix("gen_ai."): v for name, v in attributes.items() if name.startswith("gen_ai.")}
        failed = "error.type" in attributes or status.get("code") in (2, "STATUS_CODE_ERROR", "ERROR")
        error = (status.get("message") or attributes.get("error.type") or "Error") if failed else None
        conversation = f"{service} {span['conversation.id']}" if span.get("conversation.id") else ""
        yield Part(str(trace), {**span, "service": service, "error": error, "family": family}, start, conversation)


def _spans(record: Any) -> Iterator[tuple[Any, list[Any], float, Any, Any, dict[str, Any]]]:
    if "resourceSpans" not in record:
        status = record.get("status") or {}
        yield (
            record["context"]["trace_id"],
            [record["context"].get("span_id"), record.get("parent_id")],
            datetime.fromisoformat(record["start_time"]).timestamp() * 1e9,
            record.get("resource", {}).get("attributes", {}).get("service.name", ""),
            {"code": status.get("status_code"), "message": status.get("description")},
            record["attributes"],
        )
        return
    for group in record["resourceSpans"]:
        service = _fields(group.get("resource", {}).get("attributes", ())).get("service.name", "")
        for span in (span for scope in group.get("scopeSpans", ()) for span in scope.get("spans", ())):
            attributes = _fields(span.get("attributes", ()))
            family, start = [span.get("spanId"), span.get("parentSpanId")], int(span["startTimeUnixNano"])
            yield span["traceId"], family, start, service, span.get("status") or {}, attributes


def _fields(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: _plain(pair.get("value") or {}) for pair in pairs}


def _plain(value: Any) -> Any:
    """An OTLP AnyValue as JSON."""
    if "kvlistValue" in value:
        return _fields(value["kvlistValue"].get("values", ()))
    if "arrayValue" in value:
        return [_plain(inner) for inner in value["arrayValue"].get("values", ())]
    return int(value["intValue"]) if "intValue" in value else next(iter(value.values()), None)


def join_otel(entries: Iterator[Entry]) -> Iterator[Log]:
    """One trace may hold several conversations. Whether they shared an environment is unknown, so none is whole."""
    spans = list(entries)
    if len({str(name) for entry in spans if (name := entry.value.get("conversation.id"))}) < 2:
        yield _read_spans(spans)
        return
    names: dict[str, str] = {}
    conversations: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in spans:  # a parent starts before its children
        own, parent = entry.value["family"]
        name = names[own] = str(entry.value.get("conversation.id") or (names.get(parent, "") if parent else ""))
        conversations[name].append(entry)
    yield from (replace(_read_spans(some), from_start=False) for some in conversations.values())


def _read_spans(entries: list[Entry]) -> Log:
    """Steps come from execute_tool spans, or, where there are none, from the history sent to the model."""
    log, executed, losses = Log([]), [], set()
    told: dict[str, Step] = {}
    for entry in entries:
        span = entry.value
        losses.add(entry.losses)
        log.source = log.source or str(span["service"])
        if tools := _structured(span.get("tool.definitions")):
            log.meta["tools"] = tools
        if span.get("operation.name") == "execute_tool":
            executed.append(entry)
        messages = [m for message in _structured(span.get("input.messages")) for m in _as_chat(message)]
        log.task = log.task or first_request(messages)
        # Each request repeats the history, and a history may repeat a call.
        repeats: Counter[str] = Counter()
        for step in read_calls(messages, [entry.place] * len(messages)):
            name = digest(step.call_id, step.action, step.text, step.problem)
            repeats[name] += 1
            told.setdefault(f"{name} {repeats[name]}", step)
    ids = Counter(step.call_id for step in told.values())
    by_id = {step.call_id: step for step in told.values() if step.call_id and ids[step.call_id] == 1}
    log.steps = [_executed(entry, by_id) for entry in executed] or list(told.values())
    # An unreadable line may have held any trace's spans, and a history may show calls that have no span.
    log.from_start = losses == {0} and len(told) <= len(log.steps)
    return log


def _executed(entry: Entry, by_id: dict[str, Step]) -> Step:
    span = entry.value
    told = by_id.get(span.get("tool.call.id"), Step(entry.place, {}))
    arguments = span.get("tool.call.arguments", told.action.get("arguments"))
    result = span.get("tool.call.result", span["error"] if told.text is None else told.text)
    if arguments is None or result is None:
        return Step(entry.place, problem=_NO_CONTENT)
    action = {"name": span.get("tool.name"), "arguments": arguments}
    return Step(entry.place, action, text_of(result), is_error=span["error"] is not None)


def _structured(value: Any) -> Any:
    """Spans carry lists as JSON text where the SDK has no structured attributes."""
    return (json_or_none(value) if isinstance(value, str) else value) or []


def _as_chat(message: Any) -> Iterator[dict[str, Any]]:
    parts = message.get("parts", ())
    text = "".join(part["content"] for part in parts if part["type"] == "text")
    calls = [part for part in parts if part["type"] == "tool_call"]
    if text or calls:
        yield {"role": "assistant" if calls else message["role"], "content": text, "tool_calls": calls}
    for part in parts:
        if part["type"] == "tool_call_response":
            yield {"role": "tool", "tool_call_id": part.get("id"), "content": part.get("response", part.get("result"))}
