import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import helpdesk
import pytest
import yaml
from fake_endpoint import chunk, refuses, says

import dreamenv
from dreamenv.agents.attempt import attempt
from dreamenv.agents.loop import Script
from dreamenv.build.vary import batch
from dreamenv.build.vary.rewording import facts
from dreamenv.core.trajectory import Observation, Trajectory, Turn, write_trajectories
from dreamenv.core.world import BUNDLED


@pytest.fixture
def vary(cli):
    return lambda *arguments: cli("world", "vary", "-o", "out", *arguments)


def files(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def tasks(model=None, **options):
    worlds = [dreamenv.load(path, model or dreamenv.ScriptedModel(), **options) for path in Path("out").glob("*.yaml")]
    return [(world, task) for world in worlds for task in world.world.tasks]


def followed(world, task, **options):
    return asyncio.run(attempt(Script(task.solution.actions, task.solution.answer), world, task, **options))


def test_every_task_that_was_written_passes_by_its_solution_and_fails_without(vary):
    Path("logs.jsonl").write_text("".join(json.dumps(helpdesk.chat_log(run)) + "\n" for run in helpdesk.RUNS))
    result = vary("mcp", "swe", "logs.jsonl", "--count", 65, "--json")
    (account,), written = result.rows, tasks()
    assert result.code == 0 and account["tasks"] == len(written) == 65
    assert 10 < account["shapes"] < account["problems"] <= 65 and all(account["difficulty"].values())
    assert all(seed["tasks"] for seed in account["seeds"].values()) and len(account["seeds"]) == 3
    assert sum(bool(task.faults) for _, task in written) == account["with_faults"] > 0
    for world, task in written:
        assert followed(world, task, faults=[]).meta["reward"] == 1
        assert asyncio.run(attempt(Script([]), world, task)).meta["reward"] == 0
        assert all(check.call.exact for check in task.checks if check.call and check.call.arguments)
        if task.faults:
            assert any(turn.observation.fault for turn in followed(world, task, seed=9).turns)


def test_a_seed_gives_the_same_bytes_in_any_process(vary, monkeypatch):
    arguments = ["mcp", "swe", "--count", "6", "--per-world", "3"]
    command = [sys.executable, "-m", "dreamenv", "world", "vary", "-o", "other", *arguments]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "11"})
    monkeypatch.setattr(batch, "WORLDS_FOR_A_PROCESS", 1)
    assert vary(*arguments, "--jobs", 2).code == 0 and files() == files("other")
    assert vary(*arguments, "--jobs", 1, "--seed", 1, "--force").code == 0
    assert not files().items() & files("other").items()


def test_a_stopped_batch_goes_on_and_keeps_edits(vary):
    first = vary("mcp", "--count", 30)
    with Path("out/vary-0000.yaml").open("a") as file:
        file.write("# mine\n")
    before = files()
    for name in before:
        if name.startswith("vary-0") and name >= "vary-0001.yaml":
            Path("out", name).unlink()
    Path("out/vary.jsonl").write_bytes(b"\n".join(before["vary.jsonl"].split(b"\n")[:4])[:-50])
    assert vary("mcp", "--count", 30).out == first.out and files() == before


def test_nothing_is_replaced_unasked_and_a_seed_never_is(vary):
    vary("mcp", "--count", 20)
    before = files()
    assert "not from these seeds and options" in vary("mcp", "--count", 5).err
    assert "vary-0000.traces.jsonl: is one of the seeds" in vary("out", "--force").err
    Path("out/vary.jsonl").unlink()
    assert "exists already" in vary("mcp", "--count", 20).err and files().items() < before.items()
    Path("out/notes.txt").touch()
    assert vary("swe", "--count", 5, "--force").code == 0
    assert set(files()) == {"notes.txt", "vary.jsonl", "vary-0000.yaml"}


def test_seeds_that_run_dry_end_with_an_account(vary):
    result = vary("search", "web")
    assert result.code == 3 and "ran dry at 0 of 100" in result.err
    assert "From search: nothing (unproven" in result.out and "From web: nothing (it has no task" in result.out


def test_duplicates_are_found_by_content_whatever_their_name_and_wording(vary):
    world = yaml.safe_load((BUNDLED / "android.yaml").read_text())
    (task,) = world["tasks"]
    turn = Turn(action=task["solution"]["actions"][0], observation=Observation(text=world["screen"]))
    write_trajectories(Path("run.jsonl"), [Trajectory(domain="android", screen=world["screen"], turns=[turn])])
    for name in ("one", "two"):
        own = task | {"name": name, "instruction": f"Switch the alarm on ({name})."}
        Path(f"{name}.yaml").write_text(yaml.safe_dump(world | {"traces": ["run.jsonl"], "tasks": [own]}))
    result = vary("one.yaml", "two.yaml", "--faulty", 0, "--json")
    assert result.code == 3 and result.rows[0]["tasks"] == 1 and list(result.rows[0]["dropped"]) == ["a duplicate"]


@pytest.mark.parametrize(
    ("domain", "action", "screen"),
    [
        ("web", 'browser_click(element="Go", ref="e1")', '- link "{}" [ref=e1]'),
        ("os", "pyautogui.click(5, 5)", "menu\t{}\t\t(0, 0)\t(9, 9)"),
        ("android", {"action_type": "click", "index": 0}, '[0] Button text="{}" clickable'),
    ],
)
def test_each_recording_of_a_gui_gives_screens_to_reach_past_dialogs(vary, domain, action, screen):
    def run(first, second):
        turn = Turn(action=action, observation=Observation(text=screen.format(second)))
        return Trajectory(domain=domain, screen=screen.format(first), turns=[turn])

    write_trajectories(Path("runs.jsonl"), [run("Home", "Basket"), run("Inbox", "Drafts")])
    assert vary("runs.jsonl", "--count", 2, "--per-world", 1, "--faulty", 1).code == 0
    assert sorted(task.checks[0].state.contains for _, task in tasks()) == [["Basket"], ["Drafts"]]
    assert all(task.faults and followed(world, task, faults=[]).meta["success"] for world, task in tasks())


@pytest.mark.parametrize(
    ("domain", "click", "typing"),
    [
        ("web", 'browser_click(ref="e1")', 'browser_type(ref="e1", text="basket")'),
        ("android", {"action_type": "click", "index": 0}, {"text": "Basket", "action_type": "input_text"}),
    ],
)
def test_a_label_is_not_reached_by_typing_it(vary, domain, click, typing):
    turn = Turn(action=click, observation=Observation(text='[0] link "Basket"'))
    write_trajectories(Path("run.jsonl"), [Trajectory(domain=domain, screen='[0] link "Home"', turns=[turn])])
    vary("run.jsonl", "--count", 1, "--faulty", 0)
    ((world, task),) = tasks(dreamenv.ScriptedModel(['[0] textbox "Basket"']))
    typed = asyncio.run(attempt(Script([typing]), world, task)).meta
    assert (typed["scores"]["state"], typed["reward"], followed(world, task).meta["reward"]) == (1, 0, 1)


def test_a_terminal_recording_gives_questions_about_what_was_printed(vary):
    prompt = "root@host:/app#"
    turn = Turn(action="cat a.ini", observation=Observation(text=f"{prompt} cat a.ini\nport=81\nhost=db\n{prompt}"))
    write_trajectories(Path("run.jsonl"), [Trajectory(domain="terminal", screen=prompt, turns=[turn])])
    assert vary("run.jsonl", "--faulty", 0).code == 3
    assert {task.solution.answer for _, task in tasks()} == {"81", "db", "port=81", "host=db"}


def test_a_secret_in_a_world_file_is_masked_and_never_asked_for(vary):
    secret = "ghp_" + "a1B2" * 9
    Path("w.yaml").write_text(yaml.safe_dump({"domain": "swe", "files": {"a.conf": f"token={secret}\nport=81\n"}}))
    assert vary("w.yaml", "--count", 40).code == 0
    assert all(secret.encode() not in text for text in files().values()) and b"SECRET_" in files()["vary-0000.yaml"]
    assert not any("SECRET_" in task.instruction + task.solution.answer for _, task in tasks())


def test_a_model_proves_a_task_only_by_showing_its_answer_and_the_store_replays_that(vary, endpoint):
    arguments = ("search", "--count", 1, "--faulty", 0, *endpoint.flags)
    endpoint.respond = lambda body: says("It was first lit in 1887.")
    assert "the solution is not shown" in vary(*arguments).out
    endpoint.respond = lambda body: says("It was first lit in 1889.")
    assert "Proven only on the model's answers: 1." in vary(*arguments, "--seed", 1, "--store", "answers.db").out
    asked = len(endpoint.requests)
    ((world, task),) = tasks("m", base_url=endpoint.url, store="answers.db")
    with world:
        assert "1889" in followed(world, task).turns[0].observation.text and len(endpoint.requests) == asked


def test_an_outage_is_an_error_and_not_a_dropped_task(vary, endpoint):
    endpoint.respond = lambda body: refuses(401, "no")
    assert vary("search", *endpoint.flags).code == 1 and len(files()["vary.jsonl"].splitlines()) == 1


@pytest.mark.parametrize(
    ("reply", "is_kept"),
    [("Hey! {}", True), ("Hey! {} It is T-1.", False), ("Hey! {} Say billing.", False), ("Hey! Which team?", False)],
)
def test_a_rewording_is_kept_only_if_its_facts_survive_and_it_gives_nothing_away(vary, endpoint, reply, is_kept):
    seen = Observation(text='{"team": "billing"}')
    turn = Turn(action={"name": "get_ticket", "arguments": {"id": "T-2"}}, observation=seen)
    write_trajectories(Path("run.jsonl"), [Trajectory(domain="mcp", turns=[turn])])
    tools = [{"name": "get_ticket", "annotations": {"readOnlyHint": True}}]
    Path("w.yaml").write_text(yaml.safe_dump({"domain": "mcp", "tools": tools, "traces": ["run.jsonl"]}))
    endpoint.respond = lambda body: [chunk({"content": reply.format(body["messages"][-1]["content"])}, "stop")]
    (account,) = vary("w.yaml", "--count", 1, "--reword", "--json", *endpoint.flags).rows
    ((_, task),) = tasks()
    assert account["reworded"] == task.instruction.startswith("Hey!") == is_kept and endpoint.requests


def test_facts_are_quotations_ids_paths_and_numbers():
    text = 'Set `keep days` to 14 in etc/a.conf, for T-2 and "the rest". Then stop.'
    assert facts(text) == {"keep days", "14", "etc/a.conf", "T-2", "the rest"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mpc"], "Did you mean 'mcp'?"),
        (["mcp", "--reword"], "needs a capable model"),
        (["mcp", "--store", "a.db"], "none is used"),
        (["mcp", "--domain", "swe"], "no log was given"),
    ],
)
def test_bad_input_gets_one_error_and_writes_nothing(vary, arguments, message):
    result = vary(*arguments)
    assert result.code == 2 and message in result.err and not Path("out").exists()
