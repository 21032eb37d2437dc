import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamenv import Observation, Trajectory, Turn
from dreamenv.core.protocols import Case
from dreamenv.domains import NAMES, find_domain
from dreamenv.evaluate.baselines import Baselines, Step, name_of
from dreamenv.evaluate.metrics import METRICS, Yardstick, failed, measure

PROMPT = "root@host:/app#"
TREES = {
    "web": lambda items: "\n".join(f'  - button "{item}" [ref=e{n}]' for n, item in enumerate(items)),
    "android": lambda items: "\n".join(
        f'[{n}] Button text="{item}" bounds=[0,{n * 90}][100,{n * 90 + 80}]' for n, item in enumerate(items)
    ),
    "os": lambda items: "\n".join(
        f"push-button\t{item}\t\t\t\t(4, {n * 30})\t(80, 26)" for n, item in enumerate(items)
    ),
}
ITEMS = [f"item {n}" for n in range(30)]


def scores(domain, truth, prediction, before=""):
    return measure(Case(domain, (), truth, before), prediction)


def screen(command, *output):
    return "\n".join([f"{PROMPT} {command}", *output, PROMPT])


@pytest.mark.parametrize("domain", TREES)
def test_only_the_change_to_a_screen_earns_anything(domain):
    def changed(items):
        tree = TREES[domain]
        return scores(domain, tree(["Saved", "Undo", *ITEMS]), tree(items), tree(ITEMS))["changed_lines"]

    assert changed(ITEMS) == 0
    assert changed(["Saved", "Undo", *ITEMS]) == 1
    assert changed(["Saved", "Undo"]) < 0.2 < changed(["Saved", *ITEMS]) < 1


def test_renumbering_a_screen_is_not_a_change():
    before = "[1] RootWebArea 'Shop'\n\t[2] link 'Home'"
    renumbered = "[41] RootWebArea 'Shop'\n\t[42] link 'Home'"
    assert scores("web", renumbered, before, before) == {"exact": 0, "masked": 1}
    assert scores("web", f"{renumbered}\n\t[43] alert 'Sent'", renumbered, before)["changed_lines"] == 0


def test_clearing_the_old_screen_is_not_predicting_the_new_one():
    tree = TREES["web"]
    assert scores("web", tree(["Welcome"]), "nonsense", tree(ITEMS))["changed_lines"] == 0
    closed = [scores("web", tree(ITEMS[1:]), guess, tree(ITEMS))["changed_lines"] for guess in (tree(ITEMS[1:]), "")]
    assert closed == [1, 0]
    assert scores("web", tree(ITEMS[:2]), "nonsense", tree(ITEMS))["changed_lines"] == 0


def test_a_terminals_echo_and_prompts_earn_nothing():
    truth = screen("cat <<E", "> one two", "> E", "one two")
    assert scores("terminal", truth, screen("cat <<E", "> one two", "> E"), PROMPT)["changed_lines"] == 0
    assert scores("terminal", truth, "one two", PROMPT)["changed_lines"] == 1
    assert "changed_lines" not in scores("terminal", screen("mkdir a"), screen("mkdir a"), PROMPT)


def test_output_that_runs_into_the_prompt_is_still_output():
    truth = f"{PROMPT} printf hi\nhi{PROMPT}"
    assert scores("terminal", truth, truth.replace("\nhi", "\nho"), PROMPT)["changed_lines"] == 0


def test_scrollback_earns_nothing():
    before = screen("ls", "a.txt", "b.txt")
    assert scores("terminal", f"{before} pwd\n/app\n{PROMPT}", before, before)["changed_lines"] == 0


def test_text_earns_more_the_nearer_it_is():
    guesses = ["", "3 a.txt", "3 a.txt\n9 b.txt\n7 total", "4 b.txt\n7 total\n3 a.txt", "3 a.txt\n4 b.txt\n7 total"]
    earned = [scores("swe", guesses[-1], guess)["changed_lines"] for guess in guesses]
    assert earned == sorted(set(earned)) and (earned[0], earned[-1]) == (0, 1)
    padded = guesses[-1] + "\n3 a.txt" * 20
    assert scores("swe", guesses[-1], padded)["changed_lines"] < 0.3


def test_part_of_the_last_output_is_judged_whole():
    assert scores("swe", "a", "", before="a\nb\nc\nd")["changed_lines"] == 0
    assert scores("swe", "a", "a", before="a\nb\nc\nd")["changed_lines"] == 1


def test_times_and_ids_need_only_the_right_form():
    truth = "job 3f9a2c71 at 2024-05-01T10:00:00"
    assert scores("mcp", truth, "job b81c0d22 at 2025-01-09T11:30:00")["masked"] == 1
    assert scores("mcp", truth, "job # at #")["masked"] == 0
    assert scores("swe", " M a.py", "M a.py")["masked"] == 0


def test_json_is_scored_by_structure_and_by_values():
    truth = '{"id": 1, "tags": ["a", "b"], "open": true}'
    laid_out = scores("mcp", truth, '{\n"open": true,\n"tags": ["a", "b"], "id": 1.0}')
    assert (laid_out["exact"], laid_out["json_structure"], laid_out["json_values"]) == (0, 1, 1)
    half = scores("mcp", truth, '{"id": 2, "tags": ["a", "c"], "open": true}')
    assert (half["json_structure"], half["json_values"]) == (1, 0.5) and 0 < half["changed_lines"] < 1
    assert scores("mcp", '{"open": true}', '{"open": 1}')["json_structure"] == 0
    assert scores("mcp", truth, truth[:-1])["json_values"] == 0


@pytest.mark.parametrize(
    ("domain", "text", "expected"),
    [
        ("terminal", "cat: x: No such file or directory", True),
        ("terminal", "bash: frob: command not found", True),
        ("terminal", "3 files, none not found", False),
        ("swe", "1 failed\nExit code 1", True),
        ("swe", "<returncode>0</returncode>\nerror: in a log", False),
        ("swe", "usage: this is a README", False),
        ("mcp", '{"error": "no such order"}', True),
        ("mcp", '{"id": 1, "error": null}', False),
    ],
)
def test_errors_are_told_from_successes(domain, text, expected):
    assert failed(text, domain) is expected


def test_long_and_deep_text_is_scored():
    deep = '{"k":' * 500 + json.dumps(list(range(5_000))) + "}" * 500
    for text in (deep, "[" * 50_000, "a" * 50_000, " " * 50_000 + "x", "root@host:" * 5_000):
        assert set(scores("terminal", text, text, PROMPT).values()) == {1}


pieces = st.sampled_from([PROMPT, " ls", "\n", "[1] ", "[ref=e2]", "a", " b", "10:30", "Error: ", '{"a": [1]}', "> "])
texts = st.lists(pieces | st.text(max_size=3), max_size=8).map("".join)


@given(st.sampled_from(NAMES), texts, texts, texts)
def test_the_truth_decides_which_metrics_apply(domain, before, truth, prediction):
    best, some, none = (scores(domain, truth, guess, before) for guess in (truth, prediction, None))
    assert best.keys() == some.keys() == none.keys() <= set(METRICS)
    assert all(none[name] == 0 <= some[name] <= best[name] == 1 for name in best)


@given(st.sampled_from(NAMES), texts, texts, texts)
def test_earlier_predictions_change_no_score(domain, before, truth, prediction):
    yardstick = Yardstick(Case(domain, (), truth, before))
    for guess in (prediction, before, None, truth, prediction):
        assert yardstick.measure(guess) == scores(domain, truth, guess, before)


@given(st.sampled_from(list(TREES)), texts, texts)
def test_repeating_a_screen_never_scores_on_changed_lines(domain, before, truth):
    assert scores(domain, truth, before, before).get("changed_lines", 0) == 0


def recording(*steps):
    domain = find_domain("terminal")
    turns = [Turn(action=domain.action(action), observation=Observation(text=text)) for action, text in steps]
    return Trajectory(domain="terminal", turns=turns)


def test_replay_never_draws_on_the_measured_trajectory_or_a_copy_of_it():
    steps = [("cat a", "mine")] * 60
    measured, other = recording(*steps), recording(("ls", "far"), ("cat b", "near"))
    baselines, case = Baselines(), Case("terminal", (), "mine", "earlier")
    baselines.add_runs([measured, recording(*steps[:2]), recording(*steps, ("ls", "more"))], find_domain("terminal"))
    own = baselines.copies.of(measured)
    assert len(own) == 3 and baselines.guesses(case, "cat a", *own) == {"repeat": "earlier"}
    baselines.add_runs([other], find_domain("terminal"))
    assert baselines.guesses(case, "cat a", *own)["replay"] == "near"
    assert baselines.guesses(case, "cat a", name_of(other))["replay"] == "mine"


def test_a_click_is_replayed_from_the_most_similar_screen():
    def page(name, extra=""):
        return TREES["web"]([*ITEMS, *(f"{name}{n}" for n in range(200)), extra])

    baselines = Baselines()
    for name in ("shop", "mail", "news"):
        baselines.add(Step.of(Case("web", (), f"after {name} \ud83d", page(name)), "click e1", name))
    assert baselines.guesses(Case("web", (), "", page("mail", "new")), "click e1")["replay"] == "after mail \ud83d"
