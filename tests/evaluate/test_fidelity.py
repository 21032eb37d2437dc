"""Scripted models show that the measuring is right. They say nothing about any real model."""

import asyncio
import json
import shlex
from pathlib import Path

import notes_server
import pytest
from fake_endpoint import chunk, refuses, says
from sandboxes import needs_sandbox
from support import call, counting_model, read, simulate

from dreamenv import Observation, ScriptedModel, Trajectory, Turn
from dreamenv.core.errors import InputError, SimulatorError
from dreamenv.core.protocols import Reply
from dreamenv.core.trajectory import write_trajectories
from dreamenv.evaluate.fidelity import Fidelity, Plan
from dreamenv.evaluate.results import read_results
from dreamenv.simulate.store import Store

TOOLS = [read("get"), {"name": "put"}]
FILES = {"domain": "swe", "files": {"a.txt": "one"}}
READ_A = call("read_file", file_path="a.txt")


def get(key):
    return call("get", key=key)


def recording(*steps, domain="mcp", **fields):
    turns = [Turn(action=action, observation=Observation(text=text)) for action, text in steps]
    return Trajectory(domain=domain, turns=turns, **fields)


def measured(world, runs, store=None, replay=None, **plan):
    """Each mode's outcomes, the findings and the warnings."""
    outcomes, warnings = {"stepwise": [], "free": []}, []
    check = Fidelity(world, runs, Plan(**plan), store=store, replay=replay, warn=warnings.append)
    findings = asyncio.run(check.run(lambda mode, outcome: outcomes[mode].append(outcome)))
    return outcomes, findings, warnings


def seen(outcomes):
    return [(outcome.source, outcome.prediction) for outcome in outcomes]


def test_stepwise_is_shown_the_truth_and_free_running_its_own_answers():
    run = recording((get("a"), "true a"), (get("a"), "true a"))
    outcomes, findings, _ = measured(simulate(tools=TOOLS), [run])
    assert seen(outcomes["stepwise"]) == [("model", "guess 1"), ("known", "true a")]
    assert seen(outcomes["free"]) == [("model", "guess 2"), ("known", "guess 2")]
    by_source = findings["stepwise"].summary.breakdown().sources
    assert {source: figures.scores["exact"].mean for source, figures in by_source.items()} == {"known": 1, "model": 0}
    assert len({outcome.key for mode in outcomes.values() for outcome in mode}) == 4


def test_no_guess_reaches_another_step_trajectory_or_mode():
    runs = [recording((get("a"), f"true {n}"), (get("b"), "true b")) for n in range(3)]
    world = simulate(tools=TOOLS)
    outcomes, _, _ = measured(world, runs)
    assert len({outcome.prediction for mode in outcomes.values() for outcome in mode}) == 12
    prompts = [json.dumps(messages) for messages in world.model.calls]
    assert sorted(prompt.count("guess ") for prompt in prompts) == [0] * 9 + [1] * 3
    assert not any("true b" in prompt for prompt in prompts)


def test_trajectories_are_followed_at_once():
    async def run():
        everyone = asyncio.Barrier(5)

        async def answer(messages):
            await asyncio.wait_for(everyone.wait(), 60)
            return "met"

        runs = [recording((get(n), "met")) for n in range(5)]
        return await Fidelity(simulate(ScriptedModel(answer)), runs, Plan(modes=("free",))).run()

    assert asyncio.run(run())["free"].streaks.divergence().never == 5


def test_steps_until_the_first_divergence():
    runs = [recording(*((get(n), text) for n, text in enumerate(texts))) for texts in ("xxyx", "yxx", "xxxx")]
    _, findings, _ = measured(simulate(ScriptedModel(lambda messages: "x")), runs, modes=("free",))
    divergence = findings["free"].streaks.divergence()
    assert (divergence.steps.mean, divergence.median, divergence.never) == (2, 2, 1)
    assert divergence.sources == {"model": 2}


def test_a_failure_is_counted_and_scored_lowest():
    model = ScriptedModel([*[Reply("no tags")] * 3, "right"])
    outcomes, findings, warnings = measured(
        simulate(model), [recording((get(1), "a"), (get(2), "right"))], modes=("free",)
    )
    assert outcomes["free"][0].prediction is None and set(outcomes["free"][0].scores.values()) == {0}
    overall = findings["free"].summary.breakdown().overall
    assert (overall.failures, overall.scores["exact"].mean) == (1, 0.5)
    assert warnings[0].startswith("Failed steps: 1.")


@pytest.mark.parametrize("alone", [False, True])
def test_a_broken_run_resumes_with_the_same_outcomes(alone):
    runs = [recording(*((get(n), "true") for n in range(3)))]

    def run(script, **plan):
        world = simulate(ScriptedModel(script, name="same"), store="kept.db")
        return measured(world, runs, modes=("free",), model_alone=alone, **plan)[0]["free"]

    with pytest.raises(SimulatorError, match="down"):
        run(["first", *[Reply("no tags")] * 3, SimulatorError("down")])
    resumed = run(["third"])
    assert seen(resumed) == [("model", "first"), ("model", None), ("model", "third")]
    assert run([]) == resumed
    assert [outcome.prediction for outcome in run(["a", "b", "c"], seed=1)] == ["a", "b", "c"]


def test_recordings_with_their_own_starts_and_the_model_alone():
    runs = [
        recording((READ_A, text), domain="swe", meta={"start": {**FILES, "files": {"a.txt": text}}})
        for text in ("one", "two")
    ]
    store, model = Store(), counting_model()
    assert seen(measured(model, runs, store)[0]["free"]) == [("known", "one"), ("known", "two")]
    assert not model.calls
    alone = measured(model, runs, store, model_alone=True)[0]["free"]
    assert [outcome.source for outcome in alone] == ["model", "model"] and len(model.calls) == 4


@pytest.mark.parametrize("fields", [{"from_start": False}, {"meta": {"start": {**FILES, "files": {}}}}])
def test_the_worlds_files_do_not_answer_for_another_start(fields):
    outcomes, _, warnings = measured(simulate(**FILES), [recording((READ_A, "other"), domain="swe", **fields)])
    assert outcomes["stepwise"][0].source == "model" and "did not begin at the world's start" in warnings[0]


def test_it_warns_of_the_worlds_own_recordings(recorded_world):
    steps = [(get("a"), "1"), (get("b"), "2")]
    world = recorded_world([steps], tools=TOOLS)
    outcomes, _, warnings = measured(world, [recording(*steps[:1]), recording((get("b"), "2"))])
    assert "1 of 2 trajectories are among the world's own recordings" in warnings[0]
    assert [outcome.baselines.get("replay", {}).get("exact") for outcome in outcomes["free"]] == [None, 1]


def test_the_work_is_bounded_and_other_turns_stay_in_the_history():
    runs = [recording(*((get(turn), f"true {run} {turn}") for turn in range(4))) for run in range(3)]
    runs[0].turns[0] = runs[0].turns[0].model_copy(update={"target": False})
    world, replay = simulate(), [recording((get(1), "true 0 1"))]
    outcomes, _, _ = measured(world, runs, replay=replay, trajectories=1, turns=2, targets_only=True)
    assert [[outcome.turn for outcome in mode] for mode in outcomes.values()] == [[2], [2]]
    assert world.model.calls[0][2]["content"].endswith("true 0 0")
    assert world.model.calls[-1][2]["content"].endswith("guess 2")
    assert outcomes["free"][0].baselines["replay"]["exact"] == 1


def test_a_simulators_answers_are_no_truth():
    guessed = Turn(action=get("a"), observation=Observation(text="guess", source="model", origin="generated"))
    with pytest.raises(InputError, match="No step has a real answer"):
        measured(simulate(), [Trajectory(domain="mcp", turns=[guessed])])
    with pytest.raises(InputError, match="No trajectory"):
        measured(simulate(), [recording(("ls", ""), domain="terminal")])


@pytest.fixture
def files():
    Path("w.yaml").write_text(json.dumps({"domain": "mcp", "tools": TOOLS}))
    write_trajectories(Path("t.jsonl"), [recording((get(n), "right"), (call("put"), "other")) for n in range(2)])
    return "w.yaml", "t.jsonl"


def test_the_command_prints_saves_and_reports(cli, endpoint, files):
    endpoint.respond = lambda body: says("right")
    flags = (*files, *endpoint.flags, "--store", "s.db")
    result = json.loads(cli("fidelity", *flags, "--json", "-o", "a.jsonl", "--html", "a.html").out)
    assert result["stepwise"]["overall"]["scores"]["exact"]["mean"] == 0.5
    assert result["free"]["divergence"]["median"] == 1
    settings, outcomes = read_results(Path("a.jsonl"))
    assert settings == result["settings"] and len(list(outcomes)) == 8 == len(endpoint.requests)
    assert "first divergence" in Path("a.html").read_text()
    table = cli("fidelity", *flags, "--free").out
    assert "baseline: replay" in table and "Never diverged: 0 of 2" in table and "true history" not in table
    assert len(endpoint.requests) == 8


@pytest.mark.parametrize("answer", [refuses(401, "who are you"), [chunk({"content": "half"})]])
def test_a_broken_endpoint_is_an_error_and_not_a_score(cli, endpoint, files, answer):
    endpoint.respond = lambda body: answer
    result = cli("fidelity", *files, *endpoint.flags, "-o", "a.jsonl")
    assert (result.code, result.out) == (1, "") and not Path("a.jsonl").exists()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["-o", "t.jsonl", "--force"], "one of the inputs"),
        (["--html", "w.yaml", "--force"], "one of the inputs"),
        (["-o", "x", "--store", "x"], "a file of their own"),
        (["--allow-writes"], "need --live"),
        (["--live"], "--server"),
        (["missing.jsonl"], "no such file"),
    ],
)
def test_the_command_refuses(cli, endpoint, files, flags, complaint):
    result = cli("fidelity", *files, *endpoint.flags, *flags)
    assert result.code == 2 and complaint in result.err and not endpoint.requests


def test_a_results_file_from_a_later_version_is_refused():
    Path("r.jsonl").write_text('{"kind": "fidelity", "version": 2, "settings": {}}\n')
    with pytest.raises(InputError, match=r"r\.jsonl:1.*Upgrade"):
        read_results(Path("r.jsonl"))


@needs_sandbox
def test_live_in_the_sandbox(cli, endpoint):
    Path("w.yaml").write_text(json.dumps(FILES))
    Path("acts.jsonl").write_text("\n".join(map(json.dumps, [READ_A, "echo two > a.txt", "cat a.txt"])))
    endpoint.respond = lambda body: says("")
    result = cli("fidelity", "w.yaml", "--live", "--script", "acts.jsonl", "--free", "-o", "a.jsonl", *endpoint.flags)
    assert result.code == 0
    found = [
        (outcome.source, outcome.truth, outcome.scores["exact"]) for _, outcome in read_results(Path("a.jsonl"))[1]
    ]
    assert found == [("known", "one", 1), ("model", "", 1), ("model", "two", 0)]


@pytest.mark.parametrize("flags", [[], ["--allow", "save_note"]])
def test_a_live_server_is_written_to_only_when_that_is_allowed(cli, endpoint, flags):
    Path("w.yaml").write_text("domain: mcp")
    steps = [(call("save_note", note_id="n-17", text="Changed."), "stale"), (call("get_note", note_id="n-17"), "stale")]
    write_trajectories(Path("t.jsonl"), [recording(*steps)])
    server = shlex.join(notes_server.command("notes.json"))
    result = cli("fidelity", "w.yaml", "t.jsonl", "--live", "--server", server, "-o", "a", *flags, *endpoint.flags)
    truths = [outcome.truth for mode, outcome in read_results(Path("a"))[1] if mode == "free"]
    assert ("Changed." in Path("notes.json").read_text()) == ("Changed." in truths[-1]) == bool(flags)
    assert len(truths) == 1 + bool(flags) and ("left out on both sides" in result.err) != bool(flags)
