from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamenv.core.errors import InputError
from dreamenv.record.calls import Call, parse_calls
from dreamenv.record.desktop_actions import xdotool_commands

LITERALS = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists, max_leaves=4)
PIECES = ["click", "write", "press", "hotkey", "scroll", "dragTo", "sleep", "(", ")", ",", "'a'", "1", "-", "1e999"]


@given(st.lists(LITERALS, max_size=3), LITERALS)
def test_literals_come_back_as_written(positional, named):
    code = f"import pyautogui\npyautogui.f({''.join(f'{value!r}, ' for value in positional)}key={named!r})"
    assert parse_calls(code) == [Call("f", tuple(positional), {"key": named})]


@given(st.text() | st.lists(st.sampled_from([*PIECES, "[", "]", "x=", "*", "{}", "None", ";"])).map("".join))
def test_any_text_is_commands_or_an_input_error(code):
    with suppress(InputError):
        assert all(isinstance(word, str) for command in xdotool_commands(code) for word in command)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("open('made', 'w')", "not a supported action"),
        ("write(open('made', 'w').name)", "must be literal"),
        ("import os", "not a plain call"),
        ("click(1, 2)\nfor _ in 'ab': click()", "line 2"),
        ("click(1, ", "not valid Python"),
        ("click(**{'x': 1})", "once"),
        ("click(1)", "both x and y"),
        ("click(1, 2, buton='left')", "buton"),
        ("click('here', 2)", "x: Input should be a valid number"),
        ("press(['a', 'exec'])", "not the name of a key"),
        ("time.sleep(60)", "less than or equal to 10"),
        ("write('\\0')", "message"),
        ("write('\\ud800')", "message"),
        ("click(" + "-" * 10_000 + "1)", "nested too deeply"),
        ("# nothing", "no call"),
    ],
    ids=lambda value: value[:24],
)
def test_anything_else_is_refused_and_not_run(code, message, tmp_path):
    with pytest.raises(InputError, match=message):
        xdotool_commands(code)
    assert not list(tmp_path.iterdir())


def test_pyautogui_calls_become_xdotool_commands():
    assert xdotool_commands("pyautogui.rightClick(x=3, y=4.5); hotkey('ctrl', '+'); write('--help'); scroll(-2)") == [
        ["mousemove", "3", "4", "sleep", "0.15", "click", "--repeat", "1", "--delay", "20", "3"],
        ["key", "Control_L+U002B"],
        ["type", "--delay", "4", "--", "--help"],
        ["click", "--repeat", "2", "--delay", "5", "5"],
    ]
