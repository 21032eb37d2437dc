import asyncio
from contextlib import suppress

import pytest
from help_desk import BREAK, CLOSE, GET, desk
from hypothesis import given
from hypothesis import strategies as st
from support import counting_model, simulate

import dreamenv
from dreamenv.serve.adapters.source import Source
from dreamenv.serve.adapters.task_episode import OVER, TaskEpisode, chosen_tasks


@given(st.lists(st.sampled_from([GET, CLOSE, "malformed"]), max_size=5), st.sampled_from(["close", "flaky"]))
def test_it_scores_as_an_attempt_does(actions, task):
    async def agent(instruction, tools, step):
        for action in actions:
            with suppress(dreamenv.InputError):
                await step(action if isinstance(action, dict) else [])
        return "T-2"

    async def both():
        world = desk()
        episode = TaskEpisode(world, task, 3)
        for action in actions:
            await episode.step(action)
        return episode, await episode.score("T-2"), await dreamenv.attempt(agent, world, task, 3)

    episode, score, run = asyncio.run(both())
    assert (score.reward, score.success) == (run.meta["reward"], run.meta["success"])
    assert episode.cut_off == (run.meta["ending"] == "cut off")


def test_the_agent_is_not_told_of_a_fault():
    episode = TaskEpisode(desk(), "flaky", 0)
    seen = asyncio.run(episode.step(CLOSE))
    assert seen == dreamenv.Observation(text=seen.text, is_error=True)
    assert episode.episode.turns[0].observation.fault.kind == "lost_reply"


def test_a_failure_is_kept_until_the_score():
    async def play():
        episode = TaskEpisode(desk(), "close", 0)
        assert await episode.call(**BREAK) == await episode.call(**GET) == OVER
        await episode.score("T-2")

    with pytest.raises(dreamenv.SimulatorError, match="it is down"):
        asyncio.run(play())


def test_a_check_that_cannot_be_made_is_not_a_zero():
    task = {"name": "t", "instruction": "Go.", "checks": [{"state": {"read": GET, "contains": "x"}}]}
    episode = TaskEpisode(simulate(dreamenv.ScriptedModel(), tasks=[task]), "t", 0)
    with pytest.raises(dreamenv.SimulatorError, match="could not be made"):
        asyncio.run(episode.score("done"))


@pytest.mark.parametrize(
    ("name", "action"), [("terminal", "cat backup.conf"), ("android", '{"action_type": "click", "index": 2}')]
)
def test_a_world_without_tools_has_one_that_takes_an_action(name, action):
    world = dreamenv.load(name, dreamenv.ScriptedModel(lambda _: world.world.screen or "$"))
    episode = TaskEpisode(world, world.world.tasks[0].name, 0)
    assert [tool.name for tool in episode.tools] == ["act"]
    assert asyncio.run(episode.call("act", {"wrong": 1})).is_error
    asyncio.run(episode.call("act", {"action": action}))
    assert [turn.action for turn in episode.episode.turns] == [world.domain.action(action)]


def test_bad_settings_are_named():
    with pytest.raises(dreamenv.InputError, match="Did you mean 'close'"):
        chosen_tasks(desk(), ["clse"])
    with pytest.raises(dreamenv.InputError, match="no task"):
        chosen_tasks(dreamenv.load("web", counting_model()), None)
    with pytest.raises(dreamenv.InputError, match="both judge_model and judge_base_url"):
        Source(world="mcp", judge_model="m").begin(None, 0)
