import json
from pathlib import Path

import pytest

from dreamenv import InputError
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
def test_a_bad_line_is_named(line, message):
    with pytest.raises(InputError, match=message):
        read(f"{json.dumps(MESSAGES)}\n{line}\n")
