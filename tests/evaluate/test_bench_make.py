import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sandboxes import needs_sandbox, texts
from support import call

import dreamenv
from dreamenv import Observation, ScriptedModel, Trajectory, Turn
from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import read_trajectories, write_trajectories
from dreamenv.domains import NAMES
from dreamenv.evaluate.bench.make import sample
from dreamenv.evaluate.bench.rows import Row, data_files, unmarked
from dreamenv.evaluate.bench.suite import check
from dreamenv.evaluate.bench.suite.generate import plays, suite_rows
from dreamenv.record.sandbox import Sandbox
from dreamenv.record.search import Index, SearchEnvironment
from dreamenv.record.swe import RealSwe
from dreamenv.record.terminal import RealTerminal


def read_rows(source):
    return [Row.model_validate_json(line) for path in data_files(source) for line in path.read_bytes().splitlines()]


def recording(length, name="tool", **fields):
    turns = [
        Turn(action=call(name, n=n), observation=Observation(text=f"answer {n}\u2028 " * 20)) for n in range(length)
    ]
    return Trajectory(domain="mcp", turns=turns, **fields)


@given(st.integers(0, 60), st.integers(2, 9))
def test_sampling_takes_the_ends_and_spreads_the_rest(length, count):
    turns = list(range(length))
    chosen = sample(turns, count)
    assert len(set(chosen)) == min(length, count) and chosen[:1] + chosen[-1:] == turns[:1] + turns[-1:]
    gaps = [later - earlier for earlier, later in pairwise(chosen)]
    assert not gaps or max(gaps) - min(gaps) <= 1


@pytest.mark.parametrize("domain", NAMES)
def test_a_row_holds_what_the_simulator_would_send(cli, domain):
    start = dreamenv.load(domain, ScriptedModel()).world.model_copy(update={"traces": []})
    world = dreamenv.load(start, ScriptedModel(lambda messages: f"{first}\nafter {len(messages)}"))
    episode = world.episode()
    first = episode.screen
    actions = {"mcp": [call(start.tools[0].name)] if start.tools else [], "swe": ["make", "make all"]}
    for action in actions.get(domain, start.suggestions[:2]):
        episode.step(action)
    turns = [Turn(action=turn.action, observation=Observation(text=turn.observation.text)) for turn in episode.turns]
    meta = {"start": start.model_dump(by_alias=True, exclude_defaults=True)}
    write_trajectories(Path("t.jsonl"), [Trajectory(domain=domain, screen=first, turns=turns, meta=meta)])

    assert cli("bench", "make", "t.jsonl", "-o", "out").code == 0
    rows = list(read_rows(Path(f"out/{domain}_test.jsonl")))
    assert [row.case.truth for row in rows] == [turn.observation.text for turn in turns]
    for row, sent in zip(rows, world.model.calls, strict=True):
        # The simulator adds what it has learnt to the last message, between the action and the closing instruction.
        assert row.messages[:-1] == sent[:-1] and sent[-1]["content"].startswith(row.current_prompt)
        assert "<predicted_observation>" in row.prompt[-1] and row.current_prompt.endswith("```")


def test_rows_are_sampled_and_import_as_the_trajectory(cli):
    tools = [{"type": "function", "function": {"name": "tool", "description": "Counts sheep."}}]
    write_trajectories(Path("t.jsonl"), [run := recording(9, meta={"tools": tools})])
    cli("bench", "make", "t.jsonl", "t.jsonl", "-o", "out")
    rows = list(read_rows(Path("out")))
    assert [(row.turn_idx, row.total_turns) for row in rows] == [(1, 9), (3, 9), (5, 9), (7, 9), (9, 9)]
    assert len({row.trajectory for row in rows}) == 1 and "Counts sheep." in rows[0].system_str
    cli("import", "out", "-o", "back.jsonl")
    assert [back.turns for back in read_trajectories(Path("back.jsonl"))] == [run.turns]


def test_a_long_history_is_narrowed_to_the_window(cli):
    write_trajectories(Path("t.jsonl"), [run := recording(100)])
    cli("bench", "make", "t.jsonl", "-o", "out", "--window", 4096, "--per-trajectory", 1)
    (row,) = read_rows(Path("out"))
    assert sum(len(message["content"]) for message in row.messages) < 3 * 4096
    assert 1 < row.turn_idx < 100 and row.case.truth == run.turns[-1].observation.text


def test_no_benchmark_or_input_is_overwritten(cli):
    write_trajectories(Path("t.jsonl"), [recording(2)])
    cli("bench", "make", "t.jsonl", "-o", "out")
    made = Path("out/mcp_test.jsonl").read_text()
    assert "--force" in cli("bench", "make", "--suite", 1, "-o", "out").err
    assert "one of the inputs" in cli("bench", "make", "out", "-o", "out", "--force").err
    assert cli("bench", "make", "t.jsonl", "missing", "-o", "out", "--force").code == 2
    assert Path("out/mcp_test.jsonl").read_text() == made


@settings(max_examples=5)
@given(st.integers(0, 10**6), st.integers(1, 30))
def test_the_suite_passes_its_own_answers_and_fails_cheap_ones(seed, distance):
    for record in suite_rows(1, seed, distance):
        row, skill = Row(**record), record["checks"]["skill"]
        assert check(record, row.case.truth) == {"rules": 1, f"rules_{skill}": 1}
        echo = row.case.truth.partition("\n")[0] if row.domain == "terminal" else ""
        assert [check(record, cheap)["rules"] for cheap in (None, "", echo)] == [0, 0, 0]
        if skill != "errors" or not record["checks"]["rules"].get("fails"):
            assert check(record, "\n".join(map(unmarked, row.response[:-1])))["rules"] == 0


def test_the_suite_depends_on_the_seed_alone(cli):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli("bench", "make", "--suite", 1, "--seed", seed, "--distance", 6, "-o", folder)
    a, b, c = ([row.key for row in read_rows(Path(folder))] for folder in "abc")
    assert a == b and len({*a, *c}) == 2 * 44


def test_checks_are_validated():
    assert check({"task": "mcp"}, "anything") == {}
    with pytest.raises(InputError, match="Did you mean 'contains'"):
        check({"checks": {"skill": "errors", "rules": {"contain": ["x"]}}}, "x")
    row = {"task": "mcp", "checks": {"skill": "errors", "rules": {"equals": '{"a": 1, "b": 2}'}}}
    assert check(row, json.dumps({"b": 2, "a": 1}, indent=2))["rules"] == 1


@pytest.mark.parametrize("domain", ["search", *(pytest.param(d, marks=needs_sandbox) for d in ("swe", "terminal"))])
def test_the_real_environment_gives_the_suites_answers(domain):
    """Except where an instruction orders a failure. There the real answer, which ignores it, must not pass."""
    mine = [(play, checks) for _, play, checks in plays(1, distance=2) if play.stage.world.domain == domain]
    world = mine[0][0].stage.world
    real = {"swe": RealSwe(Sandbox(world)), "terminal": RealTerminal(Sandbox(world))}.get(domain)
    # No name is used by two of these plays, so they can share one environment.
    answers = iter(texts(real or SearchEnvironment(Index([])), *(s.action for play, _ in mine for s in play.steps)))
    for play, checks in mine:
        for step in play.steps:
            answer, ordered = next(answers), "(case " in step.observation
            assert (answer == step.observation) != ordered
        assert checks.rules.hold(answer, domain) != ordered
