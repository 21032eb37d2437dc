import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamenv import InputError
from dreamenv.core import files
from dreamenv.core.files import read_json_lines, read_records, replacing_together, write_text
from dreamenv.record.salvage import read_entries

OUT = Path("out.txt")


def test_replacing_keeps_a_link_and_a_private_mode():
    Path("real.txt").touch(0o600)
    OUT.symlink_to("real.txt")
    write_text(OUT, ["half \ud83d"])
    assert OUT.is_symlink() and OUT.read_text() == "half ?" and OUT.stat().st_mode & 0o777 == 0o600


def test_a_pipe_or_device_is_never_replaced():
    os.mkfifo(OUT)
    with pytest.raises(InputError, match="a pipe or a device"):
        write_text(OUT, ["x"])
    assert OUT.is_fifo()


def test_a_killed_runs_draft_goes_when_its_file_is_next_written():
    abandoned, others = Path(".out.txt.7-7.tmp"), [Path(".other.txt.7-7.tmp"), Path(".out.txt.mine.tmp")]
    for path in (abandoned, *others):
        path.touch()
        os.utime(path, (0, 0))
    (live := Path(".out.txt.8-8.tmp")).touch()
    write_text(OUT, ["x"])
    assert set(Path().iterdir()) == {OUT, live, *others}


@pytest.mark.parametrize("sizes", [(10, 200), (200, 10)])
def test_files_that_belong_together_all_stay_if_one_finds_no_room(room, sizes):
    paths = Path("a"), Path("b")
    for path in paths:
        path.write_text("old")
    with pytest.raises(InputError, match="cannot be written"), room(100), replacing_together() as opened:
        for path, size in zip(paths, sizes, strict=True):
            opened(path).write("x" * size)
    assert {path: path.read_text() for path in Path().iterdir()} == dict.fromkeys(paths, "old")


@pytest.mark.parametrize("read", [read_json_lines, read_records])
@pytest.mark.parametrize("text", ['"' + "x" * 99, "[\n" + "1,\n" * 99])
def test_what_is_over_the_limit_is_refused(monkeypatch, read, text):
    monkeypatch.setattr(files, "MAX_CHARACTERS", 50)
    OUT.write_text(text)
    with pytest.raises(InputError, match=r"over 50 characters|:1: not valid JSON"):
        list(read(OUT))


VALUES = st.dictionaries(st.text(max_size=3), st.none() | st.integers() | st.text("a,[{\u2028\x85\n", max_size=4))


@given(st.lists(VALUES, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n", "\r", " \n\n"]), st.booleans())
def test_all_readers_agree_however_lines_were_saved(values, ending, has_mark):
    OUT.write_bytes(("\ufeff" * has_mark + ending.join(json.dumps(v, ensure_ascii=False) for v in values)).encode())
    strict = list(read_json_lines(OUT))
    assert [value for _, value in strict] == values
    assert strict == list(read_records(OUT)) == [(entry.place, entry.value) for entry in read_entries(OUT)]


@given(
    st.lists(st.sampled_from([*(bytes([b]) for b in b'{}[],:"\\\n 1\xff\0'), b'{"a": 1}', b"[" * 2000]), max_size=12)
)
def test_any_bytes_give_values_or_an_input_error(pieces):
    OUT.write_bytes(b"".join(pieces))
    for read in (read_json_lines, read_records, read_entries):
        try:
            assert len(list(read(OUT))) <= OUT.stat().st_size + 1
        except InputError as error:
            assert str(error).startswith("out.txt")
