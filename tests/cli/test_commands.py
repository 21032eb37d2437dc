import io
import json
import re
import shlex
import socket
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import helpdesk
import pytest
import typer
from fake_endpoint import plays_a_shell, refuses, says
from support import ROOT, call

from dreamenv.cli import app

GET_2, GET_3 = call("get_ticket", id="T-2"), call("get_ticket", id="T-3")


def actions(*lines):
    Path("a.jsonl").write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
    return "a.jsonl"


def test_run_prints_one_object_a_step(cli, endpoint):
    result = cli("run", "mcp", actions("\ufeff", GET_2, call("nope"), "\r", GET_3, GET_3), "--json", *endpoint.flags)
    assert [(row["turn"], row["source"], row["origin"]) for row in result.rows] == [
        (1, "known", "recorded"),
        (2, "contract", "derived"),
        (3, "model", "generated"),
        (4, "known", "generated"),
    ]
    assert (result.rows[3]["action"], result.rows[3]["observation"], result.err) == (GET_3, "answer 1", "")


def test_each_narrowed_step_is_marked_but_the_same_cut_is_explained_once(cli, endpoint):
    endpoint.respond = lambda body: says("a long answer " * 10)
    steps = actions(*(call("close_ticket", id=f"T-{number}") for number in range(10, 50)))
    result = cli("run", "mcp", steps, "--window", "4096", *endpoint.flags)
    told = result.err.splitlines()
    assert 0 < len(told) == len(set(told)) < result.out.count("narrowed") / 2


def test_a_store_replays_without_the_server_but_not_for_other_settings(cli, endpoint, monkeypatch):
    monkeypatch.setenv("DREAMENV_MODEL", "m")
    monkeypatch.setenv("DREAMENV_BASE_URL", endpoint.url)
    command = ("run", "mcp", actions(GET_3), "--json", "--store", "s.db")
    variants = [(), (), ("--seed", 1), ("--temperature", 1), ("--revision", "q4"), ("--model", "other"), ()]
    assert [cli(*command, *flags).rows[0]["observation"][-1] for flags in variants] == list("1123451")


@pytest.mark.parametrize(
    ("line", "message"), [("ls -la", "a.jsonl:2: not valid JSON"), ('{"nam": "x"}', "a.jsonl:2: .*'name'")]
)
def test_a_malformed_action_stops_the_run_before_any_step(cli, endpoint, line, message):
    result = cli("run", "mcp", actions(GET_3, line), *endpoint.flags)
    assert (result.code, result.out, endpoint.requests) == (2, "", [])
    assert re.fullmatch(f"error: {message}.*\n", result.err)


def test_a_dead_endpoint_gets_one_message_and_finished_steps_are_kept(cli, endpoint):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        result = cli(
            "run", "mcp", actions(GET_2, GET_3), "--json", "--save", "e.jsonl", "--model", "m", "--base-url", dead
        )
    assert (result.code, len(result.rows)) == (1, 1)
    advice = "Start the server, or correct --base-url."
    assert result.err == f"error: a.jsonl:2: Cannot reach {dead}, or it hung up. {advice}\n"
    assert cli("run", "mcp", actions(GET_3), "--json", "--resume", "e.jsonl", *endpoint.flags).rows[0]["turn"] == 2


@pytest.mark.parametrize(("status", "message"), [(401, "DREAMENV_API_KEY"), (404, "It serves: m"), (400, "bad [key]")])
def test_a_refusal_names_the_fix_and_never_the_key(cli, endpoint, monkeypatch, status, message):
    monkeypatch.setenv("DREAMENV_API_KEY", "k3y")
    endpoint.respond = lambda body: refuses(status, "bad k3y")
    result = cli("run", "mcp", actions(GET_3), *endpoint.flags)
    assert (result.code, len(endpoint.requests), endpoint.headers[0]["Authorization"]) == (1, 1, "Bearer k3y")
    assert message in result.err and "k3y" not in result.err


def test_model_output_cannot_drive_the_terminal(cli, endpoint):
    endpoint.respond = lambda body: says("\x1b]0;title\x07[red]x")
    assert "\\x1b]0;title\\x07[red]x" in cli("run", "mcp", actions(GET_3), *endpoint.flags).out


def test_play_undoes_forks_and_survives_mistakes(cli, endpoint, monkeypatch):
    lines = ['get_ticket {"id": "T-2"}', ":fork", 'close_ticket {"id": "T-2"}', ":save b.jsonl", ":switch 1", ":undoo"]
    lines += ["get_ticket {", json.dumps(GET_3), ":undo", "list_tickets", ":help", ":history"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines)))
    result = cli("play", "mcp", *endpoint.flags)
    assert result.out.endswith('1> get_ticket {"id": "T-2"}  [known]\n2> list_tickets {}  [model]\n')
    assert "Did you mean ':undo'" in result.err and "not a JSON object" in result.err
    assert len(json.loads(Path("b.jsonl").read_text())["turns"]) == 2


def test_from_traces_keeps_a_world_that_may_have_been_corrected(cli):
    Path("logs.jsonl").write_text("\n".join(json.dumps(helpdesk.chat_log(run)) for run in helpdesk.RUNS))
    command = ("world", "from-traces", "logs.jsonl", "-o", "out/w.yaml")
    assert "Reads: get_ticket, list_tickets" in cli(*command).out
    assert (cli(*command).code, cli(*command, "--force").code) == (2, 0)
    assert "share the start: 4 of 4" in cli("world", "check", "out/w.yaml").out


def test_check_exposes_a_broken_model(cli, endpoint):
    endpoint.respond = plays_a_shell
    assert "reproduced 100%" in cli("world", "check", "os", "--try-model", *endpoint.flags).out
    endpoint.respond = lambda body: says("!!!!")
    result = cli("world", "check", "mcp", "--try-model", *endpoint.flags)
    assert (result.code, result.out.count("wrote '!!!!'")) == (1, 6)


def test_list_names_seven_worlds(cli):
    assert [line.split()[0] for line in cli("world", "list").out.splitlines()] == sorted(
        ["mcp", "search", "terminal", "swe", "android", "web", "os"]
    )


@pytest.mark.parametrize("arguments", [["--help"], ["run", "mcp", "a.jsonl"]])
def test_what_needs_no_model_imports_none(arguments):
    actions(GET_2)
    command = [sys.executable, "-X", "importtime", "-m", "dreamenv", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imported and not re.search(r"\| +(torch|openai|transformers)$", imported, re.MULTILINE)


@pytest.mark.parametrize(
    ("module", "extra", "arguments"),
    [
        ("mcp_types", "mcp", ["mcp", "mcp"]),
        ("mcp_types", "mcp", ["world", "from-mcp", "-o", "w.yaml", "--", "server"]),
        ("tensorboard", "train", ["train", "sft", "--world", "mcp", "-o", "out"]),
    ],
)
def test_the_advice_for_a_missing_extra_needs_no_checkout(cli, monkeypatch, module, extra, arguments):
    monkeypatch.setitem(sys.modules, module, None)
    advice = cli(*arguments).err.partition("Run: ")[2]
    assert shlex.split(advice) == [sys.executable, "-m", "pip", "install", f"dreamenv[{extra}]"]


@pytest.mark.real_model
def test_demo_shows_each_source(cli):
    result = cli("demo")
    assert result.code == 0
    assert all(
        mark in result.out for mark in ("[known, recorded]", "[contract,", "[model, generated", "[known, generated]")
    )


@pytest.mark.real_model
def test_the_readmes_python_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1], {})
    assert "known" in capsys.readouterr().out


def test_options_are_spelt_alike_in_every_command():
    def options(command):
        yield from (option for option in command.params if option.param_type_name == "option")
        for inner in getattr(command, "commands", {}).values():
            yield from options(inner)

    is_switch = defaultdict(set)
    for option in options(typer.main.get_command(app)):
        assert [name for name in option.opts if len(name) == 2] == ["-o"] * ("--output" in option.opts)
        for name in option.opts:
            is_switch[name].add(option.is_flag)
    assert len(is_switch) > 100 and [name for name, ways in is_switch.items() if len(ways) > 1] == []
