"""The Android environment against a stand-in adb."""

import asyncio
import os
import string
from pathlib import Path

import pytest
from fake_adb import APP, Phone, dump, node
from hypothesis import given
from hypothesis import strategies as st

from dreamenv import check_environment
from dreamenv.core.errors import InputError, RealEnvironmentError
from dreamenv.core.trajectory import read_trajectories
from dreamenv.record.android import AndroidEnvironment, typed_pieces
from dreamenv.record.android_dump import parse_dump


@pytest.fixture
def phone(tmp_path, monkeypatch):
    phone = Phone(tmp_path)
    phone.install()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return phone


def act(action_type, **arguments):
    return {"action_type": action_type, **arguments}


def screens(*actions, app=APP, serial=None):
    async def run():
        device = AndroidEnvironment(app, serial)
        return [await device.reset()] + [(await device.step(action)).text for action in actions]

    return asyncio.run(run())


def test_conforms(phone):
    asyncio.run(check_environment(AndroidEnvironment(APP, "phone-1"), "android", [act("input_text", text="milk")]))


def test_typed_text_reaches_the_field_as_written(phone, tmp_path):
    text = 'it\'s 100%s & "more"; touch made $(touch made) `touch made` *'
    screens(act("input_text", text=text, index=0), act("click", index=1))
    assert phone.state["notes"] == [text]
    assert not (tmp_path / "made").exists()


def test_gestures_land_on_the_view_and_a_miss_does_nothing(phone):
    misses = [act("click", index=9), act("input_text", text="x", index=-1)]
    seen = screens(act("long_press", index=0), act("scroll", direction="down", index=3), *misses)
    assert [" ".join(words[1:]) for words in phone.state["inputs"]] == [
        "swipe 540 100 540 100 1000",
        "swipe 540 1950 540 1050 400",
    ]
    assert seen[-1] == seen[0]
    assert seen[0].split("\n")[1] == '[1] Button text="Save" bounds=[0,200][1080,400] clickable'


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (act("clik", index=0), "Did you mean 'click'"),
        (act("click"), "index"),
        (act("scroll", direction="in"), "direction"),
        (act("input_text", text="café", index=0), "only ASCII"),
        (act("open_app", app_name="Settings"), "only the app"),
        ("key BACK", "only JSON"),
    ],
)
def test_a_bad_action_touches_nothing(phone, action, message):
    with pytest.raises(InputError, match=message):
        screens(action)
    assert phone.state["inputs"] == []


def test_a_busy_screen_is_tried_again_and_a_stale_dump_is_never_used(phone, tmp_path):
    phone.set(busy=2)
    assert "Save" in screens()[0]
    phone.set(busy=3)
    (tmp_path / "dump.xml").write_text(dump(""))
    with pytest.raises(RealEnvironmentError, match="could not get idle state"):
        screens()


def test_what_is_missing_is_named(phone, monkeypatch, tmp_path):
    with pytest.raises(RealEnvironmentError, match=r"no app org\.example\.other"):
        screens(app="org.example.other")
    with pytest.raises(RealEnvironmentError, match="device 'phone-2' not found"):
        screens(serial="phone-2")
    with pytest.raises(InputError, match="not a package name"):
        screens(app="notes; true")
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    with pytest.raises(RealEnvironmentError, match="adb is not on PATH"):
        screens()


def test_the_command_explores_only_the_named_app(phone, cli):
    assert cli("record", "android", "--app", APP, "--max-steps", 14, "-o", "out.jsonl").code == 0
    [run] = read_trajectories(Path("out.jsonl"))
    assert (len(run.turns), run.meta["source"], run.from_start) == (14, APP, False)
    elsewhere = {tuple(words[1:]) for words in phone.state["inputs"] if words[0] != "notes"}
    assert elsewhere == {("keyevent", "KEYCODE_BACK")}


@given(st.text("%s a'\n"))
def test_the_device_reassembles_typed_text(text):
    assert "".join(piece.replace("%s", " ") for piece in typed_pieces(text)) == text


@given(st.text(string.ascii_letters + "<>&\"'\n é🌱", min_size=1), st.integers(1, 400))
def test_a_dump_gives_back_its_text_and_a_torn_one_gives_nothing(text, cut):
    hidden = node("TextView", "[0,0][0,0]", text="off screen")
    output = "UI hierchary dumped to: /x\n" + dump(node("TextView", "[0,0][9,9]", text=text) + hidden)
    assert [view.text for view in parse_dump(output).views] == [text]
    assert parse_dump(output[:-cut]) is None


def test_a_password_is_hidden_and_a_blank_screen_still_has_a_line():
    assert parse_dump(dump(node("EditText", "[0,0][9,9]", "password", "abc"))).views[0].text == "•••"
    assert [view.class_name for view in parse_dump(dump("")).views] == ["android.widget.FrameLayout"]
