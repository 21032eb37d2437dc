import asyncio
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import call, read, simulate

import dreamenv
from dreamenv import InputError, Observation, Reply, ScriptedModel, SimulatorError
from dreamenv.agents.llm import LanguageAgent
from dreamenv.agents.loop import Script
from dreamenv.agents.recording import Take, appending, record
from dreamenv.core.trajectory import read_trajectories
from dreamenv.domains import find_domain

MCP = find_domain("mcp")
OUTPUT = Path("traces.jsonl")
TOKEN = "ghp_" + "a1B2" * 9


class Counter:
    def __init__(self, text="", forgets=True):
        self.text, self.forgets, self.count = text, forgets, 0

    async def reset(self):
        self.count *= not self.forgets
        return ""

    async def step(self, action):
        MCP.action(action)
        self.count += 1
        return Observation(text=f"{self.text}{self.count}")

    async def close(self):
        pass


def record_seeds(seeds, text="", fatal=None):
    async def prepare(seed):
        if seed == fatal:
            signal.raise_signal(signal.SIGKILL)
        return Take(Counter(text), Script([call("add")] * 2), f"source {seed}")

    asyncio.run(record(prepare, seeds, MCP, OUTPUT, setup="test"))
    return [run.meta["seed"] for run in read_trajectories(OUTPUT)]


def test_a_killed_recording_keeps_what_was_finished_and_resumes():
    code = f"import runpy; runpy.run_path({__file__!r})['record_seeds'](range(6), fatal=3)"
    killed = subprocess.run([sys.executable, "-c", code], env={"PYTHONPATH": str(Path(__file__).parent.parent)})
    assert (killed.returncode, len(list(read_trajectories(OUTPUT)))) == (-signal.SIGKILL, 3)
    assert record_seeds(range(6)) == list(range(6))


@pytest.mark.parametrize("lost", [1, 2, 150, -5])
def test_a_torn_last_line_is_recorded_again(lost):
    record_seeds(range(2))
    first, second = OUTPUT.read_bytes().splitlines(keepends=True)
    OUTPUT.write_bytes(first + second[:-lost])
    assert record_seeds(range(3)) == [0, 1, 2]


def test_another_kind_of_file_is_left_alone():
    OUTPUT.write_text("my notes")
    with pytest.raises(InputError, match="not a recording"):
        record_seeds([0])
    assert OUTPUT.read_text() == "my notes"


def test_secrets_are_masked_before_they_are_written():
    record_seeds([0], text=f"{TOKEN} ")
    assert TOKEN not in OUTPUT.read_text() and "SECRET_" in OUTPUT.read_text()


@pytest.mark.parametrize(("limit", "steps", "ending"), [(5, 3, "done"), (2, 2, "cut off")])
def test_an_ending_is_kept_apart_from_a_cut_off(limit, steps, ending):
    run = asyncio.run(dreamenv.run_agent(Script([call("f")] * 3), simulate().async_episode(), "mcp", limit))
    assert (len(run.turns), run.meta["ending"]) == (steps, ending)


def test_a_language_agent_sees_results_and_is_told_of_its_mistakes():
    replies = ["I wonder.", '<think>```\nno\n```</think>\n```json\n{"name": "add"}\n```', "All counted. DONE"]
    model = ScriptedModel(map(Reply, replies))
    run = asyncio.run(dreamenv.run_agent(LanguageAgent(model, MCP, "Count once."), Counter("count "), MCP))
    assert [turn.action.name for turn in run.turns] == ["add"]
    assert "Count once." in model.calls[0][0]["content"]
    assert ("code fence" in model.calls[1][-1]["content"], model.calls[2][-1]["content"]) == (True, "count 1")
    with pytest.raises(SimulatorError, match="no action"):
        asyncio.run(LanguageAgent(ScriptedModel(lambda messages: Reply("Hm.")), MCP, "Count.").act("", []))


def test_an_action_that_the_environment_cannot_read_does_not_end_the_episode():
    class Picky(Counter):
        async def step(self, action):
            if action.name != "add":
                raise InputError("only add is known.")
            return await super().step(action)

    model = ScriptedModel(map(Reply, ['```\n{"name": "ad"}\n```', '```\n{"name": "add"}\n```', "DONE"]))
    run = asyncio.run(dreamenv.run_agent(LanguageAgent(model, MCP, "Count."), Picky(), MCP))
    assert (len(run.turns), model.calls[1][-1]["content"]) == (1, "That cannot be used: only add is known.")
    with pytest.raises(InputError, match="only add"):
        asyncio.run(dreamenv.run_agent(Script([call("ad")]), Picky(), MCP))


def test_an_interrupted_episode_is_kept_only_if_it_cannot_be_redone():
    async def prepare(seed):
        return Take(Counter(), Script([call("add"), "malformed"]), "source")

    for keep, steps in ((False, []), (True, [1])):
        with pytest.raises(InputError, match="action 2"):
            asyncio.run(record(prepare, [0], MCP, OUTPUT, setup="test", keep_unfinished=keep))
        assert [len(run.turns) for run in read_trajectories(OUTPUT)] == steps


def test_the_conformance_check_passes_simulations_and_catches_a_bad_reset():
    actions = [call("put"), call("get")]
    asyncio.run(
        dreamenv.check_environment(simulate(tools=[read("get"), {"name": "put"}]).async_episode(), "mcp", actions)
    )
    asyncio.run(dreamenv.check_environment(Counter(), "mcp", actions))
    with pytest.raises(AssertionError, match="after reset"):
        asyncio.run(dreamenv.check_environment(Counter(forgets=False), "mcp", actions))


def test_nothing_is_added_to_another_kind_of_file_that_ends_in_a_blank_line(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("my notes\n\n")
    with pytest.raises(InputError, match="not a recording"), appending(notes):
        pass
    assert notes.read_text() == "my notes\n\n"
