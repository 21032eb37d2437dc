"""Asking the model about one row. It gets one chance: asking again after a bad reply would flatter it."""

from collections.abc import Sequence

from dreamenv.core.errors import BadReply, BrokenReply, ContextOverflow
from dreamenv.core.protocols import Message, Model, Reply, Request
from dreamenv.core.wire import CLOSE, MARKER
from dreamenv.evaluate.bench.results import Note, prediction_in
from dreamenv.evaluate.judge import sendable
from dreamenv.simulate.prompt import room_in
from dreamenv.simulate.state import clip

REFITS = 5
MOST_CHARACTERS_PER_TOKEN = 4
PLAIN_TOKENS = 1_024


async def generate(model: Model, messages: Sequence[Message], seed: int, note: Note) -> tuple[str, Note]:
    """The reply's text, and `note` with how it went. An outage is raised."""
    messages = sendable(messages)
    size = limit = sum(len(message["content"]) for message in messages)
    for attempt in range(REFITS + 1):
        window = await model.window()
        if attempt or model.plain or size > window * MOST_CHARACTERS_PER_TOKEN:  # else it goes whole
            limit = min(limit * 2 // 3 if attempt else limit, room_in(window))
        note = note.model_copy(update={"narrowed": limit < size})
        try:
            reply = await _ask(model, narrow(messages, limit) if limit < size else messages, seed)
        except ContextOverflow:
            continue
        except BrokenReply:
            raise
        except BadReply as problem:
            return "", note.model_copy(update={"failure": str(problem)})
        else:
            return reply.text, note.model_copy(update={"usage": reply.usage, "failure": _failure(reply)})
    return "", note.model_copy(update={"failure": "even the narrowed row does not fit the window"})


def narrow(messages: Sequence[Message], room: int) -> list[Message]:
    """At most `room` characters. The oldest turns go first, then the middles of the system prompt and of this turn."""
    system = [message for message in messages[:1] if message["role"] == "system"]
    *history, turn = messages[len(system) :]
    sizes = [len(message["content"]) for message in history]
    excess, first = sum(len(message["content"]) for message in messages) - room, 0
    while excess > 0 and first < len(history):
        excess -= sizes[first] + sizes[first + 1]
        first += 2
    system_size = sum(len(message["content"]) for message in system)
    text = clip(turn["content"], max(room // 2, room - system_size))
    system = [Message(role="system", content=clip(message["content"], room - len(text))) for message in system]
    return [*system, *history[first:], Message(role="user", content=text)]


async def _ask(model: Model, messages: Sequence[Message], seed: int) -> Reply:
    if not model.plain:
        return await model.complete(Request(messages, seed))
    # A small model writes no tags and seldom stops by itself. It mostly copies, so a far longer reply is rambling.
    longest = max(len(message["content"]) for message in messages if message["role"] != "system")
    begun = Message(role="assistant", content=MARKER)
    reply = await model.complete(Request([*messages, begun], seed, max(PLAIN_TOKENS, longest // 2), _ending))
    end = _ending(reply.text)
    return Reply(reply.text[:end], reply.reasoning, True, reply.usage) if end else reply


def _ending(text: str) -> int | None:
    """Where a plain model has gone on to the next turn, or has closed a tag after all."""
    ends = [text.find(mark) + kept for mark, kept in (("\n### Turn ", 1), (CLOSE, len(CLOSE))) if mark in text]
    return min(ends, default=None)


def _failure(reply: Reply) -> str:
    if not reply.finished:
        return "the reply was cut off"
    return "the reply holds no observation" if prediction_in(reply.text) is None else ""
