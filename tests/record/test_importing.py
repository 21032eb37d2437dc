import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_logs import SAMPLES, chat

from dreamenv import Observation, Trajectory, Turn
from dreamenv.core import files
from dreamenv.core.trajectory import read_trajectories
from dreamenv.domains import find_domain
from dreamenv.record.export import WRITERS, write_export
from dreamenv.record.logs import read_log

RUNS = [chat(("get", f"r{number}")) for number in range(4)]
LINES = [json.dumps(run) for run in RUNS]
TOKEN = "ghp_" + "q7Rk2Zp9Lm4Xv8Bn3Tc6Wd1Hs5Jf0Gy2Ua9E"


def read(content):
    Path("log.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    warnings = []
    return [run.turns[0].observation.text for run in read_log(Path("log.json"), None, warnings.append)], warnings


@given(st.integers(0, 3), st.integers(1, len(LINES[0]) - 1))
def test_a_line_cut_anywhere_costs_only_itself(index, length):
    found, warnings = read("\n".join(line[:length] if n == index else line for n, line in enumerate(LINES)))
    assert found == [f"r{n}" for n in range(4) if n != index]
    assert [warning.split()[0] for warning in warnings] == [f"log.json:{index + 1}:"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("damage", [b'"r1', b'"r1\xff"'])
def test_damage_inside_an_array_costs_one_item(indent, damage):
    text = json.dumps(RUNS, indent=indent).encode()
    found, [warning] = read(text.replace(b'"r1"', damage))
    assert found == ["r0", "r2", "r3"] and warning.startswith("log.json:")


def test_an_array_that_is_cut_off_keeps_its_whole_items():
    text = json.dumps(RUNS, indent=2).partition('r2"')[0]
    found, [warning] = read(text)
    assert found == ["r0", "r1"] and warning.startswith(f"log.json:{len(text.splitlines())}: not valid JSON")


def test_documents_may_follow_one_another():
    assert read("\n".join(json.dumps(run, indent=2) for run in RUNS)) == (["r0", "r1", "r2", "r3"], [])


def test_a_title_above_a_document_costs_nothing():
    assert read("My logs\n" + json.dumps(RUNS, indent=2)) == (["r0", "r1", "r2", "r3"], ["log.json:1: is not JSON."])


def test_a_line_over_the_limit_is_skipped(monkeypatch):
    monkeypatch.setattr(files, "MAX_CHARACTERS", 500)
    found, warnings = read("\n".join([LINES[0], json.dumps(chat(("get", "x" * 2000))), "{", LINES[1]]))
    assert found == ["r0", "r1"] and [warning[:11] for warning in warnings] == ["log.json:2:", "log.json:3:"]


def test_import_masks_secrets_and_accounts_for_everything(cli):
    Path("logs").mkdir()
    Path("logs/a.jsonl").write_text("\n".join([json.dumps(chat(("env", TOKEN))), "{", json.dumps(chat()), "7"]))
    Path("logs/b.json").write_text(json.dumps(SAMPLES["terminus"]))
    Path("logs/notes.txt").write_text("Not a log.")
    Path("logs/package.json").write_text('{"name": "x"}')
    result = cli("import", "logs", "logs/b.json", "-o", "t.jsonl")
    assert result.code == 0 and "Trajectories: 2. Steps: 3." in result.out
    counts = ["damaged records: 1", "runs with no steps: 1", "records not recognised: 1", "files not recognised: 2"]
    assert all(f"Left out, {count}." in result.err for count in counts) and "Secrets masked: 1." in result.err
    assert TOKEN not in Path("t.jsonl").read_text()
    assert "exists already" in cli("import", "logs", "-o", "t.jsonl").err
    assert (
        cli("import", "logs", "-o", "t.jsonl", "--keep-secrets", "--force").code == 0
        and TOKEN in Path("t.jsonl").read_text()
    )


@pytest.mark.parametrize("command", [("import",), ("export", "--to", "chat")])
def test_inputs_and_old_output_survive_a_mistake(cli, command):
    Path("a.jsonl").write_text(LINES[0])
    Path("empty.jsonl").touch()
    os.link("a.jsonl", "same.jsonl")
    for source, target, message in [
        ("a.jsonl", "same.jsonl", "is one of the inputs"),
        (".", "a.jsonl", "is one of the inputs"),
        ("empty.jsonl", "a.jsonl", "nothing was written"),
        ("a.json", "out.jsonl", "Did you mean 'a.jsonl'"),
    ]:
        result = cli(*command, "--force", source, "-o", target)
        assert result.code == 2 and message in result.err
    assert Path("a.jsonl").read_text() == LINES[0] and len(list(Path().iterdir())) == 3


@pytest.mark.parametrize("to", WRITERS)
@pytest.mark.parametrize("output", ["out.jsonl", "out.json", "out"])
def test_every_format_survives_export_in_every_layout(cli, to, output):
    Path("all.jsonl").write_text("\n".join(json.dumps(record) for log in SAMPLES.values() for record in log))
    assert cli("import", "all.jsonl", "-o", "a.jsonl").code == 0
    assert cli("export", "a.jsonl", "--to", to, "-o", output).code == 0
    assert cli("import", output, "-o", "b.jsonl").err == ""
    runs = list(read_trajectories(Path("b.jsonl")))
    assert len(runs) == len(SAMPLES) and runs == list(read_trajectories(Path("a.jsonl")))


TEXT = st.text(max_size=12) | st.sampled_from(["Error: no", "<returncode>0", "New Terminal Output:\n", "OBSERVATION:"])
WORD = st.text("ab ", min_size=1).filter(str.strip)
VALUES = st.recursive(st.none() | st.integers() | TEXT, lambda v: st.lists(v) | st.dictionaries(TEXT, v), max_leaves=3)
CALLS = st.fixed_dictionaries({"name": WORD | st.just("act"), "arguments": st.dictionaries(TEXT, VALUES, max_size=2)})
ACTIONS = {"mcp": CALLS, "search": CALLS, "swe": CALLS | TEXT, "terminal": TEXT | st.just([]), "os": WORD}
ACTIONS |= {"web": CALLS | WORD, "android": WORD | st.just({"action_type": "wait"})}
SEEN = st.builds(Observation, text=TEXT, is_error=st.booleans(), origin=st.sampled_from(["recorded", "generated"]))


@st.composite
def trajectories(draw):
    domain = find_domain(draw(st.sampled_from(sorted(ACTIONS))))
    turn = st.builds(Turn, action=ACTIONS[domain.name].map(domain.action), observation=SEEN)
    fields = {"screen": draw(TEXT), "task": draw(TEXT), "from_start": draw(st.booleans())}
    meta = {"source": draw(WORD), "tools": draw(VALUES)}
    return Trajectory(domain=domain.name, turns=draw(st.lists(turn, min_size=1, max_size=3)), meta=meta, **fields)


@pytest.mark.parametrize("to", WRITERS)
@settings(max_examples=60)
@given(runs=st.lists(trajectories(), min_size=1, max_size=2))
def test_export_round_trips_through_import(to, runs):
    write_export(Path("out.jsonl"), map(WRITERS[to], runs))
    assert list(read_log(Path("out.jsonl"), None, pytest.fail)) == runs
