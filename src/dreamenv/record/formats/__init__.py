"""The formats that can be imported, and how each is recognised. The first that matches a record reads it."""

from collections.abc import Iterator, Sequence
from typing import Any

from dreamenv.record.formats import android, atif, bench, chat, coding_agents, otel, web
from dreamenv.record.formats.base import Entry, Format, Log, Part, SpreadFormat, has

_CONVERSATION_FIELDS = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "threadId")


def _conversation(record: Any, messages: Sequence[Any], places: Sequence[str]) -> Log:
    if not has("dreamenv")(record) and coding_agents.is_mini_swe_agent(record, messages):
        return coding_agents.read_mini_swe_agent(messages, places)
    return chat.read_chat(record, messages, places)


def _is_conversation(record: Any) -> bool:
    return bool(chat.find_messages(record)) or record == [] or (has("messages")(record) and record["messages"] == [])


def _read_conversation(entry: Entry) -> Iterator[Log]:
    messages = chat.find_messages(entry.value) or []
    yield _conversation(entry.value, messages, [f"{entry.place}: message {n + 1}" for n in range(len(messages))])


def _join_messages(entries: Iterator[Entry]) -> Iterator[Log]:
    """Instructions after a conversation has begun may start another, and surely do if they are the first again."""
    messages: list[Any] = []
    places: list[str] = []
    losses, first, is_whole, has_acted = 0, None, True, False
    for entry in entries:
        message, first = entry.value, first or entry.value
        instructs = message.get("role") in ("system", "developer")
        is_again = message.get("role") == first.get("role") and message.get("content") == first.get("content")
        if has_acted and (instructs or (is_again and message.get("role") == "user")):
            yield _flagged(_conversation(None, messages, places), is_whole)
            messages, places, is_whole, has_acted = [], [], instructs and is_again, False
        for each in [None, message] if entry.losses > losses else [message]:
            messages.append(each)
            places.append(entry.place)
        losses, has_acted = entry.losses, has_acted or message.get("role") not in ("system", "developer", "user")
    yield _flagged(_conversation(None, messages, places), is_whole)


def _flagged(log: Log, is_whole: bool) -> Log:
    log.from_start &= is_whole
    return log


def _with_its_neighbours(entry: Entry) -> list[Part]:
    """Those in the same file or array that name the same conversation, or none."""
    name = next((entry.value[field] for field in _CONVERSATION_FIELDS if entry.value.get(field) is not None), "")
    return [Part(f"{entry.container} {name}", entry.value)]


FORMATS: tuple[Format | SpreadFormat, ...] = (
    Format("ATIF", atif.is_atif, atif.read_atif),
    Format("WebArena", has("intent", "trajectory"), web.read_webarena),
    Format("SWE-agent", coding_agents.is_swe_agent, coding_agents.read_swe_agent),
    Format("Gemini CLI", has("sessionId", "projectHash", "messages"), coding_agents.read_gemini_cli),
    Format("AndroidControl", has("accessibility_trees", "actions"), android.read_androidcontrol),
    SpreadFormat("DroidBot", android.is_droidbot, android.split_droidbot, android.join_droidbot),
    SpreadFormat("OpenTelemetry", otel.is_otel, otel.split_otel, otel.join_otel),
    SpreadFormat("AgentWorldBench", has("task", "prompt", "response", "turn_idx"), bench.split_bench, bench.join_bench),
    SpreadFormat("BrowserGym", has("step_data", "traj_data"), web.split_browsergym, web.join_pages),
    SpreadFormat("NNetNav", web.is_nnetnav, web.split_nnetnav, web.join_pages),
    SpreadFormat("OpenHands", coding_agents.is_openhands_event, _with_its_neighbours, coding_agents.join_openhands),
    SpreadFormat("chat", chat.is_message, _with_its_neighbours, _join_messages),
    Format("chat", _is_conversation, _read_conversation),
)
