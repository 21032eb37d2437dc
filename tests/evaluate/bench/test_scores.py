import json
from pathlib import Path

import pytest
from bench_rows import judge_flags, judged, play_both, read, row, write

from dreamenv.cli.judge_options import open_judge
from dreamenv.core.wire import CLOSE, OPEN
from dreamenv.evaluate.bench.scores import read_outcomes, read_settings
from dreamenv.evaluate.judge import DIMENSIONS

NO_GENERATION = {"gen": "", "failed": 1.0, "error_message": "No model generation"}


@pytest.fixture
def score(cli):
    return lambda rows: json.loads(cli("bench", "score", "--predictions", write("j.jsonl", rows), "--json").out)


@pytest.mark.parametrize("left_out", [(), ("prompt", "response", "system_str", "current_prompt", "gen")])
def test_a_failed_generation_scores_lowest(score, left_out):
    rows = [judged(5), *({**row(f"r{n}"), **NO_GENERATION} for n in range(9))]
    scores = score([{name: value for name, value in given.items() if name not in left_out} for given in rows])
    assert scores["headline"] == {"overall": 10, "upstream_overall": 100}
    assert scores["counts"]["failed"] == 9


@pytest.mark.parametrize(
    "broken", [{**dict.fromkeys(DIMENSIONS, 0), "format": 5}, {"realism": 9}, {"failed": 1.0, "total_score": 0}]
)
def test_an_invalid_verdict_in_a_file_is_counted_as_unjudged(score, broken):
    scores = score([judged(3, "a"), judged(5, "b", **broken)])
    assert (scores["headline"]["overall"], scores["counts"]["unjudged"], scores["counts"]["failed"]) == (50, 1, 0)


def test_overall_is_the_mean_over_domains_with_the_pooled_figure_beside_it(score, cli):
    scores = score([judged(5, "a", 1, "web"), *(judged(2, name, 1, "set/os", format=4) for name in "abc")])
    assert scores["headline"] == {"overall": pytest.approx(67.5), "upstream_overall": 43.75}
    assert scores["domains"]["os"]["scores"]["format"]["mean"] == 0.75
    text = cli("bench", "score", "--predictions", "j.jsonl", "--html", "report.html").out
    assert "Overall: 67.50" in text and "Upstream's figure: 43.75" in text
    assert "43.75" in Path("report.html").read_text()


def test_intervals_resample_trajectories(score):
    def width(rows):
        total = score(rows)["overall"]["scores"]["total"]
        return total["high"] - total["low"]

    rows = [judged(1 + 4 * (n % 2), f"t{n}", turn) for n in range(6) for turn in range(1, 10)]
    independent = [{**given, "trajectory": given["id"]} for given in rows]
    assert width(rows) == pytest.approx(width(rows[::9]))
    assert width(rows) > 2 * width(independent)


def test_predictions_are_scored_with_no_judge_beside_both_baselines(score):
    rules = {"skill": "consistency", "rules": {"contains": ["a-1"]}}
    scores = score([row(name, 2, "mcp", gen=f"{OPEN}shown a-2{CLOSE}", checks=rules) for name in "ab"])
    overall = scores["overall"]
    assert (overall["scores"]["exact"]["mean"], overall["scores"]["rules"]["mean"]) == (0.5, 0)
    assert (overall["baselines"]["repeat"]["rules"]["mean"], overall["baselines"]["replay"]["exact"]["mean"]) == (
        0.5,
        0,
    )
    assert scores["headline"]["overall"] is None and scores["counts"]["unjudged"] == 0


def test_the_suites_consistency_is_kept_apart_from_the_judges(score):
    scores = score([judged(5, checks={"skill": "consistency", "rules": {"equals": "other"}})])["overall"]["scores"]
    assert (scores["consistency"]["mean"], scores["rules_consistency"]["mean"]) == (1, 0)


def test_the_judges_scores_come_first_whichever_row_does(score):
    scores = score([judged(5, "a", failed=1.0), judged(5, "b")])["overall"]["scores"]
    assert list(scores)[:7] == [*DIMENSIONS, "total", "exact"]


def test_openais_key_is_not_sent_to_another_judge(cli, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    endpoint.respond = play_both
    assert cli("bench", "judge", "--predictions", write("p.jsonl", [row(gen="x")]), *judge_flags(endpoint)).code == 0
    assert "for-openai" not in str(endpoint.headers[0])


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", "for-openai"),
        ("https://API.openai.com", "for-openai"),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com.invalid/v1", ""),
        ("https://api.openai.com@judge.invalid/v1", ""),
    ],
)
def test_which_address_would_get_openais_key(monkeypatch, url, key):
    """The model is only made: nothing is sent."""
    monkeypatch.delenv("DREAMENV_JUDGE_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    assert open_judge("j", url, None, 1).api_key == key


def test_run_and_the_three_stages_give_the_same_files_and_scores(cli, endpoint, monkeypatch):
    monkeypatch.setenv("DREAMENV_API_KEY", "for-the-model")
    monkeypatch.setenv("DREAMENV_JUDGE_API_KEY", "for-the-judge")
    endpoint.respond = play_both
    write("data/terminal_test.jsonl", [row(name, turn) for turn in (2, 1) for name in "ab"])
    at_once = cli("bench", "run", "--data-dir", "data", *endpoint.flags, *judge_flags(endpoint), "-o", "one", "--json")
    cli("bench", "infer", "--data-dir", "data", *endpoint.flags)
    cli("bench", "judge", "--predictions", "results/predictions.jsonl", *judge_flags(endpoint))
    assert read("one/judged.jsonl") == read("results/judged.jsonl")
    assert json.loads(at_once.out) == json.loads(cli("bench", "score", "--predictions", "results", "--json").out)
    assert {headers["Authorization"] for headers in endpoint.headers[-4:]} == {"Bearer for-the-judge"}
    settings = read_settings(Path("results"))
    assert (settings["model"], settings["judge"], settings["prompts"].split()[0]) == ("m", "j", "dreamenv")
    # Upstream's script keeps fields that it does not know when it judges a file again.
    again = write("again.jsonl", [{**line, "judge_raw_output": "theirs"} for line in read("results/judged.jsonl")])
    assert read_settings(Path(again)).items() >= {"model": "m", "judge": "not recorded"}.items()


def test_verdicts_on_a_runs_folder_go_into_that_folder(cli, endpoint):
    endpoint.respond = play_both
    cli("bench", "infer", "--data-dir", write("terminal_test.jsonl", [row()]), *endpoint.flags, "-o", "tuned")
    cli("bench", "judge", "--predictions", "tuned", *judge_flags(endpoint))
    assert read_settings(Path("tuned"))["judge"] == "j" and not Path("results").exists()


def test_outcomes_of_two_runs_pair_by_content():
    write("a.jsonl", [judged(5, "a"), judged(5, "a"), judged(1, "b")])
    write("b.jsonl", [judged(3, "b", id=7), judged(3, "a"), judged(3, "a")])
    first, second = ([outcome for outcome, _ in read_outcomes(Path(name))] for name in ("a.jsonl", "b.jsonl"))
    assert len({outcome.key for outcome in first} & {outcome.key for outcome in second}) == 3
    assert [outcome.scores["total"] for outcome in first] == [1, 1, 0]


def test_rows_that_were_never_inferred_are_refused(cli):
    result = cli("bench", "score", "--predictions", write("rows.jsonl", [row()]))
    assert result.code == 2 and "rows.jsonl:1: has no 'gen' field" in result.err


def test_agreement_between_two_judges(cli):
    a, b = (1, 2, 3, 4, 5, 5), (1, 3, 3, 5, 3, 0)
    for name, grades in (("a.jsonl", a), ("b.jsonl", b)):
        write(name, [judged(grade, f"r{n}") for n, grade in enumerate(grades)])
    found = json.loads(cli("bench", "agree", "a.jsonl", "b.jsonl", "--json").out)
    by_chance = sum((x - y) ** 2 for x in a[:5] for y in b[:5]) / 25
    on = found["dimensions"]["realism"]
    assert (found["pairs"], found["only_a"], on["same"], on["within_one"]) == (5, 1, 0.4, 0.8)
    assert (on["kappa"], on["difference"]["mean"]) == (pytest.approx(1 - 6 / 5 / by_chance), 0)
    assert "judged by both: 5" in cli("bench", "agree", "a.jsonl", "b.jsonl").out
    write("b.jsonl", [judged(5, "r0", gen="another model's")])
    assert "no common prediction" in cli("bench", "agree", "a.jsonl", "b.jsonl").err
