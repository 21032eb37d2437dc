import copy
import json
from pathlib import Path

import pytest
import sample_logs as logs
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_logs import SAMPLES
from support import call

from dreamenv.domains import find_domain
from dreamenv.record.android_views import View, render
from dreamenv.record.logs import read_log


def read(records, warn=pytest.fail, name="desk/log.jsonl"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return list(read_log(path, None, warn))


def steps(run):
    return [(turn.action.root, turn.observation.text) for turn in run.turns]


def texts(runs):
    return [([turn.observation.text for turn in run.turns], run.from_start) for run in runs]


def shell(command, tool="run_shell_command"):
    return call(tool, command=command)


def press(keys, duration=1.0):
    return {"keystrokes": keys, "duration": duration}


HOME = '[0] Button text="Notes" bounds=[0,0][100,50]'
APP = '[0] Button text="New" bounds=[0,0][100,50]\n[1] Button text="Save" bounds=[0,50][100,100]'
# The domain, source, task and first screen, then the steps.
EXPECTED = {
    "chat": ("mcp", "desk", "Go.", "", (call("ping"), "pong")),
    "atif": (
        "swe",
        "desk",
        "Fix it.",
        "",
        (shell("ls", "execute_bash"), "a.py"),
        (shell("pwd", "execute_bash"), "/app"),
    ),
    "terminus": (
        *("terminal", "desk", "Count the files.", "me@box:~$"),
        ([press("cd /\n", 0.5), press("ls\n", 0.5)], "me@box:~$ cd /\nme@box:/$ ls\nbin"),
        ([press("C-c")], "^C"),
    ),
    "swe-agent": ("swe", "acme__lib", "It hangs.", "", (shell("ls"), "a.py\n")),
    "swe-agent-history": ("swe", "acme__lib", "It hangs.", "", (shell("open a.py"), "1:pass")),
    "mini-swe-agent": ("swe", "desk", "It hangs.", "", (shell("ls"), "<returncode>0</returncode>")),
    "openhands": ("swe", "desk", "Fix it.", "", (shell("ls", "execute_bash"), "a.py")),
    "gemini": ("swe", "f00d", "Fix it.", "", (call("glob"), "a.py")),
    "otel": ("mcp", "desk", "", "", (call("get", id=7), "open"), (call("close", id=7), "closed")),
    "bench": (
        "terminal",
        "AgentWorldBench terminal",
        "",
        "me@box:~$",
        ([press("a\n")], "1"),
        ([press("b\n")], "```\n2"),
    ),
    "webarena": (
        *("web", "shop.test", "Buy tea.", "[1] home\nURL: http://shop.test/"),
        ("type [1] [tea] [1]", "[2] tea\nURL: http://shop.test/tea"),
    ),
    "nnetnav": (
        *("web", "shop.test", "Buy tea.", "[1] page 0\nURL: http://shop.test/a"),
        ("click [1]", "[1] page 1\nURL: http://shop.test/a"),
    ),
    "browsergym": (
        *("web", "map.test", "Find the bridge.", "RootWebArea 'P0', url='http://map.test/'"),
        ("click('4')", "RootWebArea 'P1', url='http://map.test/'"),
    ),
    "droidbot": (
        *("android", "org.notes", "", HOME),
        ({"action_type": "open_app", "app_name": "org.notes"}, APP),
        ({"action_type": "click", "index": 1}, APP),
        ("RotateEvent()", HOME),
    ),
    "androidcontrol": (
        *("android", "org.notes", "Go back.", '[0] TextView text="A" bounds=[0,1][2,3]'),
        ({"action_type": "navigate_back"}, '[0] TextView text="B\\nC" bounds=[0,1][2,3]'),
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_recognised_as_lines_or_as_a_document(name):
    [run] = read(SAMPLES[name])
    assert (run.domain, run.meta["source"], run.task, run.screen, *steps(run)) == EXPECTED[name]
    assert run.from_start
    document = Path("desk/log.json")
    document.write_text(json.dumps(SAMPLES[name] if len(SAMPLES[name]) > 1 else SAMPLES[name][0], indent=2))
    assert list(read_log(document, None, pytest.fail)) == [run]


def test_copied_context_and_continuations_do_not_start_at_the_start():
    first, second = (logs.atif_step(text, ("ping", {})) for text in "12")
    assert texts(read([logs.atif("a", "", {**first, "is_copied_context": True}, second)])) == [(["2"], False)]
    assert texts(read([logs.atif("a", "", second, continuation_index=1)])) == [(["2"], False)]
    cut = logs.atif("a", "", first, first, second)
    del cut["steps"][2]
    assert texts(read([cut], lambda problem: None)) == [(["1"], True), (["2"], False)]


def test_spans_are_gathered_by_trace_and_conversation():
    spans = [logs.tool_span(trace, time, "get", f"{trace}{time}") for time in (2, 1) for trace in "ab"]
    spans += [
        logs.tool_span("c", 3, "get", "c3", **{"conversation.id": "k"}),
        logs.otlp("a", 0, {"conversation.id": "k"}),
    ]
    assert texts(read(spans)) == [(["a1", "a2", "c3"], True), (["b1", "b2"], True)]


def test_without_tool_spans_the_history_gives_each_step_once():
    exchange = [
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "get", "arguments": {}}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "same"}]},
    ]
    spans = [logs.otlp("t", n, {"input.messages": json.dumps(exchange * n)}) for n in range(3)]
    assert texts(read(spans)) == [(["same", "same"], True)]


def test_a_span_without_content_is_lost_and_a_failed_one_is_an_error():
    bare, warnings = {"operation.name": "execute_tool", "tool.name": "get"}, []
    failed = logs.otlp("t", 2, {**bare, "tool.call.arguments": "{}"}, status={"code": 2, "message": "no such id"})
    [run] = read([logs.otlp("t", 1, bare), failed], warnings.append)
    assert "log.jsonl:1: the span lacks" in warnings[0]
    assert texts([run]) == [(["no such id"], False)] and run.turns[0].observation.is_error


@given(st.lists(st.text("ab", min_size=1, max_size=4), min_size=1, max_size=6))
def test_bench_rows_give_each_longest_history_once(histories):
    runs = read([logs.bench_row([(letter, letter) for letter in history]) for history in histories])
    longest = {h for h in histories if not any(other != h and other.startswith(h) for other in histories)}
    assert sorted("".join(found) for found, _ in texts(runs)) == sorted(longest)


def test_a_missing_row_never_joins_an_action_to_a_later_page():
    runs = read([logs.nnetnav_row(n, f"click [{n}]") for n in (0, 1, 3, 4)], lambda problem: None)
    assert [(run.screen[:10], run.turns[0].action.root, len(run.turns), run.from_start) for run in runs] == [
        ("[1] page 0", "click [0]", 1, True),
        ("[1] page 3", "click [3]", 1, False),
    ]


def test_runs_that_share_an_id_stay_apart():
    assert [len(run.turns) for run in read([logs.nnetnav_row(n, "a") for n in (0, 1, 0, 1, 2)])] == [1, 2]


def test_a_droidbot_folder_with_a_damaged_event():
    for number, record in enumerate(SAMPLES["droidbot"]):
        kind = "event" if "event" in record else "state"
        Path(f"out/{kind}s").mkdir(parents=True, exist_ok=True)
        Path(f"out/{kind}s/{kind}_{number}.json").write_text(json.dumps(record, indent=2))
    assert texts(read_log(Path("out"), None, pytest.fail)) == [([APP, APP, HOME], True)]
    Path("out/events/event_1.json").write_text('{\n  "tag": ')
    warnings = []
    assert texts(read_log(Path("out"), None, warnings.append)) == [([APP], True), ([HOME], False)]
    assert warnings[0].startswith("out/events/event_1.json:2: not valid JSON")


def test_a_screen_that_moved_by_itself_starts_a_new_trajectory():
    opening, _, _, *states = SAMPLES["droidbot"]
    runs = read([opening, logs.event("2", "home", "home", event_type="key", name="BACK"), *states])
    assert [(run.screen, run.from_start) for run in runs] == [(HOME, True), (HOME, False)]


@given(st.lists(st.text(), max_size=4))
def test_a_view_is_always_one_line(words):
    assert len(render(View("a.B", word, word, word) for word in words).splitlines()) == len(words)


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=40)
@given(data=st.data())
def test_no_wrong_field_costs_another_record(name, data):
    records = copy.deepcopy(SAMPLES[name])
    holder, key = data.draw(st.sampled_from(list(slots(records))))
    holder[key] = data.draw(st.sampled_from([..., None, 7, "", "\ud800", [], [[]], {}, {"x": 1}]))
    if holder[key] is ...:
        del holder[key]
    runs = read([*records, logs.chat(("last", "kept"))], lambda problem: None)
    assert [(call("last"), "kept")] in map(steps, runs)
    assert all(find_domain(run.domain).action(turn.action) == turn.action for run in runs for turn in run.turns)


def test_conversations_in_one_file_of_messages_stay_apart():
    def messages(result, *opening, **fields):
        return [{**message, **fields} for message in (*opening, *logs.chat(("get", result))["messages"])]

    rules, other = logs.say("system", "Help."), logs.say("system", "Hurry.")
    named = zip(messages("a", session_id=1), messages("b", session_id=2), strict=True)
    assert texts(read([message for pair in named for message in pair])) == [(["a"], True), (["b"], True)]
    joined = [*messages("a", rules), *messages("b", rules), *messages("c", other)]
    assert texts(read(joined)) == [(["a"], True), (["b"], True), (["c"], False)]
    assert texts(read([*messages("a"), *messages("b")])) == [(["a"], True), (["b"], False)]


def test_openhands_runs_in_one_file_keep_their_own_results():
    def events(result):
        return [
            {"id": 0, "source": "agent", "action": "run", "args": {"command": "ls"}},
            {"id": 1, "source": "agent", "observation": "run", "content": result, "cause": 0},
        ]

    assert texts(read([*events("a"), *events("b")])) == [(["a"], True), (["b"], True)]


def test_conversations_in_one_trace_stay_apart():
    spans = [logs.otlp("t", 0, {"conversation.id": name}, spanId=name) for name in "ab"]
    for time, name in enumerate("aba", 1):
        spans.append(span := logs.tool_span("t", time, "get", f"{name}{time}"))
        span["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["parentSpanId"] = name
    assert texts(read(spans)) == [(["a1", "a3"], False), (["b2"], False)]


def test_a_warning_quotes_no_secret():
    token, warnings = "ghp_" + "a1B2" * 9, []
    read([{"domain": "mcp", "turns": [{"action": {token: 1}, "observation": {"text": ""}}]}], warnings.append)
    assert "SECRET_" in warnings[0] and token not in warnings[0]
