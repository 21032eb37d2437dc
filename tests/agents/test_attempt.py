import asyncio
import json
import sys
import threading
from pathlib import Path

import pytest
from fake_endpoint import refuses
from support import call, read, simulate

import dreamenv
from dreamenv import EndpointModel, InputError, Reply, ScriptedModel, SimulatorError
from dreamenv.agents.attempt import attempt
from dreamenv.agents.chat import ChatAgent
from dreamenv.agents.loop import Script
from dreamenv.agents.players import Function
from dreamenv.agents.user_code import load_agent
from dreamenv.core.errors import BadReply
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import write_trajectories

TASK = Task(name="say", instruction="Say yes.", max_steps=2, checks=[{"answer": {"equals": "yes"}}])


def play(agent, model=None, world=None, **options):
    world = world or simulate(model, tools=[read("get"), {"name": "notes.put"}])

    async def run():
        try:
            return await attempt(agent, world, TASK, **options)
        finally:
            if isinstance(agent, ChatAgent):
                await agent.aclose()

    return asyncio.run(run())


def blocking(steps):
    def agent(instruction, tools, step):
        for _ in range(steps):
            try:
                step("get")
            except Exception:
                return "It saw an error that was not meant for it."
        return "yes"

    return agent


def awaiting(steps):
    async def agent(instruction, tools, step):
        await asyncio.gather(*(step(call("get")) for _ in range(steps)))
        return "yes"

    return agent


def scripted(steps):
    return Script([call("get")] * steps, "yes")


@pytest.mark.parametrize("form", [blocking, awaiting, scripted])
@pytest.mark.parametrize(("steps", "ending"), [(0, "done"), (2, "done"), (3, "cut off")])
def test_the_limit_is_enforced_and_finishing_at_it_is_done(form, steps, ending):
    run = play(form(steps))
    assert (len(run.turns), run.meta["ending"], run.meta["success"]) == (min(steps, 2), ending, ending == "done")
    assert "crash" not in run.meta


def test_the_plain_loop_keeps_an_answer_given_at_the_limit():
    run = asyncio.run(dreamenv.run_agent(scripted(2), simulate().async_episode(), "mcp", 2))
    assert run.meta == {"ending": "done", "answer": "yes"}


@pytest.mark.parametrize("form", [blocking, awaiting, scripted])
def test_a_simulator_failure_gives_no_reward_and_is_not_shown_to_the_agent(form):
    meta = play(form(1), ScriptedModel([SimulatorError("The server is down.")])).meta
    assert meta["failure"] == "The environment failed: The server is down."
    assert not {"reward", "success", "crash", "answer"} & meta.keys()


@pytest.mark.parametrize(
    ("agent", "crash"),
    [
        (lambda instruction, tools, step: json.loads(step("get").text), "JSONDecodeError"),
        (lambda instruction, tools, step: sys.exit(3), "SystemExit: 3"),
        (lambda instruction, tools, step: next(iter(())), "StopIteration"),
        (lambda instruction, tools, step: step("get", [1]), "InputError: the call's arguments"),
        (lambda instruction, tools, step: int("ghp_" + "a1B2" * 9), "[secret]"),
    ],
)
def test_an_agent_that_crashes_has_failed(agent, crash):
    meta = play(agent).meta
    assert (meta["reward"], meta["success"]) == (0, False)
    assert crash in meta["crash"] and "(test_attempt.py:" in meta["crash"]


def test_an_agent_that_hangs_or_never_makes_sense_is_stopped():
    release = threading.Event()
    meta = play(Function(lambda instruction, tools, step: release.wait(), timeout=0.01)).meta
    release.set()
    assert meta["crash"].startswith("TimeoutError: no step or answer")

    async def babbling(instruction, tools, step):
        while True:
            with pytest.raises(InputError):
                await step({"tool": "get"})

    assert play(babbling).meta["ending"] == "cut off"


def test_an_agent_is_told_its_task_and_tools_but_not_of_faults():
    told = []

    def agent(instruction, tools, step, seed):
        told.extend([instruction, tools[0], seed, step("notes.put", {})])
        return [{"a": 1}]

    run = play(agent, seed=4, faults=[{"kind": "lost_reply", "nth": 1}, {"kind": "paginate", "tool": "get"}])
    instruction, tool, seed, seen = told
    assert (instruction, tool["name"], list(tool["inputSchema"]["properties"]), seed) == (
        "Say yes.",
        "get",
        ["cursor"],
        4,
    )
    assert seen.model_dump(exclude_defaults=True).keys() == {"text", "is_error"}
    assert (run.turns[0].observation.fault.kind, run.meta["answer"]) == ("lost_reply", '[{"a": 1}]')


def test_a_tasks_faults_are_added_to_the_worlds():
    world = simulate(faults=[{"kind": "error", "nth": 1}])
    task = Task(**{**TASK.model_dump(), "faults": [{"kind": "timeout", "nth": 2}]})
    run = asyncio.run(attempt(scripted(2), world, task))
    assert [turn.observation.fault.kind for turn in run.turns] == ["error", "timeout"]


def test_compare_reads_attempts(cli):
    for name, steps in (("a", 1), ("b", 3)):
        write_trajectories(Path(name), [play(scripted(steps), seed=seed) for seed in range(6)])
    [found] = cli("compare", "a", "b", "--json").rows
    assert (found["paired"], found["only_a"], found["b"]["give_ups"]) == (6, 6, 6)


def completion(content=None, *calls, finish="stop"):
    made = [{"id": "c", "type": "function", "function": {"name": name, "arguments": text}} for name, text in calls]
    return 200, {"choices": [{"message": {"content": content, "tool_calls": made}, "finish_reason": finish}]}


def test_an_endpoint_calls_tools_and_its_last_message_is_the_answer(endpoint):
    def respond(body):
        if "top_k" in body:
            return refuses(400, "Unrecognized request argument: top_k")
        if len(body["messages"]) == 2:
            return completion(None, (body["tools"][1]["function"]["name"], '{"a": 1}'), ("get", "{broken"))
        return completion("<think>Hm.</think>\nYes.")

    endpoint.respond = respond
    run = play(ChatAgent(EndpointModel("m", endpoint.url)))
    assert (run.meta["success"], [turn.action.root for turn in run.turns]) == (True, [call("notes.put", a=1)])
    _, task, asked, result, complaint = endpoint.requests[-1]["messages"]
    assert (task["content"], result["content"], result["tool_call_id"]) == ("Say yes.", "guess 1", "c")
    assert "not a JSON object" in complaint["content"] and "." not in asked["tool_calls"][0]["function"]["name"]


def test_an_outage_of_the_agents_endpoint_is_not_its_failure_but_endless_thinking_is(endpoint):
    endpoint.respond = lambda body: refuses(401, "bad key sk-123")
    meta = play(ChatAgent(EndpointModel("m", endpoint.url, "sk-123"))).meta
    assert "refused the API key" in meta["failure"] and "reward" not in meta and "sk-123" not in json.dumps(meta)
    endpoint.respond = lambda body: completion("yes", finish="length")
    assert play(ChatAgent(EndpointModel("m", endpoint.url))).meta["reward"] == 0


@pytest.mark.parametrize(
    ("last", "answer"), [("yes\nDONE", "yes"), ("So.\nAnswer:\n```\nyes\n```\n**DONE**", "```\nyes\n```")]
)
def test_any_other_model_writes_its_actions_and_then_its_answer(last, answer):
    model = ScriptedModel(map(Reply, ['```json\n{"name": "get"}\n```', last]))
    run = play(ChatAgent(model))
    assert (len(run.turns), run.meta["answer"]) == (1, answer)
    assert all(word in model.calls[0][0]["content"] for word in ("Say yes.", "notes.put"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mine.py", "FILE.py:FUNCTION"),
        ("mien.py:run", "Did you mean 'mine.py'"),
        ("mine.py:rn", "Did you mean 'run'"),
        ("mine.py:short", "instruction, tools, step"),
        ("mine.py:Mine", "is a class"),
        ("broken.py:run", r"ZeroDivisionError: division by zero \(broken.py:2\)"),
        ("no_such_module:run", "ModuleNotFoundError"),
    ],
)
def test_a_badly_named_agent_is_refused(name, cause, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("mine.py").write_text("def run(instruction, tools, step): ...\ndef short(task): ...\nclass Mine: ...")
    Path("broken.py").write_text("\n1 / 0")
    with pytest.raises(InputError, match=cause):
        load_agent(name)


@pytest.mark.parametrize(("error", "is_outage"), [(SimulatorError("It is down."), True), (BadReply("no good"), False)])
def test_an_outage_while_the_state_is_checked_is_an_outage(error, is_outage):
    def fail(messages):
        raise error

    task = {"name": "t", "instruction": "Go.", "checks": [{"state": {"read": call("get"), "contains": "x"}}]}
    run = asyncio.run(
        attempt(lambda instruction, tools, step: "Done.", simulate(ScriptedModel(fail), tasks=[task]), "t")
    )
    assert "could not be made" in run.meta["failure"] and run.meta["outage"] == is_outage
