"""Real programs under Xvfb, in the real sandbox."""

import asyncio
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamenv import check_environment
from dreamenv.core.errors import RealEnvironmentError
from dreamenv.core.trajectory import read_trajectories
from dreamenv.record.desktop import HEADER, DesktopEnvironment, render

PROGRAMS = ("bwrap", "Xvfb", "xdotool", "openbox", "dbus-daemon", "galculator", "mousepad")
needs_desktop = pytest.mark.skipif(
    not (all(map(shutil.which, PROGRAMS)) or os.environ.get("CI")), reason=f"needs {', '.join(PROGRAMS)}"
)


def screens(desktop, *actions):
    async def run():
        try:
            return [await desktop.reset()] + [(await desktop.step(action)).text for action in actions]
        finally:
            await desktop.close()

    return asyncio.run(run())


def text(screen):
    return next(row.split("\t")[2] for row in screen.split("\n") if row.startswith("text\t"))


@needs_desktop
def test_conforms():
    asyncio.run(check_environment(DesktopEnvironment(["galculator"]), "os", ['pyautogui.write("6*7\\n")']))


@needs_desktop
def test_an_editor_types_saves_and_quits():
    typed = "-x $HOME 'a'\n\tB"
    first, missed, edited, saved, closed = screens(
        DesktopEnvironment(["mousepad", "notes.txt"], {"notes.txt": "end"}),
        "pyautogui.click(2, 2)",
        f"pyautogui.write({typed!r})",
        "pyautogui.hotkey('ctrl', 's')",
        "pyautogui.hotkey('ctrl', 'q')",
    )
    assert missed == first
    assert json.loads(text(edited)) == f"{typed}end"
    assert "frame\t*/root/notes.txt" in edited
    assert "frame\t/root/notes.txt" in saved
    assert closed == HEADER


@needs_desktop
def test_the_users_files_are_neither_seen_nor_changed(tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("mine")
    first, _ = screens(DesktopEnvironment(["mousepad", str(private)]), "write('x'); hotkey('ctrl', 's')")
    assert text(first) == '""'
    assert private.read_text() == "mine"


@needs_desktop
def test_the_command_records_both_programs(cli):
    assert cli("record", "os", "--episodes", 2, "--max-steps", 3, "-o", "out.jsonl").code == 0
    calculator, editor = sorted(read_trajectories(Path("out.jsonl")), key=lambda run: run.meta["source"])
    assert text(calculator.screen) == "0"
    assert json.loads(text(editor.screen)) in editor.meta["start"]["state"].values()
    assert all(len({turn.observation.text for turn in run.turns}) > 1 for run in (calculator, editor))


@needs_desktop
@pytest.mark.parametrize(
    ("command", "message"), [(["no-such-program"], "not installed"), (["ls", "/absent"], "no window.*absent")]
)
def test_a_program_that_does_not_start_is_reported(command, message):
    with pytest.raises(RealEnvironmentError, match=message):
        screens(DesktopEnvironment(command))


@given(st.text(min_size=1), st.text())
def test_any_text_stays_in_its_cell(content, name):
    node = {"role": "text", "name": name, "text": content, "description": name, "box": [1, 2, 3, 4], "states": []}
    _, row = render([node]).splitlines()
    _, _, cell, _, _, position, size = row.split("\t")
    assert (json.loads(cell) if cell.startswith('"') else cell, position, size) == (content, "(1, 2)", "(3, 4)")
