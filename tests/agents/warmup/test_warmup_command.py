import asyncio
import json
import re

import pytest
from fake_endpoint import chunk, refuses
from sandboxes import needs_sandbox

import dreamenv
from dreamenv.agents.warmup import Terms, async_warmup
from dreamenv.agents.warmup.board import board
from dreamenv.agents.warmup.contestant import Contestant
from dreamenv.agents.warmup.shell import shell
from dreamenv.cli.warmup import WarmupOptions

SOLUTIONS = {problem.task.instruction: problem.task.solution for problem in board(9).problems}


def respond(body):
    """The model `good` follows each solution, and any other calls a tool that is not there, for ever."""
    solution = SOLUTIONS[body["messages"][1]["content"]]
    left = solution.actions[len(body["messages"]) // 2 - 1 :] if body["model"] == "good" else [{"name": "shrug"}]
    message = {"tool_calls": [{"function": left[0]}]} if left else {"content": solution.answer or "Done."}
    return 200, {"choices": [{"message": message}]}


@pytest.fixture
def warmup(cli, endpoint):
    endpoint.respond = respond
    usual = "--base-url", endpoint.url, "--board", 9, "--shell", 0, "--seeds", 1
    return lambda *flags, models=("bad", "good"): cli("warmup", *models, *usual, *flags)


def test_it_reports_what_compare_does_with_give_ups_and_steps(warmup, cli):
    table = warmup("--seeds", 2, "--json").rows[0]["suites"]["board"]
    rows, compared = table["rows"], cli("compare", "warmup/board.a.jsonl", "warmup/board.b.jsonl", "--json").rows[0]
    assert (table["tasks"], table["paired"], table["verdict"]) == (9, 18, compared["verdict"])
    assert rows["success"]["p"] == compared["p"] == 2 / 2**9
    assert rows["success"]["b"]["low"] == pytest.approx(compared["b"]["score"]["low"])
    assert [rows[name][side]["mean"] for name in ("success", "hard", "give-ups") for side in "ab"] == [0, 1, 0, 1, 1, 0]
    steps = sum(len(solution.actions) for solution in SOLUTIONS.values()) / 9
    assert (rows["steps"]["a"]["mean"], rows["steps"]["b"]["mean"]) == pytest.approx((steps + 2, steps))
    assert re.search(r"success, % +0\.0 \(0\.0 to .*100\.0 \(.*\+100\.0 \(.* 0\.004\n", warmup().out)


@pytest.mark.parametrize(("thinking", "sent"), [("on", True), ("off", False), ("default", None)])
def test_both_are_asked_alike(warmup, endpoint, thinking, sent):
    result = warmup("--board", 1, "--thinking", thinking, "--max-tokens", 99)
    a, b = (next(body for body in endpoint.requests if body["model"] == name) for name in ("bad", "good"))
    assert a == b | {"model": "bad"}
    assert (a["max_tokens"], a.get("chat_template_kwargs", {}).get("enable_thinking")) == (99, sent)
    assert ("none of A's replies reasoned" in result.err) == (thinking == "on")


def test_a_server_that_ignores_the_switch_is_noticed(warmup, endpoint):
    endpoint.respond = lambda body: [chunk({"content": "DONE", "reasoning_content": "Hm."}, "stop")]
    err = warmup("--board", 1, "--actions", "text").err
    assert "Thinking is off, but 1 of B's replies reasoned" in err and "try --actions guided" in err
    assert endpoint.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}


def test_a_checkpoints_own_sampling_is_never_used():
    model = WarmupOptions().open("pocket", None)
    assert model.settings.model_fields_set == set(dreamenv.Settings.model_fields)


def test_a_killed_run_makes_only_what_it_lacks(warmup, endpoint, tmp_path):
    whole, path = warmup().out, tmp_path / "warmup/board.b.jsonl"
    path.write_bytes(path.read_bytes()[:-40])
    endpoint.requests.clear()
    assert warmup().out == whole
    assert len({body["messages"][1]["content"] for body in endpoint.requests}) == 1
    assert "board: 4 tasks" in warmup("--board", 4).out
    for flags, message in [
        (["--thinking", "on"], 'made with thinking "off", not "on"'),
        (["--max-steps", 9], "its step limit or its world changed"),
    ]:
        assert (result := warmup(*flags)).code == 2 and message in result.err
    assert warmup(models=("good", "bad")).code == 2


def test_an_outage_is_not_held_against_a_checkpoint(warmup, endpoint):
    endpoint.respond = lambda body: refuses(401, "no") if body["model"] == "good" else respond(body)
    stopped = warmup("--jobs", 2)
    assert stopped.code == 1 and "B: " in stopped.err and "DREAMENV_AGENT_API_KEY" in stopped.err
    assert warmup("--board", 2).code == 3
    endpoint.respond = respond
    assert warmup("--json").rows[0]["suites"]["board"]["rows"]["success"]["b"]["mean"] == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--actions", "calls"], "both checkpoints on endpoints"),
        (["--actions", "guided", "--thinking", "on"], "needs --thinking off"),
        (["--board", 0], "nothing to attempt"),
        (["--swe-bench", "x.jsonl"], "go together"),
        (["--temperature", -1], "temperature"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(cli, tmp_path, flags, message):
    result = cli("warmup", "a", "b", "--board", 1, "--shell", 0, *flags)
    assert result.code == 2 and message in result.err and not (tmp_path / "warmup").exists()


@needs_sandbox
def test_a_users_world_runs_for_real(cli, endpoint, tmp_path):
    check = {"state": {"read": "cat /workspace/a.txt", "equals": "2"}}
    task = {"name": "double", "instruction": "Double it.", "checks": [check]}
    (tmp_path / "w.yaml").write_text(json.dumps({"domain": "terminal", "files": {"a.txt": "1\n"}, "tasks": [task]}))
    said = {"a": "echo 2", "b": "echo $(($(cat a.txt) * 2)) > a.txt"}
    endpoint.respond = lambda body: [
        chunk({"content": f"```\n{said[body['model']]}\n```" if len(body["messages"]) == 2 else "DONE"}, "stop")
    ]
    suites = cli("warmup", "a", "b", "--base-url", endpoint.url, "--world", "w.yaml", "--seeds", 1, "--json").rows[0]
    assert list(suites["suites"]) == ["worlds"]
    assert [suites["suites"]["worlds"]["rows"]["success"][side]["mean"] for side in "ab"] == [0, 1]


@needs_sandbox
def test_a_guided_reply_that_strays_is_begun_again(tmp_path):
    (command,) = shell(1).problems[0].task.solution.actions

    def stray(messages):
        begun = messages[-1]["content"] if messages[-1]["role"] == "assistant" else ""
        return dreamenv.Reply({"": "Well.", "```bash\n": f"{begun}{command}\n```", "Answer:": f"{begun} Done."}[begun])

    models = dreamenv.ScriptedModel(stray), dreamenv.ScriptedModel(lambda messages: dreamenv.Reply("Well."))
    table = asyncio.run(async_warmup(*models, [shell(1)], tmp_path, Terms(actions="guided"), [0])).suites["shell"]
    assert (table.rows["success"].a.mean, table.rows["give-ups"].b.mean) == (1, 1)
    assert table.replies["A"] == {"all": 4, "reasoned": 0, "begun": 2, "cut": 0}


def test_an_embedded_models_template_is_switched_or_refused(tmp_path):
    import tiny

    def ready(kind, thinking):
        model = dreamenv.EmbeddedModel(str(tmp_path / kind))
        asyncio.run(Contestant(model, Terms(thinking=thinking)).get_ready())
        encoder = model.chat.encoder
        return encoder.tokenizer.decode(encoder.prompt([{"role": "user", "content": "Go."}]))

    for kind in ("hybrid", "attention"):
        tiny.save_model(tmp_path / kind, kind)
    assert ready("hybrid", "on").endswith("<think>\n")
    assert ready("hybrid", "off").endswith("</think>\n\n")
    with pytest.raises(dreamenv.InputError, match="no thinking mode"):
        ready("attention", "on")
