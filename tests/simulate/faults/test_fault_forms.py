"""What faults look like, and which are refused."""

import json
import re
from pathlib import Path

import pytest
from support import ROOT, call, read, simulate

import dreamenv
from dreamenv.core.faults import KINDS
from dreamenv.domains import NAMES, find_domain
from dreamenv.simulate.faults import candidates, kinds_for

PROMPT = "root@host:/workspace#"
GET, PUT = call("get", id="A-1"), call("put", ids=["A-1", "A-2"])
TOOLS = [read("get"), {"name": "put"}]


def showing(*texts, faults, **fields):
    return simulate(dreamenv.ScriptedModel(texts), **fields).episode(faults=faults)


@pytest.mark.parametrize("name", [*NAMES, "sql"])
def test_every_kind_that_a_domain_offers_can_fire_and_looks_like_its_own(name):
    world = dreamenv.load(ROOT / "examples/sql/library.yaml" if name == "sql" else name, dreamenv.ScriptedModel())
    domain, first = world.domain, world.episode().screen
    reading, writing = {
        "mcp": (GET, PUT),
        "search": ("tides", call("dict_memory", operation="remove", key_list=["a", "b"])),
        "swe": (call("read_file", file_path="a"), "rm a b"),
        "terminal": ("ls", "rm a b"),
        "sql": ("SELECT 1", "DELETE FROM books"),
        "web": ['browser_navigate(url="https://teashop.example/")'] * 2,
    }.get(name, world.world.suggestions[:2])
    fields = {"tools": [dreamenv.Tool(**tool) for tool in TOOLS] * (name == "mcp"), "files": None, "traces": []}
    plain = world.world.model_copy(update={**fields, "tasks": [], "faults": [], "database": None, "prompt": None})
    for kind in kinds_for(domain):
        texts = (f"{first}\n" + f"{first[-9:]}\n" * n if domain.shows_screen(2) else f"{n}\nb\nc" for n in range(1, 9))
        texts = [f"{first} ls\n{text}\n{first}" if name == "terminal" else text for text in texts]
        episode = dreamenv.load(plain, dreamenv.ScriptedModel(texts), domain=domain).episode(
            faults=[{"kind": kind, "rate": 1}]
        )
        shown = [seen for seen in map(episode.step, (reading, writing, reading)) if seen.fault]
        assert shown and all(seen.source == "fault" and not domain.flaw(seen.text, first) for seen in shown), kind
        assert name != "terminal" or all(s.text.startswith(first) and s.text.endswith(f"\n{first}") for s in shown)
    assert world.episode(faults=candidates(domain, world.tools)).faults


def test_the_kinds_are_all_used_and_documented():
    assert {kind for name in NAMES for kind in kinds_for(find_domain(name))} == set(KINDS)
    assert all(f"| `{kind}` |" in (ROOT / "docs/faults.md").read_text() for kind in KINDS)


@pytest.mark.parametrize(
    ("fault", "action", "truth", "expected"),
    [
        ({"kind": "incomplete"}, GET, '{"total": 3, "rows": [1, 2, 3]}', '{"total": 3, "rows": [1]}'),
        ({"kind": "incomplete", "size": 2}, GET, "a\nb\nc\n", "a\nb\n"),
        ({"kind": "incomplete"}, GET, '{\n "a": 1\n}\n{\n "a": 2\n}', '{\n "a": 1\n}'),
        ({"kind": "truncated", "size": 2}, GET, "abcde", "ab\n[output truncated: 3 more characters]"),
        ({"kind": "partial", "message": "busy"}, call("put", ids=[1, 1]), "Done.", "Done.\nFailed for 1: busy"),
        ({"kind": "error", "message": "Nope {x}"}, GET, "", "Nope {x}"),
        # These have nothing to work on.
        ({"kind": "incomplete"}, GET, '{"id": 1}', None),
        ({"kind": "paginate"}, GET, "[]", None),
        ({"kind": "paginate"}, GET, "Error: no\nsuch\nthing", None),
        ({"kind": "paginate"}, GET, '{"rows": [1, 2], "next_cursor": "its own"}', None),
        ({"kind": "truncated"}, GET, "", None),
        ({"kind": "stale"}, GET, "never read before", None),
        ({"kind": "stale"}, PUT, "a write", None),
        ({"kind": "lost_reply"}, GET, "a read", None),
        ({"kind": "lost_reply"}, PUT, "Error: refused", None),
        ({"kind": "partial"}, call("put", ids=[1]), "one item", None),
    ],
)
def test_tool_results(fault, action, truth, expected):
    seen = showing(truth, faults=[{**fault, "rate": 1}], tools=TOOLS).step(action)
    assert (seen.text, seen.source) == ((expected, "fault") if expected else (truth, "model"))


def test_the_rest_of_a_command_runs_where_it_was_meant_to():
    tools, removal = [{"name": "run_shell_command"}], call("run_shell_command", command="rm a b", directory="old")
    seen = showing("", faults=[{"kind": "partial", "nth": 1}], domain="swe", tools=tools).step(removal)
    assert seen.fault.truth.action.arguments in [{"command": f"rm {name}", "directory": "old"} for name in "ab"]


def test_a_page_does_not_clash_with_the_tools_own_paging():
    tools = [read("get", inputSchema={"properties": {"start_cursor": {}}})]
    whole = {"rows": [1, 2], "has_more": False, "next_cursor": None}
    episode = showing(json.dumps(whole), faults=[{"kind": "paginate", "tool": "get"}], tools=tools)
    first = json.loads(episode.step(call("get")).text)
    last = json.loads(episode.step(call("get", page_cursor=first["next_page_cursor"])).text)
    assert first["has_more"] and last == {**whole, "rows": [2], "next_page_cursor": None}


def test_a_pattern_strikes_whatever_the_order_of_the_arguments():
    episode = showing(faults=[{"kind": "error", "pattern": '"a": 1, "b": 2'}], tools=TOOLS)
    assert episode.step(call("put", b=2, a=1)).fault


def test_a_batch_is_not_cut_below_what_its_schema_allows():
    tool = {"name": "put", "inputSchema": {"properties": {"ids": {"type": "array", "minItems": 2}}}}
    assert showing("ok", faults=[{"kind": "partial", "tool": "put"}], tools=[tool]).step(PUT).text == "ok"


@pytest.mark.parametrize(
    ("recorded", "kind", "expected"),
    [
        ("Error: slow down, rate limit hit", "rate_limit", "Error: slow down, rate limit hit"),
        ("Error: upstream timed out", "lost_reply", "Error: upstream timed out"),
        ("Error: timed out fetching A-1", "timeout", "Error: The request timed out after 30 seconds."),
        ("Error: get timed out", "timeout", "Error: The request timed out after 30 seconds."),
        ("Failed: no A-1", "timeout", "Failed: The request timed out after 30 seconds."),
        ("MCP error -32602: no A-1", "timeout", "MCP error -32603: The request timed out after 30 seconds."),
        (
            '{"ok": false, "error": {"code": 404, "message": "no A-1", "id": "A-1"}}',
            "timeout",
            '{"ok": false, "error": {"code": 504, "message": "The request timed out after 30 seconds."}}',
        ),
    ],
)
def test_errors_are_in_the_worlds_own_words(recorded_world, recorded, kind, expected):
    seen = recorded_world([[(GET, recorded)]], tools=TOOLS).episode(faults=[{"kind": kind, "nth": 1}]).step(PUT)
    assert (seen.text, seen.is_error) == (expected, True)


def test_a_command_fails_in_its_recorded_words_but_not_in_those_of_a_log(recorded_world):
    def typed(command, output):
        return command, f"{PROMPT} {command}\n{output}\n{PROMPT}"

    runs = [[typed("deploy now", "deploy: the gateway timed out"), typed("cat log", "job 4 timed out")]]
    episode = recorded_world(runs, domain="terminal").episode(faults=[{"kind": "timeout", "rate": 1}])
    outputs = {"cd app && deploy v2": "deploy: the gateway timed out", "cat a": "cat: Connection timed out"}
    for command, output in outputs.items():
        assert episode.step(command).text == typed(command, output)[1]
    assert [episode.step("echo $?").text.split("\n")[1] for _ in range(2)] == ["1", "0"]


def test_a_terminal_fails_only_at_a_prompt_and_keeps_the_true_one():
    screens = [f"{PROMPT} cd /tmp\nroot@host:/tmp#", "root@host:/tmp# python\n>>>", ">>> ls\nNameError\n>>>"]
    episode = showing(
        *screens, domain="terminal", faults=[{"kind": "lost_reply", "rate": 1}, {"kind": "error", "pattern": "^ls"}]
    )
    assert episode.step("cd /tmp").text == f"{PROMPT} cd /tmp\ncd: Connection timed out\nroot@host:/tmp#"
    assert [episode.step(command).text for command in ("python", "ls")] == screens[1:]


@pytest.mark.parametrize(
    ("name", "screen", "dismissal"),
    [
        ("web", None, 'browser_click(element="OK", ref="e9002")'),
        ("web", None, 'browser_press_key(key="Escape")'),
        ("web", "RootWebArea 'Shop'\n\t[12] button 'Buy'", "click('9002')"),
        ("os", None, "pyautogui.click(640, 440)"),
        ("os", None, "pyautogui.press('esc')"),
        ("android", None, {"action_type": "click", "index": 1}),
        ("android", None, {"action_type": "navigate_back"}),
        ("android", "<button id=0>Add</button>", "touch <button id=1>OK</button>"),
    ],
)
def test_a_dialog_is_in_the_way_until_it_is_dismissed(name, screen, dismissal):
    bundled = dreamenv.load(name, dreamenv.ScriptedModel()).world
    screen, action = screen or bundled.screen.rstrip(), bundled.suggestions[0]
    episode = showing(f"{screen}\n ", domain=name, screen=screen, faults=[{"kind": "dialog", "nth": 1}])
    dialog = episode.step(action).text
    assert "OK" in dialog and not find_domain(name).flaw(dialog, screen)
    assert episode.step(action).text == episode.screen == dialog
    calm = episode.fork()
    calm.faults = []
    assert episode.step(dismissal).text == calm.screen == screen
    assert episode.step(action).source == "model" and len(episode.trajectory.without_faults().turns) == 1


def test_a_page_that_failed_to_load_comes_with_a_reload():
    home = dreamenv.load("web", dreamenv.ScriptedModel()).episode().screen
    typed, basket = home.replace("This week", "Green"), home.replace(".example/", ".example/basket")
    episode = showing(typed, basket, domain="web", screen=home, faults=[{"kind": "load_failure", "rate": 1}])
    assert episode.step('browser_type(ref="e2", text="green")').text == typed
    failed = episode.step('browser_click(ref="e3")')
    assert failed.fault.applied and "ERR_CONNECTION_RESET" in failed.text and "Sencha" not in failed.text
    assert episode.step('browser_press_key(key="F5")').text == basket


@pytest.mark.parametrize(
    ("domain", "fault", "message"),
    [
        ("swe", "{kind: timout, rate: 1}", "Did you mean 'timeout'"),
        ("swe", "{kind: error, tool: read_fil}", "Did you mean 'read_file'"),
        ("swe", "{kind: error, nth: 1, until: {tool: edti}}", "Did you mean 'edit'"),
        ("swe", "{kind: error, tool: edit, arguments: {filepath: a}}", "Did you mean 'file_path'"),
        ("swe", "{kind: error, rat: 1}", "Did you mean 'rate'"),
        ("swe", "{kind: error, rate: 30}", "less than or equal to 1"),
        ("swe", "{kind: error, nth: 0}", "greater than or equal to 1"),
        ("swe", "{kind: error, nth: 1, rate: 1}", "not both"),
        ("swe", "{kind: error}", "which calls"),
        ("swe", "{tool: edit}", "kind' is missing"),
        ("swe", "{kind: error, pattern: '('}", "not a regular expression"),
        ("swe", "{kind: error, pattern: '((a{999}){999}){999}'}", "too large"),
        ("swe", "{kind: error, tool: read_file, arguments: {file_path: 7}}", "can never match"),
        ("swe", "{kind: error, rate: 1, size: 2}", "'size' means nothing"),
        ("swe", "{kind: dialog, rate: 1}", "does not fit the swe domain"),
        ("swe", "{kind: stale, tool: edit}", "does not fit 'edit'"),
        ("swe", "{kind: lost_reply, tool: glob}", "which is a read"),
        ("swe", "{kind: partial, tool: edit}", "takes no list"),
        ("mcp", "{kind: stale, rate: 1}", "no tool has readOnlyHint"),
        ("terminal", "{kind: paginate, rate: 1}", "does not fit the terminal domain"),
        ("terminal", "{kind: error, tool: ls}", "with 'pattern'"),
    ],
)
def test_a_bad_definition_is_refused_with_its_place(domain, fault, message):
    Path("w.yaml").write_text(f"domain: {domain}\nfaults:\n  - {{kind: Rate-Limit, nth: 1}}\n  - {fault}\n")
    with pytest.raises(dreamenv.InputError, match=rf"^w\.yaml:4: .*{re.escape(message)}"):
        dreamenv.load("w.yaml", dreamenv.ScriptedModel())


def test_a_page_of_a_guess_is_still_a_guess():
    episode = showing("[1, 2]", faults=[{"kind": "paginate", "tool": "get"}], tools=TOOLS)
    first = episode.step(GET)
    assert (first.origin, episode.step(call("get", cursor=json.loads(first.text)["next_cursor"])).origin) == (
        "generated",
    ) * 2
