import asyncio
import json
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st
from support import read

from dreamenv.agents.explorers.arguments import Arguments
from dreamenv.agents.explorers.clues import Clues
from dreamenv.agents.explorers.tools import ToolExplorer
from dreamenv.agents.loop import run_agent
from dreamenv.core.schemas import violation
from dreamenv.core.trajectory import Observation
from dreamenv.core.world import Tool


def takes(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


TOOLS = [
    Tool(**read("list_tickets")),
    Tool(**read("get_ticket", inputSchema=takes(ticket_id={"type": "integer"}))),
    Tool(name="close_ticket", inputSchema=takes(ticket_id={"type": "integer"})),
]
NAMES = st.sampled_from(["path", "id", "name", "query", "sql", "oldText", "content", "from", "url", "_", "é"])
LEAVES = st.sampled_from(
    [
        *({"type": name} for name in ("string", "integer", "number", "boolean", "null", "object", "array")),
        {"type": ["null", "string"], "minLength": 30, "maxLength": 31},
        {"type": "integer", "minimum": 50, "maximum": 60},
        {"enum": ["a", 2]},
        {"const": None},
        {"$ref": "#/$defs/tree"},
        True,
    ]
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: (
        st.dictionaries(NAMES, inner, max_size=3).map(lambda properties: takes(**properties))
        | inner.map(lambda items: {"type": "array", "items": items})
        | inner.map(lambda one: {"anyOf": [one, {"type": "null"}]})
    ),
    max_leaves=4,
)


class Tickets:
    def __init__(self, answer=None):
        self.answer = answer

    async def reset(self):
        return ""

    async def step(self, action):
        if self.answer is not None:
            return Observation(text=self.answer)
        if action.name == "list_tickets":
            return Observation(text=json.dumps([{"id": 70_001}, {"id": 70_002}]))
        exists = action.arguments.get("ticket_id") in (70_001, 70_002)
        return Observation(text="Done." if exists else "Refused.", is_error=not exists)


def explore(seed, tools=TOOLS, environment=None, steps=200, **options):
    return asyncio.run(run_agent(ToolExplorer(tools, seed, **options), environment or Tickets(), "mcp", steps)).turns


def test_the_seed_decides_the_actions():
    assert explore(1, steps=30) == explore(1, steps=30) != explore(2, steps=30)


def test_it_uses_ids_it_saw_makes_some_mistakes_and_reads_back():
    turns = explore(0)
    assert 0 < sum(turn.observation.is_error for turn in turns) < len(turns) / 3
    schemas = {tool.name: tool.inputSchema for tool in TOOLS}
    assert {t.action.name for t in turns if violation(schemas[t.action.name], t.action.arguments)} == {"get_ticket"}
    closed = [n for n, t in enumerate(turns[:-1]) if t.action.name == "close_ticket" and not t.observation.is_error]
    assert sum(turns[n + 1].action.name != "close_ticket" for n in closed) > len(closed) * 0.7


def test_a_careful_one_stops_when_nothing_is_new():
    calls = [turn.action.text for turn in explore(0, TOOLS[:2], careful=True)]
    assert len(set(calls)) == len(calls) < 20 and any("70002" in call for call in calls)


def test_it_finds_ids_in_a_list_that_comes_as_one_block_for_each_item():
    blocks = "\n".join(json.dumps({"id": number}, indent=2) for number in (70_001, 70_002))
    turns = explore(0, TOOLS[:2], Tickets(blocks), careful=True)
    assert {turn.action.arguments.get("ticket_id") for turn in turns} >= {70_001, 70_002}


@given(NAMES, SCHEMAS, st.integers(0, 99), st.booleans())
def test_arguments_fit_their_schema(name, schema, seed, astray):
    tree = {"type": "object", "properties": {"child": {"$ref": "#/$defs/tree"}}}
    tool = Tool(name="edit", inputSchema={**takes(**{name: schema}), "$defs": {"tree": tree}})
    assert violation(tool.inputSchema, Arguments(tool, Clues(), {}, Random(seed), astray).build()) is None


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES | st.just(""), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=40)
@given(st.text() | JSON.map(json.dumps) | JSON.map(repr), st.integers(0, 99))
def test_no_answer_breaks_it_and_a_read_only_gets_selects(answer, seed):
    text = {"type": "string"}
    tools = [
        Tool(**read("list_tables")),
        Tool(**read("describe_table", inputSchema=takes(table_name=text))),
        Tool(**read("execute", inputSchema=takes(sql=text))),
        Tool(**read("read_file", inputSchema=takes(path=text, id={"type": "integer"}, name=text))),
    ]
    turns = explore(seed, tools, Tickets(answer), steps=8, careful=True)
    assert turns and all(turn.action.arguments.get("sql", "SELECT").startswith("SELECT") for turn in turns)
