import json
import os
from pathlib import Path

import pytest

from dreamenv import InputError, Trajectory
from dreamenv.build.from_dir import from_dir
from dreamenv.core.trajectory import read_trajectories
from dreamenv.record.appending import appending, only_run

OUT = Path("out.jsonl")


def run(task):
    return Trajectory(domain="mcp", task=task, turns=[])


def tasks():
    return [run.task[:1] for run in read_trajectories(OUT)]


def test_a_line_with_no_room_is_taken_back_and_added_later(room):
    with appending(OUT) as ours, appending(OUT) as theirs:
        with room(100), pytest.raises(InputError, match="cannot be written"):
            ours(run("a" * 200))
        theirs(run("b"))
    assert tasks() == ["b", "a"]


def test_episodes_that_never_found_room_are_an_error_at_the_end(room):
    ending = pytest.raises(InputError, match="Episodes not saved: 1")
    with ending, room(10), appending(OUT) as append, pytest.raises(InputError):
        append(run("a"))
    assert tasks() == []


def test_another_process_that_was_killed_as_it_wrote_spoils_nothing():
    with appending(OUT) as append:
        append(run("a"))
        OUT.write_text(OUT.read_text() + run("b").to_line()[:30])
        append(run("c"))
    assert tasks() == ["a", "c"]


def test_a_recording_that_another_tool_saved_is_added_to():
    OUT.write_text(json.dumps({"turns": [], "domain": "mcp", "task": "a"}, separators=(",", ":")))
    with appending(OUT) as append:
        append(run("b"))
    assert tasks() == ["a", "b"]


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.write_text('{"version": 1, "name": "app"}\n')])
def test_nothing_is_added_to_a_pipe_or_to_other_json(make):
    make(OUT)
    with pytest.raises(InputError, match=r"a pipe|not a recording"), appending(OUT):
        pass


def test_two_recorders_cannot_share_a_file_and_its_lock_is_no_part_of_a_folder(cli):
    Path("page.md").write_text("# Tea\n\nTea is hot.")
    with only_run(OUT):
        assert "another run is writing it" in cli("record", "search", ".", "-o", OUT).err
        assert list(from_dir(Path(), "swe", skip={OUT.resolve()}).files) == ["page.md"]
