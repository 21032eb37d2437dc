import json

import pytest
from help_desk import BREAK, CLOSE, GET, HIDDEN, desk
from support import counting_model

import dreamenv
from dreamenv.core.world import bundled_worlds

gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env  # noqa: E402

from dreamenv.serve.adapters.gymnasium import WorldEnv  # noqa: E402

NAME = "dreamenv.serve.adapters.gymnasium:dreamenv/World-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", bundled_worlds())
def test_each_bundled_world_passes_the_checker(name):
    world = dreamenv.load(name, counting_model())
    screen = world.episode().screen
    model = dreamenv.ScriptedModel(lambda _: screen or '{"id": "T-9"}')
    with gymnasium.make(NAME, world=name, model=model) as env:
        check_env(env.unwrapped)


def test_an_answer_ends_the_episode_even_after_the_last_step():
    env = WorldEnv(desk(), "close")
    prompt, info = env.reset(seed=1)
    assert (prompt, info["max_steps"]) == ("Close T-2.", 2)
    assert env.step(GET) == ("guess 1", 0.0, False, False, {"is_error": False})
    env.step(json.dumps(CLOSE))
    _, reward, terminated, truncated, last = env.step(dreamenv.Answer("T-2"))
    assert (reward, terminated, truncated, last["success"]) == (1.0, True, False, True)
    assert HIDDEN not in str([info, last])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(GET)


def test_a_step_beyond_the_limit_truncates():
    env = WorldEnv(desk(), "close")
    env.reset(seed=1)
    _, reward, terminated, truncated, info = [env.step(action) for action in (CLOSE, GET, GET)][-1]
    assert (reward, terminated, truncated, info["success"]) == (0.5, False, True, False)


def test_a_malformed_action_is_the_agents_mistake_and_a_failure_is_not():
    env = WorldEnv(desk(), "close")
    env.reset(seed=1)
    assert env.step("no JSON")[0].startswith("Error: this world takes tool calls")
    for action in (BREAK, '{"answer": "T-2"}'):
        with pytest.raises(dreamenv.SimulatorError, match="it is down"):
            env.step(action)
    env.reset()
    assert env.step(GET)[4] == {"is_error": False}


def test_a_vector_of_environments_shares_a_world_by_seed():
    world = desk()
    envs = gymnasium.vector.SyncVectorEnv([lambda: WorldEnv(world, "close")] * 3)
    envs.reset(seed=[5, 5, 6])
    seen = envs.step((GET, GET, GET))[0]
    assert seen[0] == seen[1] != seen[2]


def test_a_task_is_chosen_by_the_seed_or_by_name():
    env = WorldEnv(desk())
    assert [env.reset(seed=seed)[1]["task"] for seed in range(3)] == ["close", "flaky", "close"]
    assert "cursor" in env.reset(seed=0, options={"task": "flaky"})[1]["tools"][0]["inputSchema"]["properties"]
