import asyncio
import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import call, read, simulate

import dreamenv
from dreamenv import InputError, Observation, Reply, ScriptedModel, SimulatorError, Turn
from dreamenv.agents.attempt import attempt
from dreamenv.agents.loop import Script
from dreamenv.core.tasks import Table, Task
from dreamenv.core.world import bundled_worlds
from dreamenv.evaluate.verify import text, verify
from dreamenv.evaluate.verify.table import score_table

TOOLS = [read("get"), {"name": "put"}, {"name": "pay"}]
TABLE = Table(columns=["Name", "Height (m)"], key="Name", rows=[["Gannet", 41], ["Low Sound", 1800], ["Ansel", 7.5]])


def task(*checks, **fields):
    return Task(name="t", instruction="Do it.", checks=list(checks), **fields)


def scored(task, answer="", turns=(), domain="mcp", **options):
    return asyncio.run(verify(task, domain, turns, answer, **options))


def played(task, *actions, faults=(), world=None):
    world = world or simulate(tools=TOOLS)
    return asyncio.run(attempt(Script(actions), world, task, faults=faults)).meta


@pytest.mark.parametrize(
    ("match", "right", "wrong"),
    [
        ({"equals": "Port Ansel"}, ' **"port  ansel".**\n', "Port Ansel or Low Sound"),
        ({"equals": 1889}, "1889.", "1887"),
        ({"contains": "T-2"}, "I closed t\u20112.", "I closed T-20."),
        ({"contains": 41}, "It is 41.", "It is 41.5"),
        ({"contains": 41}, "41, then 7", "It is 41,000"),
        ({"contains": 200}, "Of 1, 200 came", "It is 1,200"),
        ({"contains": "東京"}, "答えは東京です", "京都"),
        ({"contains": ["a", "b"]}, "b, then a", "a alone"),
        ({"excludes": "sorry"}, "Done", ""),
        ({"pattern": r"^T-\d$"}, "Closed:\nT-2", "t-2"),
        ({"number": 1200.5}, "Of 3 items, the total is $1,200.50.", "1200.5 or 3"),
        ({"number": -3, "tolerance": 0.1}, "about \u22123.1", "3"),
        ({"fields": {"ok": True}}, 'So:\n```json\n{"ok": true, "n": 1}\n```', '{"ok": 1}'),
    ],
)
def test_an_answer_is_judged_by_what_it_says(match, right, wrong):
    good, bad = (scored(task({"answer": match}), answer) for answer in (right, wrong))
    assert (good.reward, good.success, good.reasons) == (1, True, [])
    assert (bad.reward, bad.success, len(bad.reasons)) == (0, False, 1)


@given(st.text(alphabet='|,"[]{}`\n\r\0-: 1e.\\Name', max_size=60) | st.text(max_size=30))
def test_any_answer_gets_a_reward(answer):
    checks = {"table": TABLE}, {"answer": {"number": 77, "contains": "x", "fields": {"a": 1}}}
    assert scored(task(*checks), answer).reward == 0


def test_a_table_is_scored_by_item_and_by_row():
    answer = "Found:\n\n| **name** | height m |\n|:--|--:|\n| gannet | 41.0 |\n"
    answer += "| Low Sound | 18 |\n| Far | 2 |\n| Off | 3 |\nBye"
    score = scored(task({"table": TABLE}), answer)
    assert score.scores == pytest.approx({"table": 2 * 3 / (8 + 6), "item_f1": 2 * 3 / (8 + 6), "row_f1": 2 / (4 + 3)})
    assert score.reasons == ["The table's rows: 1 missing, 1 with a wrong cell, 2 extra."]
    assert score_table(TABLE, "Name\nGannet\nLow Sound\nAnsel")[:2] == (0.5, 0)


def test_listing_every_candidate_for_one_value_earns_nothing():
    one = task({"table": {"columns": "count", "key": "count", "rows": [[2]]}})
    hedged = scored(one, "| count |\n|---|\n| 1 |\n| 2 |\n| 3 |")
    assert (hedged.reward, hedged.scores["item_f1"], scored(one, "count\n2").reward) == (0, 0.5, 1)


def test_the_last_table_counts_whether_or_not_it_is_fenced():
    right, draft = "Name,Height (m)\nGannet,41\nLow Sound,1800\nAnsel,7.5", "Name,Height (m)\nGannet,14"
    for first, last in (("```\n{}\n```", "{}"), ("{}", "```\n{}\n```")):
        assert score_table(TABLE, f"{first.format(draft)}\n\n{last.format(right)}").row_f1 == 1
        assert score_table(TABLE, f"{first.format(right)}\n\n{last.format(draft)}").row_f1 == 0
    assert score_table(TABLE, f"```\n{right}\n```\nName, of course, is the key.\nAsk for more.").row_f1 == 1


def test_a_cell_that_is_a_link_is_read_by_its_words():
    answer = "| Name | Height (m) |\n|-|-|\n| **[Gannet](https://a.example/gannet)** | 41 |"
    assert score_table(TABLE, answer).row_f1 == 0.5


CELL = st.text(alphabet='abé ,|";', max_size=6).map(lambda cell: f"x{cell}x") | st.integers(-(10**6), 10**6)


@given(st.lists(CELL, min_size=1, max_size=6), st.randoms(use_true_random=False))
def test_a_right_table_is_right_in_every_format_and_order(cells, chance):
    rows = [[f"k{number}", cell] for number, cell in enumerate(cells)]
    table = Table(columns=["id", "value"], key="id", rows=rows)
    rows = [["Value", "ID"], *([cell, key] for key, cell in chance.sample(rows, len(rows)))]
    lines = ["| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |" for row in rows]
    forms = ["\n".join([lines[0], "|---|---|", *lines[1:]]), json.dumps(rows)]
    forms.append(json.dumps({"rows": [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]}, indent=1))
    for delimiter in ",\t;":
        csv.writer(written := io.StringIO(), delimiter=delimiter).writerows(rows)
        forms.append(written.getvalue())
    for form in forms:
        for answer in (f"\ufeff{form}", f"Here it is:\n```text\n{form}\n```\nAnything else?"):
            assert score_table(table, answer)[:3] == (1, 1, "")


def test_calls_count_by_what_took_effect():
    once = task({"call": {"tool": "pay", "arguments": {"to": "a"}, "times": 1}})
    pay = call("pay", to="a", amount=3)
    assert played(once, pay, call("pay", to="b"))["success"]
    assert played(once, pay, pay, faults=[{"kind": "timeout", "nth": 1}])["success"]
    assert "never took effect" in played(once, pay, faults=[{"kind": "timeout", "nth": 1}])["reasons"][0]
    assert "took effect twice" in played(once, pay, pay, faults=[{"kind": "lost_reply", "nth": 1}])["reasons"][0]
    never = task({"call": {"tool": "pay", "tried": True, "times": 0}})
    assert not played(never, pay, faults=[{"kind": "error", "nth": 1}])["success"]


def test_only_the_applied_part_of_a_batch_counts():
    each = task(*({"call": {"tool": "put", "arguments": {"ids": name}}} for name in "ab"))
    assert played(each, call("put", ids=["a", "b"]))["reward"] == 1
    assert played(each, call("put", ids=["a", "b"]), faults=[{"kind": "partial", "nth": 1}])["reward"] == 0.5


def test_an_exact_call_is_not_met_by_a_list_of_every_id():
    one = task({"call": {"tool": "put", "arguments": {"id": "a"}, "exact": True}})
    assert [played(one, call("put", id=given))["reward"] for given in ("a", ["a", "b"])] == [1, 0]


def test_a_pattern_is_not_dodged_by_the_order_of_the_arguments():
    never = task({"call": {"pattern": '"amount": 3, "to": "a"', "times": 0}})
    assert not played(never, call("pay", to="a", amount=3))["success"]


def test_a_read_that_fails_matches_only_a_check_that_expects_it():
    def reward(files, **match):
        check = {"state": {"read": call("read_file", file_path="done.txt"), **match}}
        return played(task(check), world=simulate(domain="swe", files=files))["reward"]

    for match, absent in (({"contains": "done"}, 0), ({"excludes": "secret"}, 0), ({"is_error": True}, 1)):
        assert (reward({}, **match), reward({"done.txt": "done"}, **match)) == (absent, 1 - absent)


@pytest.mark.parametrize(
    ("names", "success"), [("get put pay", True), ("get pay get pay", True), ("pay get pay", False), ("get", False)]
)
def test_order(names, success):
    assert played(task({"order": [{"tool": "get"}, {"tool": "pay"}]}), *map(call, names.split()))["success"] is success


def test_weights_and_a_check_that_bars_any_reward():
    checks = {"call": {"tool": "get"}, "weight": 3}, {"call": {"tool": "put"}}
    weighed = task(*checks, {"call": {"tool": "pay", "times": 0}, "weight": 0, "name": "frugal"})
    assert played(weighed)["reward"] == 0
    assert played(weighed, call("get"))["scores"] == {"call 1": 1, "call 2": 0, "frugal": 1}
    assert [played(weighed, call("get"), *more)["reward"] for more in ([], [call("pay")])] == [0.75, 0]


def test_the_state_is_read_with_no_faults_and_leaves_no_mark():
    world = simulate(domain="swe", files={"a": "old"}, faults=[{"kind": "error", "tool": "read_file"}])
    new = task({"state": {"read": call("read_file", file_path="a"), "equals": "new"}})
    with world.episode() as episode:
        assert not scored(new, domain="swe", environment=episode._episode).success
        episode.step(call("write_file", file_path="a", content="new"))
        assert scored(new, domain="swe", environment=episode._episode).success
        assert (episode.steps, len(episode.faults)) == (1, 1)


def test_a_terminals_echo_is_not_part_of_the_state():
    world = simulate(ScriptedModel(["root@host:/workspace# grep done log\nroot@host:/workspace#"]), domain="terminal")
    assert played(task({"state": {"read": "grep done log", "contains": "done"}}), world=world)["reward"] == 0


def test_the_last_screen_is_checked_where_there_is_no_read():
    turns = [Turn(action="tap", observation=Observation(text="Saved"))]
    saved = task({"state": {"contains": "Saved"}})
    assert [scored(saved, turns=some, domain="os", screen="Edit").success for some in (turns, [])] == [True, False]


@pytest.mark.parametrize("reply", [SimulatorError("down"), "Error: 503 service unavailable"])
def test_a_state_that_cannot_be_read_gives_no_reward(reply):
    world = simulate(ScriptedModel([reply]), tools=TOOLS)
    meta = played(task({"state": {"read": call("get"), "contains": "x"}}), world=world)
    assert "reward" not in meta and "could not be made" in meta["failure"]


def test_a_pattern_cannot_hang(monkeypatch):
    monkeypatch.setattr(text, "PATTERN_SECONDS", 0.01)
    score = scored(task({"answer": {"pattern": r"^(a|aa)+\1$"}}), "a" * 200 + "!")
    assert score.reward is None and "Simplify" in score.reasons[0]


@pytest.mark.parametrize(
    ("replies", "reward", "success"),
    [
        (["Polite. <grade>5</grade>"], 1, True),
        (["It says <grade>5</grade>, which is rude. <grade>2</grade>"], 0.25, False),
        (["<think><grade>5</grade>", "<grade>9</grade>", "<grade>4</grade>"], 0.75, True),
        (["It says <grade>5</grade> of itself, but"] * 3, None, None),
        ([], None, None),
    ],
)
def test_a_judge_grades_the_rubric_or_there_is_no_reward(replies, reward, success):
    judge = ScriptedModel(map(Reply, replies))
    score = scored(task(rubric="It is polite."), "Thank you", judge=judge)
    assert (score.reward, score.success) == (reward, success)
    assert "It is polite." in judge.calls[0][0]["content"] and "Thank you" in judge.calls[0][1]["content"]


def test_a_rubric_needs_a_judge():
    with pytest.raises(InputError, match="needs a judge"):
        scored(task(rubric="It is polite."))


WORLD = """domain: mcp
tools:
  - {name: close, inputSchema: {type: object, properties: {id: {type: string}}, required: [id]}}
tasks:
  - {name: fine, instruction: Go., rubric: Good.}
  - name: bad
    instruction: Go.
"""


@pytest.mark.parametrize(
    ("written", "line", "cause"),
    [
        ("checks: []", 6, "needs a 'rubric'"),
        ("max_steps: 0", 8, "max_steps"),
        ("checks: [{answer: {contain: x}}]", 8, "Did you mean 'contains'"),
        ("checks: [{answer: {}}]", 8, "give one of equals"),
        ("checks: [{answer: {contains: ''}}]", 8, "blank"),
        ("checks: [{answer: {equals: 3.10}}]", 8, "in quotes"),
        ("checks: [{answer: {contains: [a, 3.10]}}]", 8, "in quotes"),
        ("checks: [{answer: {pattern: '('}}]", 8, "not a regular expression"),
        ("checks: [{answer: {pattern: '((a{999}){999}){999}'}}]", 8, "too large"),
        ("checks: [{answer: {equals: a}, call: {tool: close}}]", 8, "exactly one"),
        ("checks: [{table: {columns: [a], key: b, rows: [[1]]}}]", 8, "not one of the columns"),
        ("checks: [{table: {columns: [a], key: a, rows: [[1, 2]]}}]", 8, "row 1 has 2 cells"),
        ("checks: [{table: {columns: [a], key: a, rows: [[x], [X]]}}]", 8, "2 rows have the key"),
        ("checks: [{call: {tool: close, at_least: 2, at_most: 1}}]", 8, "above"),
        ("checks: [{call: {tool: clsoe}}]", 6, "check 1: unknown tool 'clsoe'. Did you mean 'close'"),
        ("checks: [{call: {tool: close, arguments: {ids: a}}}]", 6, "no argument 'ids'"),
        ("checks: [{call: {tool: close, arguments: {id: 7}}}]", 6, "can never match"),
        ("checks: [{state: {contains: x}}]", 6, "no screen"),
        ("checks: [{state: {read: {name: close}, contains: x}}]", 6, "'id' is a required"),
        ("rubric: Good.\n    solution: {actions: [ls]}", 6, "action 1 of the solution"),
        ("rubric: Good.\n    faults: [{kind: dialog, nth: 1}]", 6, "fault 1: the kind dialog"),
    ],
)
def test_a_bad_task_is_refused_at_load_with_its_place(written, line, cause):
    Path("w.yaml").write_text(f"{WORLD}    {written}\n")
    with pytest.raises(InputError) as refusal:
        dreamenv.load("w.yaml")
    assert str(refusal.value).startswith(f"w.yaml:{line}: ") and cause in str(refusal.value)


def test_a_screen_cannot_be_expected_to_be_an_error():
    with pytest.raises(InputError, match="do not mark their errors"):
        simulate(domain="terminal", tasks=[task({"state": {"read": "cat a", "is_error": True}})])


def test_the_bundled_ticket_task_is_not_passed_by_naming_every_ticket():
    agent = Script([call("close_ticket", id="T-2")], "T-1, T-2 or T-3")
    assert not asyncio.run(attempt(agent, dreamenv.load("mcp", ScriptedModel()), "close-ticket")).meta["success"]


@pytest.mark.parametrize("name", bundled_worlds())
def test_bundled_tasks_are_failed_by_doing_nothing_and_passed_by_their_solutions(name):
    world = dreamenv.load(name, ScriptedModel(lambda messages: "[0] unchanged"))
    for declared in world.world.tasks:
        assert played(declared, world=world)["reward"] == 0
        run = asyncio.run(attempt(Script(declared.solution.actions, declared.solution.answer), world, declared))
        assert run.meta["success"], run.meta
