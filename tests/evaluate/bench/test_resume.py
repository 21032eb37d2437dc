import json
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from bench_rows import asked, judge_flags, judged, play_both, read, row, write, writes
from fake_endpoint import chunk, refuses

from dreamenv.evaluate.bench.journal import open_journal

ROWS = [row(name, turn) for name in "abcd" for turn in (1, 2, 3)]


@pytest.fixture
def command(endpoint):
    write("data/terminal_test.jsonl", ROWS)
    endpoint.respond = play_both
    return "bench", "run", "--data-dir", "data", *endpoint.flags, *judge_flags(endpoint)


def test_a_run_killed_again_and_again_loses_and_doubles_nothing(cli, endpoint, command):
    lock, answered = threading.Lock(), Counter()

    def respond(body):
        with lock:
            if len(endpoint.requests) >= last:
                process.kill()
                return refuses(503, "gone")
            answered[body["model"], asked(body)] += 1
            return play_both(body)

    endpoint.respond = respond
    for last in (6, 17):  # noqa: B007
        with lock:
            process = subprocess.Popen([sys.executable, "-m", "dreamenv", *command, "--jobs", "1"])
        assert process.wait(300) != 0
    last = 999
    assert cli(*command).code == 0
    # At each kill, one answer may have been on its way.
    assert len(answered) == 24 and answered.total() <= 26
    cli(*command, "--output-dir", "unbroken")
    for name in ("predictions.jsonl", "judged.jsonl"):
        assert read(f"results/{name}") == read(f"unbroken/{name}")
        assert [line["id"] for line in read(f"results/{name}")] == [given["id"] for given in ROWS]


def test_a_torn_file_is_written_again_for_nothing(cli, endpoint, command):
    cli(*command)
    whole = Path("results/judged.jsonl").read_bytes()
    Path("results/judged.jsonl").write_bytes(whole[:-40])
    cli(*command, "--jobs", 3)
    assert (Path("results/judged.jsonl").read_bytes(), len(endpoint.requests)) == (whole, 24)


@pytest.mark.parametrize(
    "change",
    [
        *(
            "--model other",
            "--temperature 0",
            "--max-tokens 99",
            "--seed 1",
            "--revision 2",
            "--window 9999",
            "--plain",
        ),
        *("--judge-model other", "--judge-temperature 0", "--judge-max-tokens 99", "--prompts rubrics"),
    ],
)
def test_changed_settings_never_reuse_old_rows_and_never_lose_them(cli, endpoint, command, change):
    write("rubrics/terminal/judge_system_prompt.txt", ["Be strict."])
    endpoint.respond = lambda body: play_both({"model": body["model"], "messages": [{"content": "show x"}]})
    command = (*command, "--limit", 1, "--max-retries", 1)
    cli(*command)
    first = read("results/judged.jsonl")
    result = cli(*command, *change.split())
    role = "Judge" if change.startswith(("--judge", "--prompts")) else "Model"
    assert "reused" not in next(line for line in result.err.splitlines() if line.startswith(f"{role}: "))
    assert read("results/judged.jsonl") != first and len(endpoint.requests) > 2
    endpoint.requests.clear()
    cli(*command)
    assert (read("results/judged.jsonl"), endpoint.requests) == (first, [])


def test_a_narrowed_row_is_asked_again_when_the_servers_window_has_changed(cli, endpoint, command):
    write("data/terminal_test.jsonl", [row("long", 40), row("short")])
    for window, expected in ((512, {"long-40", "short-1"}), (512, set()), (99_999, {"long-40"})):
        endpoint.card = {"id": "m", "max_model_len": window}
        endpoint.requests.clear()
        counts = json.loads(cli(*command, "--json").out)["counts"]
        assert set(map(asked, endpoint.requests)) == expected and counts["narrowed"] == (window == 512)


def test_a_changed_row_is_asked_again(cli, endpoint, command):
    cli(*command)
    endpoint.requests.clear()
    write("data/terminal_test.jsonl", [{**ROWS[0], "system_str": "Changed."}, *ROWS[1:]])
    cli(*command)
    assert list(map(asked, endpoint.requests)) == ["a-1", "a-1"]


@pytest.mark.parametrize("outage", [refuses(503, "busy"), refuses(401, "who?"), [chunk({"content": "broke o"})]])
@pytest.mark.parametrize(("down", "count", "overall"), [("m", "unanswered", 67), ("j", "unjudged", 100)])
def test_an_outage_never_flatters_the_model_and_is_redone(cli, endpoint, command, outage, down, count, overall):
    command = (*command, "--limit", 3)
    endpoint.respond = lambda body: outage if (body["model"], asked(body)) == (down, "a-2") else play_both(body)
    result = cli(*command)
    assert (result.code, result.out) == (1, "") and "left 1 of the rows unanswered" in result.err
    scores = json.loads(cli("bench", "score", "--predictions", "results", "--json").out)
    assert round(scores["headline"]["overall"]) == overall
    assert (scores["counts"][count], scores["counts"]["failed"]) == (1, 0)
    assert ("left unanswered" in cli("compare", "results", "results").err) == (down == "m")
    endpoint.respond = play_both
    endpoint.requests.clear()
    assert json.loads(cli(*command, "--json").out)["counts"][count] == 0
    assert set(map(asked, endpoint.requests)) == {"a-2"}


def test_a_server_that_refuses_everything_is_soon_left_alone_and_replaces_no_file(cli, endpoint, command):
    write("data/terminal_test.jsonl", [row(f"r{n}") for n in range(40)])
    write("results/predictions.jsonl", ["earlier"])
    endpoint.respond = lambda body: refuses(404, "no such model")
    assert "Check --model" in cli(*command, "--jobs", 1).err
    assert (len(endpoint.requests), read("results/predictions.jsonl")) == (10, ["earlier"])


def test_a_row_with_no_valid_verdict_is_counted_and_tried_again_next_time(cli, endpoint, command):
    endpoint.respond = lambda body: writes("5/5") if (body["model"], asked(body)) == ("j", "a-1") else play_both(body)
    result = cli(*command, "--limit", 2, "--max-retries", 2)
    assert result.code == 0 and "1 of 2 rows have no valid verdict" in result.out and len(endpoint.requests) == 5
    endpoint.respond = play_both
    assert "no valid verdict" not in cli(*command, "--limit", 2).out


def test_verdicts_on_earlier_predictions_are_moved_out_of_the_way(cli, endpoint, command):
    cli(*command, "--limit", 2)
    infer = ("bench", "infer", "--data-dir", "data", *endpoint.flags, "--limit", 2)
    cli(*infer)
    assert Path("results/judged.jsonl").exists()
    endpoint.respond = lambda body: writes("something else")
    cli(*infer, "--seed", 1)
    assert sorted(path.name for path in Path("results").glob("judged*")) == ["judged.old1.jsonl"]


def test_no_input_and_no_other_tools_file_is_overwritten(cli, endpoint, command):
    theirs = [judged(2)]
    path = write("results/judged.jsonl", theirs)
    assert cli("bench", "judge", "--predictions", path, *judge_flags(endpoint)).code == 2
    assert cli("bench", "score", "--predictions", path, "--html", path).code == 2
    assert cli(*command, "--html", "data/terminal_test.jsonl").code == 2
    assert cli(*command, "--limit", 1).code == 0
    assert read("results/judged.old1.jsonl") == theirs


def test_two_runs_cannot_share_a_folder(cli, command):
    with open_journal(Path("results")):
        assert "another run is writing here" in cli(*command).err
