"""The embedded model as a whole, on a tiny random network."""

import asyncio
import json

import pytest
import tiny
import torch

import dreamenv
from dreamenv.core.outcomes import is_error
from dreamenv.core.schemas import structured_content
from dreamenv.core.wire import MARKER
from dreamenv.models.grammar import grammar_for

FIELDS = {"state": {"enum": ["open", "closed"]}, "urgent": {"type": "boolean"}}
TICKET = {"type": "object", "properties": FIELDS, "required": [*FIELDS], "additionalProperties": False}
SHOWN = '{"state": "open", "urgent": true}'


def wrapping(inner):
    return {"type": "object", "properties": {"result": inner}, "required": ["result"], "$defs": {"Ticket": TICKET}}


TICKETS = wrapping({"type": "array", "items": {"$ref": "#/$defs/Ticket"}})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tiny.save_model(tmp_path_factory.mktemp("model"), "attention")
    return dreamenv.EmbeddedModel(str(folder), dtype="float32")


def request(seed=0, begun="", shown=SHOWN, **more):
    messages = [{"role": "user", "content": shown}, {"role": "assistant", "content": MARKER + begun}]
    return dreamenv.Request(messages, seed, **{"max_tokens": 12} | more)


def together(model, requests):
    async def ask():
        return await asyncio.gather(*map(model.complete, requests), return_exceptions=True)

    return asyncio.run(ask())


def test_requests_at_once_get_the_replies_that_they_get_alone(model):
    requests = [request(seed, shown=f"ticket {seed}") for seed in range(4)]
    *replies, overflow = together(model, [*requests, request(shown="\1" * 3000)])
    assert [reply.text for reply in replies] == [together(model, [one])[0].text for one in requests]
    assert len({reply.text for reply in replies}) == 4 and "3" in str(overflow)


def test_a_watched_reply_grows_on_the_callers_loop_and_a_cancelled_one_stops(model):
    async def ask():
        loop, seen = asyncio.get_running_loop(), []
        doomed = asyncio.create_task(model.complete(request(max_tokens=1500, on_text=lambda *_: doomed.cancel())))
        reply = await model.complete(request(on_text=lambda text, _: seen.append((text, asyncio.get_running_loop()))))
        await asyncio.wait([doomed])
        await model.complete(request())
        assert doomed.cancelled() and not await asyncio.wrap_future(model.worker.submit(lambda: model.chat.engine.busy))
        assert len(seen) > 1 and seen[-1] == (reply.text, loop) and all(reply.text.startswith(t) for t, _ in seen)

    asyncio.run(ask())


def test_a_random_network_is_held_to_the_schema_though_its_drafts_break_it(model):
    shown = '{"state": "lost", "urgent": 3} {"state": "open", "urgent": "yes"}'
    requests = [request(seed, '{"state"', shown, max_tokens=300, output_schema=TICKET) for seed in range(4)]
    for reply in together(model, requests):
        assert reply.finished and structured_content(TICKET, reply.text.removeprefix(MARKER))


@pytest.mark.parametrize(
    ("schema", "text", "allowed"),
    [
        (TICKET, SHOWN, True),
        (TICKET, json.dumps(json.loads(SHOWN), indent=2), True),
        (TICKET, "Error: no such ticket", True),
        (TICKET, "Error executing tool get: no such ticket", True),
        (TICKET, "MCP error -32602: no such ticket", True),
        (TICKET, '{"error": "no such ticket"}', True),
        (TICKET, '{"state": "open"}', False),
        (TICKET, '{"state": "lost", "urgent": true}', False),
        (TICKET, "It is open.", False),
        (TICKETS, f"{SHOWN}\n{SHOWN}", True),
        (TICKETS, f"[{SHOWN}]", True),
        (TICKETS, '{"result": []}', True),
        (TICKETS, "[3]", False),
        (wrapping({"type": "integer"}), "42", True),
    ],
)
def test_the_grammar_allows_results_and_errors_and_nothing_else(model, schema, text, allowed):
    tokens = [*model.chat.tokenizer.encode(text), *model.chat.ends]
    assert (grammar_for(schema, model.chat._vocabulary, "").allowed_part(tokens) == tokens) == allowed
    assert (is_error(text) or structured_content(schema, text) is not None) == allowed


def test_a_matcher_that_has_broken_down_leaves_the_rest_free(model):
    grammar, prose = grammar_for(TICKET, model.chat._vocabulary, ""), model.chat.tokenizer.encode("It is open.")
    logits = torch.zeros(len(model.chat.tokenizer))
    assert grammar.mask(logits).isinf().any()
    grammar.take(prose[0])
    assert not grammar.mask(logits).isinf().any() and grammar.allowed_part(prose) == prose


@pytest.mark.parametrize("schema", [wrapping({"type": "string"}), TICKET | {"if": TICKET, "then": TICKET}])
def test_free_text_and_a_schema_that_cannot_be_compiled_leave_the_model_free(model, schema):
    free, held = together(model, [request(), request(output_schema=schema)])
    assert held.text == free.text
