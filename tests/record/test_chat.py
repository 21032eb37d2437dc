import json
from pathlib import Path

import pytest

from dreamenv.domains import find_domain
from dreamenv.record.logs import read_log


def asks(*calls):
    return {
        "role": "assistant",
        "tool_calls": [{"id": id, "function": {"name": name, "arguments": "{}"}} for id, name in calls],
    }


def gives(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def read(text, warn=pytest.fail):
    Path("log").write_text(text, encoding="utf-8")
    return list(read_log(Path("log"), find_domain("mcp"), warn))


def pairs(run):
    return [(turn.action.name, turn.observation.text) for turn in run.turns]


MESSAGES = [asks(("x", "a"), ("x", "b")), gives("x", "1"), gives("x", "2"), asks(("x", "c"), ("y", "d"))]
MESSAGES += [gives("y", [{"type": "text", "text": "4"}]), gives("x", None)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(MESSAGES),
        json.dumps([MESSAGES], indent=2),
        json.dumps({"messages": MESSAGES}, indent=2),
        json.dumps([{"id": 1, "history": MESSAGES}]),
        "\ufeff\r\n" + json.dumps({"messages": MESSAGES}) + "\r\n\r\n",
        "\n".join(map(json.dumps, MESSAGES)),
    ],
    ids=range(6),
)
def test_results_pair_in_order_in_any_layout_even_when_ids_repeat(text):
    assert [pairs(run) for run in read(text)] == [[("a", "1"), ("b", "2"), ("c", ""), ("d", "4")]]


def test_after_a_lost_result_the_state_is_unknown():
    warnings = []
    log = [asks(("x", "a")), gives("x", "1"), asks(("x", "lost")), asks(("x", "b")), gives("x", "2")]
    runs = read(json.dumps(log), warnings.append)
    assert [(pairs(run), run.from_start) for run in runs] == [([("a", "1")], True), ([("b", "2")], False)]
    assert warnings[0].startswith("log:1: message 3: a call has no result")


@pytest.mark.parametrize(
    ("line", "message"), [('{"messages": [', "log:2: not valid JSON"), ('{"a": 1}', "log:2: is not a chat")]
)
def test_a_bad_line_is_named_and_the_rest_is_kept(line, message):
    warnings = []
    assert len(read(f"{json.dumps(MESSAGES)}\n{line}\n{json.dumps(MESSAGES)}", warnings.append)) == 2
    assert len(warnings) == 1 and warnings[0].startswith(message)


def test_a_damaged_line_in_one_conversation_is_a_gap():
    lines = [json.dumps(m) for id in "xy" for m in (asks((id, id)), gives(id, "1"))]
    runs = read("\n".join([*lines[:2], '{"role": "assi', *lines[2:]]), lambda problem: None)
    assert [(pairs(run), run.from_start) for run in runs] == [([("x", "1")], True), ([("y", "1")], False)]


def test_anthropic_blocks():
    uses = [{"type": "tool_use", "id": id, "name": id, "input": {"n": 1}} for id in "ab"]
    picture = [{"type": "text", "text": "Here: "}, {"type": "image", "source": {"data": "AAAA"}}]
    results = [
        {"type": "tool_result", "tool_use_id": "b", "content": "no such ticket", "is_error": True},
        {"type": "tool_result", "tool_use_id": "a", "content": picture},
    ]
    turns = [("user", "Go."), ("assistant", uses), ("user", results)]
    [run] = read(json.dumps({"messages": [{"role": role, "content": content} for role, content in turns]}))
    assert (run.task, pairs(run)) == ("Go.", [("a", "Here: [image]"), ("b", "no such ticket")])
    assert [(t.action.arguments, t.observation.is_error) for t in run.turns] == [({"n": 1}, False), ({"n": 1}, True)]


def test_responses_items_with_parallel_calls():
    calls = [{"type": "function_call", "id": "fc", "call_id": id, "name": id, "arguments": "{}"} for id in "ab"]
    outputs = [{"type": "function_call_output", "call_id": id, "output": id * 2} for id in "ba"]
    [run] = read(json.dumps({"input": [{"role": "user", "content": "Go."}, *calls, *outputs]}))
    assert pairs(run) == [("a", "aa"), ("b", "bb")]


@pytest.mark.parametrize(("tool", "domain"), [("Bash", "swe"), ("web_search", "search"), ("get_ticket", "mcp")])
def test_the_tools_decide_the_domain_unless_one_is_given(tool, domain):
    assert read(json.dumps([asks(("x", tool)), gives("x", "1")]))[0].domain == "mcp"
    assert [run.domain for run in read_log(Path("log"), None, pytest.fail)] == [domain]
