import json
from pathlib import Path

import numpy as np
import pytest
from fake_endpoint import says
from hypothesis import given
from hypothesis import strategies as st

from dreamenv.evaluate import statistics
from dreamenv.evaluate.compare import compare
from dreamenv.evaluate.outcome import Outcome
from dreamenv.evaluate.results import writing_results
from dreamenv.evaluate.runs import BENCHMARK, Item, Run


def save(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def harness_report(name, states):
    """A letter an instance: resolved, unresolved, empty patch, x for an error, or incomplete."""
    fields = {"r": "resolved", "u": "unresolved", "e": "empty_patch", "x": "error", "i": "incomplete"}
    ids = {f"{fields[key]}_ids": [f"bug-{n}" for n, state in enumerate(states) if state == key] for key in fields}
    Path(name).write_text(json.dumps({"total_instances": len(states), **ids, "schema_version": 2}, indent=4))
    return name


def rollouts(name, metas):
    return save(name, ({"domain": "mcp", "turns": [], "meta": {"world": "shop", **meta}} for meta in metas))


def row(number, domain="mcp", **fields):
    return {"task": domain, "id": 1, "prompt": [f"ask {number}"], "response": ["yes"], "turn_idx": 1, **fields}


def judged(number, grade, domain="mcp"):
    grades = dict.fromkeys(("format", "factuality", "consistency", "realism", "quality", "total_score"), grade)
    return row(number, domain, gen="<predicted_observation>no</predicted_observation>", failed=0.0, **grades)


@pytest.fixture
def compared(cli):
    def run(*arguments):
        result = cli("compare", *arguments, "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def test_sixteen_against_fourteen_of_thirty_bugs_is_noise(cli, compared):
    a = harness_report("a.json", "r" * 11 + "r" * 5 + "u" * 3 + "e" * 10 + "u")
    b = harness_report("b.json", "r" * 11 + "eeeuu" + "r" * 3 + "e" * 10 + "u")
    found = compared(a, b)
    assert [found[name] for name in ("both", "only_a", "only_b", "neither")] == [11, 5, 3, 11]
    assert (found["a"]["give_ups"], found["b"]["give_ups"]) == (10, 13)
    assert found["difference"]["low"] < found["difference"]["mean"] == pytest.approx(-2 / 30)
    assert (found["better"], found["warnings"]) == (None, [])
    text = cli("compare", a, b).out
    assert "p = 0.727 (exact McNemar test)" in text
    assert "A's lead of 6.7 points cannot be told from noise" in text


def test_harness_errors_are_unresolved_and_unsubmitted_instances_are_unpaired(compared):
    found = compared(harness_report("a.json", "rrrr"), harness_report("b.json", "rxi"))
    assert (found["paired"], found["only_a"], found["a"]["unpaired"], found["b"]["unscored"]) == (2, 1, 2, 1)
    settings, unpaired, errors = found["warnings"]
    assert "total_instances is 4 in A and 3 in B" in settings
    assert "2 of A's and 0 of B's" in unpaired
    assert errors.startswith("In B, harness errors") and errors.endswith(": 1.")
    assert "too little to tell" in found["verdict"]


@pytest.mark.parametrize(("states", "word"), [("r" * 39 + "u", "ceiling"), ("u" * 40, "floor")])
def test_equal_runs_at_an_extreme_get_a_warning_and_no_false_certainty(compared, states, word):
    found = compared(harness_report("a.json", states), harness_report("b.json", states))
    assert found["p"] == 1 and word in found["warnings"][0]
    assert found["difference"]["low"] < -0.05 < 0.05 < found["difference"]["high"]


def test_a_file_as_windows_saves_it_gives_the_same(compared):
    a, b = harness_report("a.json", "rrue"), harness_report("b.json", "ruux")
    clean = compared(a, b)
    Path(a).write_text("\ufeff\n" + Path(a).read_text(), "utf-8", newline="\r\n")
    assert compared(a, b) == clean


def test_rollouts_written_by_another_program_pair_with_ours(compared):
    ours = rollouts("a.jsonl", [{"seed": 3, "success": True}])
    found = compared(ours, rollouts("b.jsonl", [{"seed": "3", "success": 0, "ending": "Cut off"}]))
    assert (found["only_a"], found["b"]["give_ups"], found["difference"]["low"]) == (1, 1, None)


def test_seeds_of_one_task_among_others_are_one_piece_of_evidence(compared):
    runs = [{"task": task, "seed": seed} for task in "abcdef" for seed in range(10)]
    a = rollouts("a.jsonl", [{**run, "success": False, "reward": 0.5, "ending": "cut off"} for run in runs])
    b = rollouts("b.jsonl", [{**run, "success": run["task"] < "c", "reward": 0.25} for run in reversed(runs)])
    found = compared(a, b)
    assert (found["only_b"], found["groups"], found["p"], found["better"]) == (20, 6, 0.5, None)
    assert (found["a"]["give_ups"], found["b"]["give_ups"]) == (60, 0)
    by_reward = compared(a, b, "--metric", "Reward")
    assert (by_reward["difference"]["mean"], by_reward["p"], by_reward["better"]) == (-0.25, 1 / 32, "A")
    assert "A is probably better" in by_reward["verdict"]


def test_a_lone_task_is_compared_over_its_seeds_and_sampling_is_a_setting(compared):
    def run(name, success, temperature):
        model = {"endpoint": name, "temperature": temperature}
        return rollouts(name, [{"task": "t", "seed": seed, "success": success, "model": model} for seed in range(8)])

    found = compared(run("small", False, 0.6), run("large", True, 1))
    assert (found["grouped_by"], found["test"], found["better"]) == ("seeds", "exact McNemar", "B")
    assert found["verdict"] == "B is better by 100.0 points, and that is unlikely to be noise."
    assert (found["a"]["model"], found["b"]["model"]) == ("small", "large")
    assert found["warnings"] == ["The settings differ, which may explain a gap: temperature is 0.6 in A and 1 in B."]


def test_upstreams_files_pair_by_content_with_failures_lowest_and_domains_equal(compared):
    a = save("a.jsonl", [judged(0, 5), judged(0, 5), judged(1, 5), judged(2, 3, "web"), judged(3, 5)])
    unjudged = {**judged(3, 0), "failed": 1.0, "error_message": "Judge scoring failed"}
    b = save("b.jsonl", [unjudged, row(2, "web", gen="", failed=1.0), judged(1, 5), judged(0, 5), judged(0, 5)])
    found = compared(a, b)
    assert (found["metric"], found["paired"], found["groups"], found["both"]) == ("total", 4, 3, 3)
    assert (found["a"]["score"]["mean"], found["b"]["score"]["mean"]) == (0.75, 0.5)
    assert (found["b"]["give_ups"], found["b"]["unscored"], found["a"]["higher"]) == (1, 1, 1)


def test_our_benchmark_runs_compare_by_folder_and_with_upstreams(cli, compared, endpoint):
    save("mcp_test.jsonl", map(row, range(7)))
    for name, temperature in (("no", 0.6), ("yes", 0)):
        endpoint.respond = lambda body: says(body["model"])
        flags = "--model", name, "--base-url", endpoint.url, "--temperature", temperature
        assert cli("bench", "infer", "--data-dir", ".", "-o", name, *flags).code == 0
    found = compared("no", "yes")
    assert (found["metric"], found["only_b"], found["better"], found["b"]["model"]) == ("masked", 7, "B", "yes")
    assert len(found["warnings"]) == 1 and "temperature" in found["warnings"][0]
    theirs = save("theirs.jsonl", (row(number, gen="no") for number in range(7)))
    assert compared(theirs, "yes")["warnings"] == ["A does not record all its settings, so check that they match."]


def test_fidelity_runs_compare_one_mode_at_a_time(compared):
    for name, free_score in (("a", 0), ("b", 1)):
        with writing_results(Path(name), {"model": {"embedded": name}, "world": "w"}) as write:
            for mode, score in (("stepwise", 0.5), ("free", free_score)):
                for n in range(12):
                    write(
                        mode, Outcome(key=f"{mode}{n}", trajectory=str(n // 2), domain="os", scores={"masked": score})
                    )
    assert compared("a", "b")["verdict"].startswith("The scores are level.")
    free = compared("a", "b", "--free")
    assert (free["paired"], free["test"], free["p"], free["warnings"]) == (12, "exact sign-flip", 1 / 32, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "b: is empty"),
        ("[1]", "b:1: is not a run"),
        ('{"resolved_ids": [', "b:1: not valid JSON"),
        ('{"resolved_ids": ["bug-0"]}', "'unresolved_ids' is missing"),
        ('{"resolved_ids": ["x"], "unresolved_ids": ["x"]}', "'x' is listed both"),
        ('{"resolved_ids": ["other"], "unresolved_ids": []}', "no scored item in common"),
        ('{"domain": "os", "turns": [], "meta": {"seed": 1, "reward": 7}}', "b:1: in meta: reward"),
        ('{"domain": "os", "turns": [], "meta": {"seed": 1}}', "no trajectory has 'success' or 'reward'"),
        ('{"domain": "os", "turns": [], "meta": {"reward": 1}}', "cannot be paired"),
        ('{"domain": "os", "turns": [], "meta": {"seed": 1, "reward": 1}}', "b is an agent run"),
        ('{"kind": "fidelity", "version": 1, "settings": {}}', "no steps measured with --stepwise"),
        (json.dumps(row(0)), "not a prediction"),
    ],
)
def test_bad_input_gets_one_clear_error(cli, content, message):
    Path("b").write_text(content)
    result = cli("compare", harness_report("a", "ru"), "b")
    assert (result.code, result.out) == (2, "") and message in result.err


def test_a_misspelt_metric_gets_a_hint(cli):
    a = harness_report("a", "ru")
    assert "Did you mean 'resolved'?" in cli("compare", a, a, "--metric", "solved").err


def run_of(scores, per_trajectory=1):
    items = [Item(str(n), str(n // per_trajectory), {"total": float(score)}, False) for n, score in enumerate(scores)]
    return Run(Path("run"), BENCHMARK, items, {})


@given(st.lists(st.tuples(*[st.sampled_from([0, 0.25, 1])] * 2), min_size=3, max_size=20))
def test_swapping_the_runs_mirrors_the_result(pairs):
    a, b = (run_of(scores, 2) for scores in zip(*pairs, strict=True))
    one, other = compare(a, b), compare(b, a)
    assert (one.p, one.only_a, one.a) == (other.p, other.only_b, other.b)
    assert one.difference.low == pytest.approx(-other.difference.high)
    assert one.both + one.only_a + one.only_b + one.neither == len(pairs)


@pytest.mark.parametrize(("trajectories", "length", "gap"), [(12, 6, 0), (30, 1, 0), (4, 3, 0.2), (15, 4, 0.4)])
def test_false_alarms_are_rare_and_the_interval_covers_the_gap(trajectories, length, gap, monkeypatch):
    """Each model has its own luck with each trajectory, which fools a test that takes items as independent."""
    monkeypatch.setattr(statistics, "RESAMPLES", 500)
    chance = np.random.default_rng(0)

    def draw(rate):
        ease = chance.beta(rate, 1 - rate, trajectories).repeat(length)
        return run_of(chance.random(len(ease)) < ease, length)

    found = [compare(draw(0.4), draw(0.4 + gap)) for _ in range(200)]
    assert np.mean([one.difference.low <= gap <= one.difference.high for one in found]) >= 0.94
    alarms = np.mean([one.better is not None for one in found])
    assert alarms <= 0.06 if gap < 0.4 else alarms > 0.5
