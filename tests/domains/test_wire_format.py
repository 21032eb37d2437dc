from pathlib import Path

import pytest
from support import ROOT, call, last_prompt, simulate, sources

import dreamenv
from dreamenv import InputError, ScriptedModel, SimulatorError

JSON_CALL = '**Action:**\n```json\n{{\n  "name": "{}",\n  "arguments": {}\n}}\n```'
GUI = {"screen": "S0", "task": "Do it."}
GUI_TURN = "**Task Instruction:**\nDo it.\n\n**Current State:**\nS0\n\n**Action:**\n```{}\n```"


@pytest.mark.parametrize(
    ("fields", "action", "turn"),
    [
        ({"domain": "mcp"}, call("f", a="é"), JSON_CALL.format("f", '{\n    "a": "é"\n  }')),
        ({"domain": "search"}, "tea", JSON_CALL.format("web_search", '{\n    "query": "tea"\n  }')),
        ({"domain": "swe"}, "make", JSON_CALL.format("run_shell_command", r'"{\"command\": \"make\"}"')),
        (
            {"domain": "terminal", "root": "/app"},
            "make",
            "**Current State:**\nroot@host:/app#\n\n**Action:**\n```json\n"
            '[\n  {\n    "keystrokes": "make\\n",\n    "duration": 1.0\n  }\n]\n```',
        ),
        ({"domain": "android", **GUI}, {"action_type": "wait"}, GUI_TURN.format('json\n{\n  "action_type": "wait"\n}')),
        ({"domain": "web", **GUI}, call("browser_click", ref="e1"), GUI_TURN.format('python\nbrowser_click(ref="e1")')),
        ({"domain": "os", **GUI}, "pyautogui.press('a')", GUI_TURN.format("python\npyautogui.press('a')")),
    ],
)
def test_each_domain_speaks_the_wire_format(fields, action, turn):
    world = simulate(ScriptedModel(["S1", "S2"]), **fields)
    episode = world.episode()
    episode.step(action)
    episode.step("coffee" if fields["domain"] == "search" else action)
    system, first, answer, second = world.model.calls[1]
    assert system == world.model.calls[0][0]
    assert first == {"role": "user", "content": f"### Turn 1\n{turn}"}
    assert answer == {"role": "assistant", "content": "**Environment Observation:**\nS1"}
    state = "**Current State:**\nS1\n\n" if "screen" in fields else ""
    assert second["content"].startswith(f"### Turn 2\n{state}**Action:**\n```")
    assert "<predicted_observation></predicted_observation>" in second["content"]


@pytest.mark.parametrize(("typed", "keys"), [("C-c", ["C-c"]), ("", [""]), ([], []), ([{"keystrokes": "l"}], ["l"])])
def test_terminal_keys_and_waits_get_no_newline(typed, keys):
    assert [press["keystrokes"] for press in simulate(domain="terminal").domain.action(typed).root] == keys


@pytest.mark.parametrize(
    ("domain", "action"),
    [
        ("mcp", "ls"),
        ("mcp", {"name": "f", "args": {}}),
        ("mcp", {"name": "f", "arguments": "{"}),
        ("terminal", 3),
        ("os", ""),
    ],
)
def test_a_malformed_action_is_the_callers_error(domain, action):
    with pytest.raises(InputError):
        simulate(domain=domain, screen="S").episode().step(action)


def test_a_screen_keeps_its_representation():
    with pytest.raises(SimulatorError, match="representation"):
        dreamenv.load("web", ScriptedModel(["The basket now has one item."] * 3)).episode().step("go_back()")


def test_an_eighth_domain_is_a_users_file():
    world = dreamenv.load(ROOT / "examples/sql/library.yaml", ScriptedModel(lambda messages: "1"))
    episode = world.episode()
    assert sources(episode, *world.world.suggestions) == ["model", "known", "model", "model"]
    assert "```sql\nSELECT * FROM books;\n```" in last_prompt(world)
    assert sources(episode, "select random()", "select random()") == ["model", "model"]


def test_a_users_prompt_gets_the_sections_that_it_does_not_place():
    Path("mine.jinja").write_text("Be a server holding {{ state }}.")
    world = simulate(prompt="mine.jinja", state="{{ 2 + 2 }} cats", instructions="Be slow.")
    world.episode().step(call("f"))
    system = world.model.calls[0][0]["content"]
    assert system.startswith("Be a server holding {{ 2 + 2 }} cats.")
    assert (system.count("cats"), system.count("Be slow.")) == (1, 1)

    Path("mine.jinja").write_text("{{ stat }}")
    with pytest.raises(InputError, match=r"mine\.jinja: unknown variable 'stat'\. Did you mean 'state'"):
        simulate(prompt="mine.jinja")
