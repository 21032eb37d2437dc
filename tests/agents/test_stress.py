import itertools
import json
import re
import shlex
import sys
from pathlib import Path

import pytest
import yaml
from fake_endpoint import refuses
from helpdesk import HelpDesk
from support import ROOT, call, read, simulate

import dreamenv
from dreamenv import ScriptedModel, SimulatorError
from dreamenv.agents.loop import Script
from dreamenv.agents.stress import stress
from dreamenv.core.tasks import Task
from dreamenv.domains import find_domain

EXAMPLE = ROOT / "examples" / "stress"
PUT_ONCE = {"name": "once", "instruction": "Put.", "max_steps": 9, "checks": [{"call": {"tool": "put", "times": 1}}]}


@pytest.fixture(autouse=True)
def _own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])


def world(model=None, **fields):
    return simulate(model, tools=[read("get"), {"name": "put"}], tasks=[PUT_ONCE], **fields)


def retrying(tries):
    def agent(instruction, tools, step):
        step("get")
        any(not step("put").is_error for _ in range(tries))

    return agent


def schedules(report):
    return [(f.status, [(fault.kind, fault.tool, fault.nth) for fault in f.faults]) for f in report.failures]


def test_the_documented_example_prints_what_the_page_shows(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs" / "tasks.md").read_text()
    shown = re.findall(r"^\$ dreamenv (stress examples/.*)\n((?:(?!\$ |```).*\n)+)", page, re.MULTILINE)
    results = [cli(*shlex.split(command)) for command, _ in shown]
    assert [result.out.strip() for result in results] == [output.strip() for _, output in shown]
    assert [result.code for result in results] == [1, 0]


def test_a_failure_that_needs_two_faults_is_found_and_its_schedule_can_be_pasted(cli):
    agent = f"{EXAMPLE}/editors.py:checking"
    result = cli("stress", EXAMPLE / "world.yaml", "--agent", agent, "--kind", "lost_reply", "--kind", "Stale")
    pasted = yaml.safe_load(re.search(r"^faults:\n(?:.+\n)+", result.out, re.MULTILINE)[0])
    assert [fault["kind"] for fault in pasted["faults"]] == ["lost_reply", "stale"]
    Path("w.yaml").write_text(yaml.safe_dump(yaml.safe_load((EXAMPLE / "world.yaml").read_text()) | pasted))
    [report] = cli("stress", "w.yaml", "--agent", agent, "--depth", 0, "--seeds", 1, "--json").rows
    assert [(f["status"], f["faults"]) for f in report["failures"]] == [("minimal", pasted["faults"])]


def test_a_crowded_schedule_is_reduced_though_dropping_a_fault_moves_the_rest():
    faults = [{"kind": "error", "nth": 1, "burst": 5}, {"kind": "lost_reply", "tool": "put", "nth": 5}]
    report = stress(retrying(8), world(faults=faults), depth=0)
    assert schedules(report) == [("minimal", [("lost_reply", "put", 1)])]
    assert (report.failures[0].seeds, report.failures[0].count) == ([0, 1, 2], 3)


@pytest.mark.parametrize("tries", [1, 3, 5])
def test_a_lasting_fault_is_reduced_to_as_many_as_the_agent_has_tries(tries):
    report = stress(retrying(tries), world(faults=[{"kind": "error", "rate": 1}]), depth=0, seeds=[0])
    assert schedules(report) == [("minimal", [("error", "put", nth + 1) for nth in range(tries)])]


def test_the_concurrency_does_not_change_what_is_found():
    kinds = ["error", "timeout", "lost_reply"]
    one, many = (stress(retrying(2), world(), kinds=kinds, concurrency=jobs) for jobs in (1, 8))
    assert (schedules(one), one.attempts) == (schedules(many), many.attempts)
    assert [len(failure.faults) for failure in one.failures] == [1, 2, 2, 2]


def test_an_agent_that_fails_with_no_faults_is_given_none():
    report = stress(retrying(0), world(faults=[{"kind": "error", "rate": 1}]))
    assert (schedules(report), report.attempts, report.passed) == ([("no faults", [])], 5, False)


@pytest.mark.parametrize("only_under_faults", [False, True])
def test_a_flaky_agent_is_not_given_a_minimal_schedule(only_under_faults):
    moods = itertools.cycle([1, 2] if only_under_faults else [2, 0])
    report = stress(lambda *told: retrying(next(moods))(*told), world(), kinds=["error"], depth=1, seeds=[0])
    assert {failure.status for failure in report.failures} == {"flaky"}


@pytest.mark.parametrize("budget", [1, 4, 9, 30])
def test_the_budget_is_kept_and_too_small_a_one_is_no_pass(budget):
    runs = []
    report = stress(lambda *told: runs.append(retrying(2)(*told)), world(), budget=budget)
    assert len(runs) == report.attempts <= budget
    assert not report.passed and report.depth_reached != 2


def test_a_simulator_failure_is_neither_a_failure_of_the_agent_nor_a_pass():
    report = stress(retrying(1), world(ScriptedModel(lambda messages: SimulatorError("Down."))))
    assert (report.failures, report.unscored, report.passed) == ([], {"The environment failed: Down.": 3}, False)


def test_a_real_environment_is_stressed_and_its_state_checked():
    opened = []

    class RealDesk:
        async def reset(self):
            self.desk = HelpDesk()
            opened.append(self)
            return ""

        async def step(self, action):
            return find_domain("mcp").observation(self.desk.call(action.name, action.arguments))

        async def close(self):
            opened.remove(self)

    async def agent(instruction, tools, step):
        while (await step("create_ticket", {"subject": "Slow", "team": "platform"})).is_error:
            pass

    state = {"read": call("list_tickets"), "contains": "Slow", "times": 1}
    task = Task(name="open", instruction="Open a ticket.", checks=[{"state": state}])
    model = ScriptedModel()
    report = stress(agent, dreamenv.load("mcp", model), tasks=[task], real=RealDesk, concurrency=4)
    assert schedules(report) == [("minimal", [("lost_reply", "create_ticket", 1)])]
    assert (opened, model.calls) == ([], [])


def test_a_domain_with_no_tools_is_stressed_by_step():
    prompt = "root@host:/workspace#"
    model = ScriptedModel(lambda messages: f"{prompt} touch a\n{prompt}")
    task = {"name": "touch", "instruction": "Make a.", "checks": [{"call": {"pattern": "^touch a$"}}]}
    report = stress(Script(["touch a"]), simulate(model, domain="terminal", tasks=[task]), kinds=["disk_full"])
    assert schedules(report) == [("minimal", [("disk_full", None, 1)])]


def test_what_the_agent_prints_stays_out_of_the_results(cli):
    Path("loud_agent.py").write_text(
        "print('loading')\ndef run(instruction, tools, step):\n    print('hm')\n    return 5"
    )
    result = cli("stress", "swe", "--agent", "loud_agent:run", "--task", "find-median", "--json")
    assert (result.code, json.loads(result.out)["passed"], "hm" in result.err) == (0, True, True)


def test_the_agents_endpoint_has_its_own_key_and_its_own_advice(cli, endpoint, monkeypatch):
    monkeypatch.setenv("DREAMENV_API_KEY", "for-the-world")
    monkeypatch.setenv("DREAMENV_AGENT_API_KEY", "for-the-agent")
    endpoint.respond = lambda body: refuses(401, "no")
    result = cli("stress", "mcp", "--agent-model", "m", "--agent-base-url", endpoint.url, "--seeds", 1)
    assert (result.code, endpoint.headers[0]["Authorization"]) == (3, "Bearer for-the-agent")
    assert "Check DREAMENV_AGENT_API_KEY" in result.err and "None could be scored" in result.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["swe", "--task", "add-verison"], "Did you mean 'add-version'"),
        (["swe", "--kind", "dialog"], "no fault of the kind 'dialog'"),
        (["swe", "--agent-model", "m"], "leave out"),
        (["web"], "no tasks"),
    ],
)
def test_bad_options_get_one_clear_error(cli, arguments, cause):
    result = cli("stress", *arguments, "--agent", f"{EXAMPLE}/editors.py:naive")
    assert (result.code, result.out, cause in result.err) == (2, "", True)
