import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from bench_rows import asked, judge_flags, play_both, read, row, write, writes
from fake_endpoint import chunk, refuses, says
from hypothesis import given
from hypothesis import strategies as st

from dreamenv.core.wire import CLOSE, MARKER, OPEN
from dreamenv.evaluate.bench.infer import narrow
from dreamenv.evaluate.bench.results import prediction_in
from dreamenv.evaluate.bench.rows import Row

PREDICTIONS = "results/predictions.jsonl"


@pytest.fixture
def infer(cli, endpoint):
    def run(rows, *flags, command="infer"):
        write("data/terminal_test.jsonl", rows)
        return cli("bench", command, "--data-dir", "data", *endpoint.flags, *flags)

    endpoint.respond = play_both
    return run


def test_upstreams_flags_send_the_full_history_and_keep_every_field(cli, endpoint):
    given = row(turn=3, task="bench/terminal", note="mine")
    given["prompt"].append("a later action")
    given["response"].append("a later answer")
    write("data/terminal_test.jsonl", [given])
    endpoint.respond = play_both
    flags = f"--model-base-url {endpoint.url} --model-name m --model-api-key sk-hush --max-tokens 900 --temperature 0"
    result = cli("bench", "infer", "--data-dir", "data", "--output-dir", "out", *flags.split())
    (body,), (written,) = endpoint.requests, read("out/predictions.jsonl")
    turns = [text for pair in zip(given["prompt"], given["response"], strict=True) for text in pair]
    assert [message["content"] for message in body["messages"]] == [given["system_str"], *turns[:5]]
    assert (body["max_tokens"], body["temperature"]) == (900, 0)
    assert written.items() >= {**given, "gen": f"{OPEN}shown a-3{CLOSE}"}.items()
    assert (result.out, endpoint.headers[0]["Authorization"]) == ("", "Bearer sk-hush")
    assert "10 prompt tokens (0 cached) and 2 output tokens" in result.err
    assert not any(b"sk-hush" in path.read_bytes() for path in Path("out").iterdir())


def test_rows_are_kept_apart_by_content(infer, endpoint):
    rows = [row("a", id=1), row("b", id=1, system_str="x\u2028y\x85"), row("c", id="1.5"), row("a", id=1)]
    for _ in range(2):
        infer(rows)
        assert [prediction_in(line["gen"]) for line in read(PREDICTIONS)] == [f"shown {n}-1" for n in "abca"]
    assert len({body["seed"] for body in endpoint.requests}) == len(endpoint.requests) == 4
    assert len(Path(PREDICTIONS).read_text().splitlines()) == 4


def test_rows_with_a_shared_prefix_are_asked_together_and_written_in_order(infer, endpoint):
    rows = [row(name, turn) for turn in (3, 1, 2) for name in "ab"]
    infer(rows, "--jobs", 1)
    assert list(map(asked, endpoint.requests)) == ["a-1", "a-2", "a-3", "b-1", "b-2", "b-3"]
    assert [line["id"] for line in read(PREDICTIONS)] == [given["id"] for given in rows]


def test_64_requests_are_in_flight_by_default(infer, endpoint):
    together = threading.Barrier(64, timeout=120)
    endpoint.respond = lambda body: says(together.wait())
    assert infer([row(f"r{n}") for n in range(64)]).code == 0


def test_the_judge_starts_before_the_model_has_finished(infer, endpoint):
    judging = threading.Event()

    def respond(body):
        if body["model"] == "j":
            judging.set()
        return play_both(body) if asked(body) == "a-1" or judging.wait(120) else refuses(400, "alone")

    endpoint.respond = respond
    result = infer([row("a"), row("b")], *judge_flags(endpoint), "--json", command="run")
    assert json.loads(result.out)["headline"] == {"overall": 100, "upstream_overall": 100}


def test_half_an_emoji_in_a_row_or_a_reply_stops_nothing(cli, endpoint):
    Path("rows.jsonl").write_text(json.dumps(row(system_str="cut \ud83d")))
    endpoint.respond = lambda body: play_both(body) if body["model"] == "j" else says("cut \ud83d")
    flags = *endpoint.flags, *judge_flags(endpoint), "--html", "report.html"
    assert "Overall: 100.00" in cli("bench", "run", "--data-dir", "rows.jsonl", *flags).out


def test_filters(infer, endpoint):
    rows = [row(name, task=task) for task in ("web", "os", "mcp") for name in "abc"]
    infer(rows, "--domain", "Web,os", "--limit", 1)
    assert [(line["task"], line["id"]) for line in read(PREDICTIONS)] == [("web", "a-1"), ("os", "a-1")]
    infer(rows, "--domain", "mcp", "--id", "c-1")
    assert [(line["task"], line["id"]) for line in read(PREDICTIONS)] == [("mcp", "c-1")]
    assert "Did you mean 'web'?" in infer(rows, "--domain", "wbe").err
    assert "no row with the id z" in infer(rows, "--id", "z").err


@pytest.mark.parametrize("bad", [row(turn_idx=2), row(turn_idx=0), {"task": "os"}, [1], row(checks={"skill": "x"})])
def test_a_bad_row_is_reported_before_anything_is_asked(infer, endpoint, bad):
    result = infer([row(), bad])
    assert (result.code, endpoint.requests) == (2, [])
    assert "terminal_test.jsonl:2: " in result.err


def test_a_file_saved_on_windows_is_the_same_rows(infer, cli, endpoint):
    infer([row("a"), row("b")])
    path = Path("data/terminal_test.jsonl")
    Path("data/Terminal_Test.JSONL").write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    path.unlink()
    assert "2 rows, 2 reused" in cli("bench", "infer", "--data-dir", "data", *endpoint.flags).err


def test_a_data_set_is_taken_from_hugging_faces_cache(endpoint, tmp_path):
    commit = "0" * 40
    write(f"hub/datasets--acme--rows/snapshots/{commit}/os_test.jsonl", [row(task="os")])
    offline = {**os.environ, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "dreamenv", "bench", "infer", *endpoint.flags, "--dataset"]
    subprocess.run([*command, f"acme/rows@{commit}"], env=offline, check=True)
    assert [line["task"] for line in read(PREDICTIONS)] == ["os"]


@pytest.mark.parametrize(
    "answer",
    [
        writes(f"So the answer may be {OPEN}shown a-1{CLOSE}, but", "length"),
        writes("<think>Hmm, let me see"),
        [chunk({"content": None, "reasoning": "Hmm"}, "stop")],
        [chunk({"reasoning": "Wait, let me check that again. " * 20})] * 50,
    ],
)
def test_a_bad_reply_is_the_models_failure_and_is_not_asked_again(infer, endpoint, answer):
    endpoint.respond = lambda body: answer
    for _ in range(2):
        scores = json.loads(infer([row()], *judge_flags(endpoint), "--json", command="run").out)
        assert (scores["counts"]["failed"], scores["headline"]["overall"], len(endpoint.requests)) == (1, 0, 1)


@pytest.mark.parametrize(
    ("gen", "prediction"),
    [
        (f"{OPEN}{CLOSE}", ""),
        (f"{OPEN}\n M a.py\n{CLOSE}", " M a.py"),
        (f"<think>{OPEN}draft{CLOSE}</think>{OPEN}a </think> b{CLOSE}", "a </think> b"),
        ("<think>Hmm</think>\n\nno tags", "no tags"),
        (f"{MARKER}plain", "plain"),
        (f"{MARKER}plain{CLOSE}", "plain"),
        (f"<think>{OPEN}draft{CLOSE}", None),
        (" \n", None),
    ],
)
def test_the_prediction_in_a_generation(gen, prediction):
    assert prediction_in(gen) == prediction


def test_a_plain_model_is_started_with_the_marker_and_stopped_at_the_next_turn(infer, endpoint):
    endpoint.respond = lambda body: writes("shown a-1\n### Turn 2\nand so on", "length")
    scores = json.loads(infer([row()], "--plain", "--json", command="run").out)
    assert endpoint.requests[0]["messages"][-1] == {"role": "assistant", "content": MARKER}
    assert scores["overall"]["scores"]["exact"]["mean"] == 1


@pytest.mark.parametrize("stated", [True, False])
def test_a_row_that_outgrows_the_window_is_narrowed_and_counted(infer, endpoint, stated):
    def respond(body):
        too_long = sum(len(message["content"]) for message in body["messages"]) > 1_100
        return refuses(400, "the prompt is too long") if too_long else play_both(body)

    endpoint.respond, endpoint.card = respond, {"id": "m", "max_model_len": 512 if stated else 99_999}
    scores = json.loads(infer([row("a", 40), row("b")], "--json", command="run").out)
    assert (scores["counts"]["narrowed"], scores["overall"]["scores"]["exact"]["mean"]) == (1, 1)
    assert len(endpoint.requests) == 2 or not stated


@given(st.integers(1, 8), st.integers(0, 900), st.text(max_size=300))
def test_narrowing_fits_and_keeps_the_latest_whole_turns(turn, room, system):
    messages = Row(**row(turn=turn, system_str=system)).messages
    kept = narrow(messages, room)
    history = kept[bool(system) : -1]
    assert sum(len(message["content"]) for message in kept) <= room
    assert len(history) % 2 == 0 and history == messages[-1 - len(history) : -1]
    assert kept == messages or sum(len(message["content"]) for message in messages) > room


@pytest.mark.real_model
def test_the_embedded_model_runs_with_no_flags(cli):
    write("data/terminal_test.jsonl", [row(turn=3)])
    assert cli("bench", "infer", "--data-dir", "data", "--max-tokens", 12).code == 0
    (line,) = read(PREDICTIONS)
    assert line["gen"].startswith(MARKER) and line["dreamenv"]["infer"]["usage"]["output_tokens"] > 0
