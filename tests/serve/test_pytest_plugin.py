"""Each run is a real pytest in a process of its own, in which importing torch and opening a connection both fail."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from help_desk import CLOSE, GET, WORLD
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, call, counting_model

import dreamenv
from dreamenv.serve.adapters.replay import Replay
from dreamenv.serve.pytest_plugin import tape_of

BARE = """
import socket, sys

def refuse(*_):
    raise AssertionError("the network was used")

sys.modules.update(torch=None, transformers=None, openai=None)
socket.socket.connect = refuse
"""
AGENT = """
import pytest

@pytest.mark.parametrize("seed", [1, 2])
def test_reads(dream, seed):
    assert dream("swe").episode(seed).step("python run.py").text.startswith("answer")
"""
STRAYS = """
import pytest

def stray(dream):
    try:
        dream("swe").episode().step("python other.py")
    except BaseException:
        pass

def test_catches(dream):
    stray(dream)

@pytest.mark.xfail
def test_is_excused(dream):
    stray(dream)
    assert False

def test_skips(dream):
    stray(dream)
    pytest.skip()
"""


def run_pytest(*arguments, bare=True, plugins=("dreamenv",), **variables):
    Path("conftest.py").write_text(BARE if bare else "")
    env = {name: value for name, value in os.environ.items() if name != "CI" and not name.startswith("PYTEST_")}
    chosen = ["--disable-plugin-autoload", *(f"-p{name}" for name in plugins)]
    command = [sys.executable, "-m", "pytest", *chosen, "-W", "error::pytest.PytestWarning", *arguments]
    done = subprocess.run(command, env=env | variables, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def tapes():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("dreams").rglob("*.*")}


def test_what_is_recorded_once_replays_with_no_model_and_anything_else_fails(endpoint):
    Path("test_agent.py").write_text(AGENT)
    model = {"DREAMENV_MODEL": "m", "DREAMENV_BASE_URL": endpoint.url, "DREAMENV_API_KEY": "the-key"}
    code, said = run_pytest("--dream-record", bare=False, **model)
    assert code == 0, said
    recorded = tapes()
    assert len(recorded) == len(endpoint.requests) == 2
    assert not any(b"the-key" in text or b"127.0.0.1" in text for text, _ in recorded.values())

    Path("test_strays.py").write_text(STRAYS)
    code, said = run_pytest("-n2", plugins=("dreamenv", "xdist"), CI="true", **model)
    assert code == 1 and "3 failed, 2 passed" in said, said
    assert "python other.py" in said and "pytest --dream-record test_strays.py::test_catches" in said
    assert tapes() == recorded and len(endpoint.requests) == 2


def test_the_example_replays_from_its_committed_answers():
    shutil.copytree(ROOT / "examples/testing", ".", dirs_exist_ok=True)
    code, said = run_pytest()
    assert code == 0 and tapes(), said


def test_recording_is_refused_in_ci():
    code, said = run_pytest("--dream-record", CI="true")
    assert code == 4 and "refused while CI is set" in said


def test_the_plugin_imports_nothing_that_pytest_has_not():
    script = "import pytest, sys; had = {*sys.modules}; import dreamenv.serve.pytest_plugin; print(*{*sys.modules}-had)"
    added = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    others = {name for name in added if name.partition(".")[0] not in sys.stdlib_module_names}
    assert others == {"dreamenv", "dreamenv.serve", "dreamenv.serve.pytest_plugin"}


def play(actions, model=None, passed=True, world=WORLD, **episode):
    replay = Replay(Path("tape.jsonl"), Path(), model is not None, "the command")
    try:
        with replay(dreamenv.World(**world), model).episode(1, **episode) as running:
            return [running.step(action) for action in actions]
    finally:
        replay.close(passed)


def recorded_texts():
    return [json.loads(line)["text"] for line in Path("tape.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("episode", [{"faults": [{"kind": "lost_reply", "nth": 1}]}, {"instructions": "Be slow."}])
def test_a_replay_is_the_same_as_its_recording(episode):
    assert play([GET, CLOSE, GET], counting_model(), **episode) == play([GET, CLOSE, GET], **episode)


def test_new_prompts_keep_the_answers_and_a_new_world_does_not():
    Path("prompt.jinja").write_text("Other words.")
    assert play([GET], counting_model()) == play([GET], world=WORLD | {"prompt": "prompt.jinja"})
    with pytest.raises(dreamenv.SimulatorError, match="the world has changed"):
        play([GET], world=WORLD | {"state": "Empty."})


def test_recording_again_asks_only_for_what_is_new_and_a_pass_drops_what_is_unused():
    play([GET], dreamenv.ScriptedModel(["read"]))
    play([CLOSE], dreamenv.ScriptedModel(["closed"]), passed=False)
    assert recorded_texts() == ["read", "closed"]
    play([CLOSE, GET], dreamenv.ScriptedModel(["read after"]))
    assert recorded_texts() == ["closed", "read after"]


def test_secrets_are_masked_in_the_file_and_the_replay_still_follows():
    key = "ghp_" + "aB3d" * 9
    actions = [call("tickets.close", id="T-2", token=key), GET]
    seen = play(actions, dreamenv.ScriptedModel([f"closed with {key}", "none open"]))
    assert key not in Path("tape.jsonl").read_text() and "SECRET_" in seen[0].text
    assert play(actions) == seen
    with pytest.raises(dreamenv.SimulatorError, match="SECRET_"):
        play([call("get", token=key)])


def test_a_model_failure_while_recording_is_noted():
    replay = Replay(Path("tape.jsonl"), Path(), True, "")
    world = replay(dreamenv.World(**WORLD), dreamenv.ScriptedModel())
    run = asyncio.run(dreamenv.attempt(lambda instruction, tools, step: step(GET), world, "close"))
    replay.close(passed=False)
    assert "failure" in run.meta and "no reply" in replay.problems[0] and not Path("tape.jsonl").exists()


def test_a_file_as_git_may_leave_it():
    seen, tape = play([GET, CLOSE], counting_model()), Path("tape.jsonl")
    clean = tape.read_bytes()
    tape.write_bytes(b"\xef\xbb\xbf" + (clean + b"\n" + clean).replace(b"\n", b"\r\n"))
    assert play([GET, CLOSE]) == seen
    tape.write_bytes(clean + b"<<<<<<< HEAD\n")
    with pytest.raises(dreamenv.InputError, match=r"tape.jsonl:3: .*record again"):
        play([GET])


@given(st.text(), st.text())
def test_each_test_has_a_safe_file_of_its_own(one, other):
    paths = [tape_of(Path("test_a.py"), f"test_x[{name}]") for name in (one, other, one.swapcase())]
    assert all(path.parent == Path("dreams/test_a") and len(path.name) < 100 for path in paths)
    assert len({path.name.lower() for path in paths}) == len({one, other, one.swapcase()})
