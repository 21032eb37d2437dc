import io
import json
import sys
from pathlib import Path

import pytest
from support import call

READ = call("read_file", file_path="a")


@pytest.fixture(autouse=True)
def _files(_isolated):
    Path("w.yaml").write_text("domain: swe\nfiles: {a: hello}\nfaults:\n  - {kind: timeout, tool: read_file, nth: 1}\n")
    Path("a.jsonl").write_text(f"{json.dumps(READ)}\n" * 2)


@pytest.mark.parametrize(
    ("flags", "kinds"),
    [
        ((), ["timeout", None]),
        (("--no-faults",), [None, None]),
        (("--fault", "{kind: error, nth: 2}"), ["timeout", "error"]),
        (("--no-faults", "--fault", "kind: error, nth: 2"), [None, "error"]),
    ],
)
def test_run_takes_and_drops_faults(cli, flags, kinds):
    assert [
        row["fault"] and row["fault"]["kind"] for row in cli("run", "w.yaml", "a.jsonl", "--json", *flags).rows
    ] == kinds


def test_faults_are_shown_and_resumed(cli):
    shown = cli("run", "w.yaml", "a.jsonl", "--fault", "{kind: expired, nth: 2}", "--save", "e.jsonl").out
    assert "[fault, derived, timeout, not applied]" in shown
    assert cli("run", "w.yaml", "a.jsonl", "--resume", "e.jsonl", "--json").rows[0]["fault"]["kind"] == "expired"
    assert "Fault: {kind: timeout, tool: read_file, nth: 1}" in cli("world", "check", "w.yaml").out


@pytest.mark.parametrize("fault", ["error", "{kind: [", "{kind: dialog, nth: 1}", "{1: 2}", "", "{kind: error} x"])
def test_a_bad_fault_option_stops_the_run(cli, fault):
    result = cli("run", "w.yaml", "a.jsonl", "--fault", fault)
    assert (result.code, result.out) == (2, "") and result.err.startswith("error: --fault: ")


def test_run_instructs_the_episode_and_a_step(cli, endpoint):
    Path("a.jsonl").write_text(json.dumps({"action": READ, "instruction": "STEP"}))
    (row,) = cli("run", "w.yaml", "a.jsonl", "--no-faults", "--instructions", "ALL", "--json", *endpoint.flags).rows
    assert (row["action"], row["source"], row["instruction"]) == (READ, "model", "ALL\nSTEP")
    Path("a.jsonl").write_text(json.dumps({"action": READ, "instructions": "STEP"}))
    assert "a.jsonl:1: write an instructed step as" in cli("run", "w.yaml", "a.jsonl").err


def test_play_switches_faults_and_instructs(cli, endpoint, monkeypatch):
    read = 'read_file {"file_path": "a"}'
    typed = [
        ":fault {kind: error, rate: 1}",
        read,
        ":faults off",
        read,
        ":next Be odd.",
        read,
        read,
        ":faults on",
        read,
    ]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join([*typed, ":history"])))
    history = [line.rpartition("  ")[2] for line in cli("play", "w.yaml", *endpoint.flags).out.splitlines()[-5:]]
    assert history == ["[fault, timeout]", "[known]", "[model]", "[known]", "[fault, error]"]


def test_a_fault_option_is_read_as_a_world_file_would_be(cli):
    Path("a.jsonl").write_text(json.dumps(call("read_file", file_path="no")))
    result = cli(
        "run", "w.yaml", "a.jsonl", "--json", "--no-faults", "--fault", "kind: error, arguments: {file_path: no}"
    )
    assert result.rows[0]["fault"]["kind"] == "error"


@pytest.mark.parametrize("name", ["w.yaml", "t.jsonl"])
def test_an_episode_is_never_saved_over_its_world(cli, monkeypatch, name):
    cli("run", "w.yaml", "a.jsonl", "--save", "t.jsonl")
    Path("w.yaml").write_text(Path("w.yaml").read_text() + "traces: t.jsonl\n")
    before = Path(name).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.StringIO(f":save {name}\n"))
    results = cli("play", "w.yaml"), cli("run", "w.yaml", "a.jsonl", "--save", name)
    assert all("is also an input" in result.err for result in results) and Path(name).read_bytes() == before
