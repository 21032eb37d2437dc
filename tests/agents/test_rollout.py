import asyncio
import json
import runpy
import signal
import subprocess
import sys
import weakref
from collections import Counter
from pathlib import Path

import pytest
from fake_endpoint import refuses, says
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, counting_model

from dreamenv import InputError, Reply, ScriptedModel, SimulatorError
from dreamenv.agents.rollout import Outage, rollout, stage
from dreamenv.agents.rollout.plan import Entry, Job, Scene
from dreamenv.agents.rollout.schedule import Schedule
from dreamenv.core.trajectory import read_trajectories

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/rollout.py"))
OUTPUT = Path("rollouts.jsonl")
AGENT = """
import os, signal
def agent(instruction, tools, step, seed):
    print("thinking")
    step("list", {})
    if os.environ.get("DIE_AT") == str(seed):
        signal.raise_signal(signal.SIGKILL)
    return "ok" if seed % 2 else "no"
"""


@pytest.fixture(autouse=True)
def _files(_isolated):
    write_worlds(".", "shop")
    Path("agent.py").write_text(AGENT)


def write_worlds(folder, *names):
    Path(folder).mkdir(exist_ok=True)
    for name in names:
        BENCHMARK["write_world"](Path(folder, f"{name}.yaml"), ["list"], ["add"], 5)


async def looks(instruction, tools, step):
    await step("list", {})
    return "ok"


def roll(agent=looks, worlds="shop.yaml", model=None, **options):
    return rollout(agent, worlds, OUTPUT, model=model or counting_model(name="m"), **options)


def saved(*fields):
    return sorted(tuple(run.meta[field] for field in fields) for run in read_trajectories(OUTPUT))


def test_concurrent_episodes_lose_and_cross_nothing_and_replay(tmp_path, capsys):
    (tmp_path / "scale").mkdir()
    BENCHMARK["scale"](tmp_path / "scale", 8)
    assert "replayed 8 episodes, 160 steps, 0 requests" in capsys.readouterr().out


def test_a_group_shares_reads_until_its_members_write_differently(tmp_path):
    def run(*names):
        calls = [{"function": {"name": name, "arguments": "{}"}} for name in names]
        return {"task_id": 1, "traj": [{"tool_calls": calls}]}

    runs = [run("get_user", "book", "get_user"), run("get_user", "cancel", "get_user"), run("get_user", "book")]
    Path("runs.json").write_text(json.dumps(runs))
    (tmp_path / "sharing").mkdir()
    assert BENCHMARK["sharing"](tmp_path / "sharing", ".") == 3 / 8


def test_members_sample_differently_and_compare_reads_the_file(cli, endpoint):
    endpoint.respond = lambda body: (200, {"choices": [{"finish_reason": "stop", "message": both(json.dumps(body))}]})
    both, agent = BENCHMARK["plays_both_parts"], ("--agent-model", "a", "--agent-base-url", endpoint.url)
    result = cli("rollout", "shop.yaml", *endpoint.flags, *agent, "--seeds", 2, "--group", 2, "--json")
    (summary,) = result.rows
    assert (result.code, summary["scored"], summary["groups"], summary["steps"]) == (0, 4, 2, {"known": 2, "model": 14})
    assert len({run.turns[1].action.text for run in read_trajectories(OUTPUT)}) == 4
    assert 0 < summary["success"]["low"] < summary["success"]["mean"] == 1
    assert json.loads(cli("compare", OUTPUT, OUTPUT, "--json").out)["paired"] == 4


def test_every_slot_is_filled_though_a_scene_answers_one_at_a_time():
    barrier = asyncio.Barrier(8)

    async def when_all_have_asked(messages):
        await asyncio.wait_for(barrier.wait(), 60)
        return "fine"

    assert roll(model=ScriptedModel(when_all_have_asked), seeds=range(8), group=8, jobs=8).steps["model"] == 8


@given(st.lists(st.integers(0, 4), max_size=30), st.integers(1, 6), st.randoms(use_true_random=False))
def test_a_schedule_runs_each_job_once_with_few_scenes_open(sizes, width, chance):
    world = Entry("w", [], "", {})
    scenes = [[Job(Scene(world, seed), "t", member) for member in range(size)] for seed, size in enumerate(sizes)]
    schedule, running, opened = Schedule(scenes, width), [], set()
    left = Counter({seed: size for seed, size in enumerate(sizes) if size})
    while left:
        while len(running) < width and (job := schedule.take()):
            busy = {other.scene.seed for other in running}
            assert job.scene.seed not in busy or busy == left.keys()
            running.append(job)
            opened.add(job.scene.seed)
        assert len(opened & left.keys()) <= 2 * width
        job = running.pop(chance.randrange(len(running)))
        again = not job.tries and chance.random() < 0.2
        left -= Counter({job.scene.seed: not again})
        assert schedule.finish(job, again) == (job.scene.seed not in left)
    assert not running and schedule.take() is None


def test_a_folder_is_loaded_a_few_worlds_at_a_time(monkeypatch):
    def load(*given, real=stage.load, **named):
        loaded.add(world := real(*given, **named))
        counts.append(len(loaded))
        return world

    loaded, counts = weakref.WeakSet(), []
    monkeypatch.setattr(stage, "load", load)
    write_worlds("many", *"abcdefghijkl")
    assert roll(worlds=["many", "many/a.yaml"], seeds=[0, 1], jobs=2).scored == 24
    assert len(counts) == 12 and max(counts) <= 3


def test_worlds_with_the_same_file_name_are_told_apart():
    write_worlds("other", "shop")
    roll(worlds=["shop.yaml", "other"], seeds=[0])
    assert set(saved("world")) == {("other/shop",), (f"{Path.cwd().name}/shop",)}


def test_a_killed_run_resumes_in_the_same_world(cli, endpoint):
    command = "rollout", "shop.yaml", "--agent", "agent.py:agent", "--group", "3", *endpoint.flags
    killed = subprocess.run([sys.executable, "-m", "dreamenv", *command], env={"DIE_AT": str(stage.agent_seed(1, 1))})
    before = len(saved())
    assert killed.returncode == -signal.SIGKILL and 0 < before < 9
    result = cli(*command)
    assert f"Added to {OUTPUT}: {9 - before}." in result.out and "thinking" not in result.out
    assert saved("seed", "member") == [(seed, member) for seed in range(3) for member in range(3)]
    assert len({run.turns[0].observation.text for run in read_trajectories(OUTPUT)}) == len(endpoint.requests) == 3
    assert not list(Path().glob("*-wal"))


def test_a_full_disk_loses_nothing(room):
    async def wordy(instruction, tools, step):
        return "word " * 10_000

    with room(180_000), pytest.raises(InputError, match="cannot be written"):
        roll(wordy, seeds=range(6), jobs=3)
    assert roll(wordy, seeds=range(6)).added == 3
    assert saved("seed") == [(seed,) for seed in range(6)]


def test_a_run_can_be_widened_or_narrowed_and_its_file_saved_elsewhere():
    roll(seeds=[0])
    OUTPUT.write_bytes(b"\xef\xbb\xbf" + OUTPUT.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert roll(seeds=[0, 1, 1], group=2).added == 3
    narrow = roll(seeds=[1])
    assert (narrow.planned, narrow.scored, narrow.added, len(saved())) == (1, 1, 0, 4)


def replace_in(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda: {"model": counting_model(name="other")}, 'another world model: {"scripted": "m"}'),
        (lambda: replace_in("agent.py", "thinking", "musing"), "another agent"),
        (lambda: replace_in("shop.yaml", '"ok"', '"yes"'), "its task 'task' changed"),
        (lambda: replace_in("shop.yaml", '"add"', '"put"'), "shop.yaml, its prompts"),
        (lambda: {"worlds": Path("shop.yaml").rename("store.yaml")}, "was called 'shop'"),
        (lambda: replace_in(OUTPUT, '"member"', '"other"'), "is not from"),
    ],
)
def test_other_settings_are_refused(change, why):
    roll("agent.py:agent", seeds=[0])
    changed, before = change() or {}, OUTPUT.read_bytes()
    with pytest.raises(InputError, match=f"{OUTPUT}:1: .*{why}"):
        roll("./agent.py:agent", **changed)
    assert OUTPUT.read_bytes() == before


def test_a_second_run_on_the_same_file_is_refused():
    def meddles(instruction, tools, step):
        with pytest.raises(InputError, match="another run is writing"):
            roll()
        return "ok"

    assert roll(meddles, seeds=[0]).success.mean == 1


def test_a_simulator_failure_is_redone_and_never_scored():
    summary = roll(
        model=ScriptedModel([SimulatorError("Down."), "fine", *[SimulatorError("Down.")] * 3], "m"), seeds=[0]
    )
    assert (summary.scored, summary.unscored) == (1, {})
    summary = roll(model=ScriptedModel(lambda messages: SimulatorError("Down."), "m"), seeds=[0, 1])
    assert (summary.scored, summary.reward.mean, summary.unscored) == (1, 1, {"The environment failed: Down.": 1})
    assert roll(seeds=[0, 1]).added == 1


def test_unusable_replies_do_not_stop_the_run_but_an_outage_does():
    assert sum(roll(model=ScriptedModel(lambda messages: Reply("", finished=False)), group=3).unscored.values()) == 9
    dead = ScriptedModel(lambda messages: SimulatorError("Down, so no usable reply."))
    with pytest.raises(Outage, match=r"reply\. The run was stopped"):
        roll(model=dead, seeds=range(10_000), group=2, jobs=8)
    assert len(dead.calls) <= 16 and not saved()


def test_a_check_that_cannot_be_made_does_not_hold_up_the_other_seeds():
    replace_in("shop.yaml", '{"answer": {"equals": "ok"}}', '{"state": {"read": {"name": "list"}, "contains": "ok"}}')
    model = ScriptedModel(["Error 429: too many requests", "ok"])
    summary = roll(lambda instruction, tools, step: "ok", model=model, seeds=[0, 1], group=8)
    assert (summary.scored, sum(summary.unscored.values())) == (8, 8)


def test_a_dead_judge_stops_the_run():
    replace_in("shop.yaml", '"max_steps"', '"rubric": "It looked.", "max_steps"')
    with pytest.raises(Outage, match="The judge failed: Down"):
        roll(judge=ScriptedModel(lambda messages: SimulatorError("Down.")), seeds=range(100))


@pytest.mark.parametrize("flag", ["-o", "--store"])
def test_a_file_that_a_world_names_is_never_written(cli, endpoint, flag):
    replace_in("shop.yaml", '"domain"', '"prompt": "prompt.jinja", "domain"')
    Path("prompt.jinja").touch()
    result = cli("rollout", "shop.yaml", flag, "prompt.jinja", "--agent", "agent.py:agent", *endpoint.flags)
    assert result.code == 2 and f"Give {flag} another file" in result.err and not Path("prompt.jinja").read_bytes()


def test_a_dead_agent_endpoint_is_named_with_its_own_options(cli, endpoint):
    endpoint.respond = lambda body: refuses(401, "no")
    agent = "--agent-model", "a", "--agent-base-url", endpoint.url
    stopped = cli("rollout", "shop.yaml", *endpoint.flags, *agent, "--seeds", 100, "--jobs", 4)
    assert stopped.code == 1 and "DREAMENV_AGENT_API_KEY. The run was stopped" in stopped.err
    few = cli("rollout", "shop.yaml", *endpoint.flags, *agent, "--seeds", 1)
    assert few.code == 3 and "not scored: 1" in few.err and "Attempts scored: 0 of 1" in few.out


def test_a_crash_scores_zero_and_is_reported(cli, endpoint):
    endpoint.respond = lambda body: says("fine")
    replace_in("agent.py", 'print("thinking")', "1 / seed")
    result = cli("rollout", "shop.yaml", "--agent", "agent.py:agent", *endpoint.flags)
    assert result.code == 0 and "scored 0: 1. ZeroDivisionError" in result.err
    assert saved("seed", "reward") == [(0, 0), (1, 1), (2, 0)]


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["shop.yml"], "Did you mean 'shop.yaml'"),
        (["empty"], "holds no world files"),
        (["shop.yaml", "bare.yaml"], "bare.yaml: has no tasks"),
        (["shop.yaml", "--task", "tusk"], "Did you mean 'task'"),
        (["shop.yaml", "-o", "shop.yaml"], "is also an input"),
        (["shop.yaml", "-o", "empty"], "is a folder"),
        (["shop.yaml", "--store", OUTPUT], "both the output and the store"),
        (["shop.yaml", "--store", "agent.py"], "cannot be used as a store"),
    ],
)
def test_bad_input_is_refused_before_anything_is_paid_for(cli, endpoint, arguments, why):
    Path("empty").mkdir()
    Path("bare.yaml").write_text("domain: mcp")
    world = Path("shop.yaml").read_bytes()
    result = cli("rollout", *arguments, "--agent", "agent.py:agent", *endpoint.flags)
    assert (result.code, endpoint.requests) == (2, []) and why in result.err
    assert Path("shop.yaml").read_bytes() == world
