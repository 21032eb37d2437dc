import asyncio
from collections import Counter
from random import Random

import yaml
from hypothesis import given
from hypothesis import strategies as st

from dreamenv.agents.explorers.screen_moves import AndroidMoves, desktop_moves, web_moves
from dreamenv.agents.explorers.screens import Move, ScreenExplorer
from dreamenv.core.world import BUNDLED
from dreamenv.record.calls import parse_calls
from dreamenv.record.desktop import HEADER
from dreamenv.record.desktop_actions import xdotool_commands
from dreamenv.record.web_actions import ACTIONS

SCREENS = {name: yaml.safe_load((BUNDLED / f"{name}.yaml").read_text())["screen"] for name in ("web", "os", "android")}


def explore(moves, screen, seed, steps=12):
    async def run():
        explorer = ScreenExplorer(moves, seed)
        return [await explorer.act(screen, []) for _ in range(steps)]

    return asyncio.run(run())


def offered(moves, screen):
    return [action for move in moves(screen, Random(0)) for action in move.actions]


@given(st.integers())
def test_a_seed_fixes_the_actions_and_all_are_supported(seed):
    actions = explore(web_moves, SCREENS["web"], seed)
    assert actions == explore(web_moves, SCREENS["web"], seed)
    assert all(parse_calls(action)[0].bind(ACTIONS, None) for action in actions)
    assert all(map(xdotool_commands, explore(desktop_moves, SCREENS["os"], seed)))


def test_untried_moves_are_preferred():
    moves = [Move(name, 1, [name]) for name in "ab"]
    pairs = Counter(len(set(explore(lambda *_: moves, "", seed, steps=2))) for seed in range(200))
    assert pairs[2] > 2 * pairs[1]


def test_quoted_names_are_read_and_disabled_elements_are_left():
    screen = """```yaml\n- 'button "It''s: \\"on\\"" [ref=e2]'\n- button "Off" [disabled] [ref=e3]\n```"""
    calls = [parse_calls(action)[0] for action in offered(web_moves, screen)]
    assert [call.named for call in calls if "ref" in call.named] == [{"element": 'It\'s: "on"', "ref": "e2"}]


def test_on_a_desktop_it_keeps_to_the_active_window_and_stops_when_none_is_left():
    dialog = (
        'file-chooser\tSave As\t""\t\tactive\t(0, 0)\t(90, 90)\n'
        'file-chooser\tFile Chooser Widget\t""\t\t\t(0, 40)\t(90, 50)\n'
        'push-button\tSave\t""\t\t\t(10, 10)\t(20, 20)'
    )
    assert offered(desktop_moves, SCREENS["os"] + dialog) == ["pyautogui.click(20, 20)", 'pyautogui.press("esc")']
    assert explore(desktop_moves, HEADER, 0, steps=1) == [None]


def test_outside_its_app_it_tries_to_return_and_then_gives_up():
    assert explore(AndroidMoves("org.example.notes", lambda: False), SCREENS["android"], 0, steps=3) == [
        {"action_type": "navigate_back"},
        {"action_type": "open_app", "app_name": "org.example.notes"},
        None,
    ]
