import importlib.util
import json
from pathlib import Path

import pytest
import yaml
from fake_endpoint import refuses, says

import dreamenv

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("minisweagent"), reason="needs mini-swe-agent")

SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


@pytest.fixture
def make_agent(endpoint, monkeypatch, tmp_path):
    """The stock agent with its stock config, but for the environment's class."""
    monkeypatch.setenv("MSWEA_GLOBAL_CONFIG_DIR", str(tmp_path))  # importing it makes this folder
    from minisweagent import package_dir
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.environments import get_environment
    from minisweagent.models.test_models import DeterministicModel, make_output

    def make(commands, **settings):
        stock = yaml.safe_load((package_dir / "config/mini.yaml").read_text())
        ours = {"world": "swe", "task": "find-median", "model": "m", "base_url": endpoint.url, **settings}
        name = "dreamenv.serve.adapters.mini_swe_agent.WorldEnvironment"
        environment = get_environment({**stock["environment"], **ours, "environment_class": name})
        model = DeterministicModel(outputs=[make_output("", [{"command": c}], cost=0) for c in commands])
        return DefaultAgent(model, environment, **stock["agent"], output_path=tmp_path / "run.json")

    return make


def test_the_agent_works_submits_and_is_scored(make_agent, endpoint):
    replies = iter(["no such file\nExit code 2", "", "Exit code 1", "5"])
    endpoint.respond = lambda body: says(next(replies))
    agent = make_agent(["ls nowhere", "touch real", f"{SUBMIT} && false", f"{SUBMIT} && cat line.txt"])
    ended = agent.run(agent.env.instruction)
    assert (ended["exit_status"], ended["submission"], ended["reward"]) == ("Submitted", "5\n", 1.0)
    assert "On which line" in agent.messages[1]["content"]
    assert agent.messages[3]["content"] == "<returncode>2</returncode>\n<output>\nno such file\n</output>"
    assert agent.messages[5]["content"] == "<returncode>0</returncode>\n<output>\n</output>"
    assert not Path("real").exists()
    saved = Path("run.json").read_text()
    assert json.loads(saved)["info"]["config"]["environment"]["task"] == "find-median" and endpoint.url not in saved


def test_it_may_submit_after_its_last_step_without_the_model(make_agent, endpoint):
    ended = make_agent([*["ls"] * 10, SUBMIT]).run("Go.")
    assert (ended["exit_status"], ended["reward"], len(endpoint.requests)) == ("Submitted", 0.0, 1)


def test_a_step_beyond_the_limit_is_not_a_submission(make_agent):
    ended = make_agent(["ls"] * 11).run("Go.")
    assert (ended["exit_status"], ended["success"]) == ("LimitsExceeded", False)


def test_a_simulator_failure_ends_the_run_with_no_reward(make_agent, endpoint):
    endpoint.respond = lambda body: refuses(400, "it is down")
    agent = make_agent(["ls", SUBMIT])
    with pytest.raises(dreamenv.SimulatorError, match="it is down"):
        agent.run("Go.")
    assert [message["role"] for message in agent.messages] == ["system", "user", "assistant", "exit"]
    assert "reward" not in agent.messages[-1]["extra"]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [({"world": "mcp", "task": None}, "needs a swe world"), ({"sed": 1}, "Did you mean 'seed'")],
)
def test_bad_settings_are_named(make_agent, settings, problem):
    with pytest.raises(dreamenv.InputError, match=problem):
        make_agent([], **settings)
