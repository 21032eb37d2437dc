import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from dreamenv.core.schemas import misfit, structured_content, violation
from dreamenv.record.mcp_server import result_text

COUNT = {"properties": {"count": {"type": "number"}}}
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["result", "count"]), inner),
    max_leaves=5,
)


def wrapping(name, **inner):
    return {"type": "object", "properties": {name: inner}, "required": [name]}


class Note(BaseModel):
    id: int
    text: str


NOTES = [Note(id=1, text="a\nb"), Note(id=2, text="é")]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *[(str, text) for text in ("plain words", "42", '"quoted"', '{"a": 1}', "")],
        *[(int, 7), (bool, False), (int | None, None), (Note, NOTES[0]), (dict[str, int], {"a": 1})],
        *[(list[Note], NOTES), (list[Note], NOTES[:1]), (list[Note], []), (list[int], [1, 2]), (list[str], ["a", "2"])],
    ],
)
def test_the_sdks_structured_content_is_recovered_from_its_text(kind, value):
    from mcp import Client
    from mcp.server import MCPServer

    server = MCPServer("notes")

    @server.tool()
    def get() -> kind:
        return value

    async def ask():
        async with Client(server) as client:
            return (await client.list_tools()).tools[0].output_schema, await client.call_tool("get", {})

    schema, result = asyncio.run(ask())
    assert structured_content(schema, result_text(result.model_dump(by_alias=True))) == result.structured_content


def test_the_filesystem_servers_text_is_its_content():
    assert structured_content(wrapping("content", type="string"), "[1]\n") == {"content": "[1]\n"}


@pytest.mark.parametrize("text", ["prose", "", "null", "3", "{} {}", '{"count": NaN}', '{"a": "\\ud800"}', "[" * 9999])
def test_what_is_not_a_sendable_object_gives_nothing(text):
    assert structured_content(COUNT, text) is None and "not JSON" in misfit(COUNT, text)


def test_any_other_lone_property_is_not_taken_for_a_wrapper():
    assert misfit(wrapping("name", type="string"), '{"name": 5}') == "name: 5 is not of type 'string'"


@given(st.text() | VALUES.map(json.dumps), st.sampled_from([COUNT, wrapping("result", type="array")]))
def test_whatever_is_made_is_valid(text, schema):
    content = structured_content(schema, text)
    assert (content is None) == bool(misfit(schema, text))
    if content is not None:
        assert violation(schema, json.loads(json.dumps(content, allow_nan=False))) is None


def test_a_pattern_that_would_take_for_ever_refuses_nothing(monkeypatch):
    monkeypatch.setattr("dreamenv.core.schemas.PATTERN_SECONDS", 0.01)
    assert violation({"pattern": "^(a|a)+$"}, "a" * 60 + "!") is None
    monkeypatch.undo()
    assert violation({"pattern": "(a{9999}){9999}"}, "b") is None
    assert violation({"pattern": "^a+$"}, "b") == "'b' does not match '^a+$'"
