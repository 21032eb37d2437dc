import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dreamenv
from dreamenv.simulate.history import History

APPLE, BERRY = {"id": "F-1", "name": "apple", "ripe": "yes"}, {"id": "F-12", "name": "berry", "ripe": "no"}
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name in ("get", "find")}}
    for name in ("get", "find", "edit")
]


def call(tool, **arguments):
    return {"name": tool, "arguments": arguments}


def shown(action, *earlier, state=(APPLE, BERRY), room=8000):
    """The step's own message. `earlier` holds pairs of a call and its result."""
    state = list(state) if isinstance(state, tuple) else state
    pipeline = dreamenv.load(dreamenv.World(domain="mcp", tools=TOOLS, state=state), dreamenv.ScriptedModel()).pipeline
    history, domain = History(pipeline.start), pipeline.domain
    for made, result in earlier:
        history.add(dreamenv.Turn(action=domain.action(made), observation=domain.observation(result)))
    _, user, _ = pipeline.prompter.build(history, domain.action(action), (), room, plain=True).messages
    return user["content"]


@pytest.mark.parametrize(
    "state",
    [
        [APPLE, BERRY],
        {"shop": {"fruit": [APPLE, BERRY]}},
        {"F-1": {"name": "apple"}, "F-12": {"name": "berry"}},
        "F-1 is an apple.\nF-12 is a berry.",
    ],
)
@pytest.mark.parametrize("argument", [{"id": "F-1"}, {"fruitId": "F-1"}, {"fruit_ids": ["F-1"]}])
def test_only_the_named_record_is_shown(state, argument):
    text = shown(call("get", **argument), state=state)
    assert "apple" in text and "berry" not in text


def test_its_writes_follow_in_order_and_other_records_writes_are_left_out():
    edits = [
        (call("edit", id=name, note=note), "ok") for name, note in (("F-1", "cut"), ("F-12", "jam"), ("F-1", "pie"))
    ]
    text = shown(call("get", id="F-1"), *edits)
    assert text.index("apple") < text.index("cut") < text.index("pie")
    assert "jam" not in text


def test_a_listing_is_cut_down_to_the_named_record():
    text = shown(call("get", id="F-12"), (call("find"), json.dumps([APPLE, BERRY])), state=None)
    assert "berry" in text and "apple" not in text


def test_a_call_without_an_id_sees_every_write_and_the_records_that_match_it():
    text = shown(call("find", ripe="yes"), (call("edit", id="F-12", note="jam"), "ok"))
    assert "apple" in text and "jam" in text and "berry" not in text


def test_a_record_is_called_missing_only_where_the_world_states_its_start():
    assert "nothing names F-7" in shown(call("get", id="F-7"))
    assert "nothing names" not in shown(call("get", id="F-7"), state=None)


@given(st.text(max_size=30) | st.integers() | st.lists(st.text(max_size=5), max_size=3), st.integers(400, 3000))
def test_any_id_gives_a_message_that_fits(name, room):
    edits = [(call("edit", id=name), "x" * 500)] * 12
    assert len(shown(call("get", id=name), *edits, room=room)) <= room
