import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamenv.core.errors import InputError
from dreamenv.record.android_views import View, render
from dreamenv.record.calls import parse_calls
from dreamenv.serve.playground.gestures import Gesture, action_for
from dreamenv.serve.playground.wireframes import MAX_LINES, wireframe

DESKTOP = "tag\tname\ttext\tclass\tdescription\tposition (top-left x&y)\tsize (w&h)\n"
STARTS = [DESKTOP, "### Page\n", "[0] View bounds=[0,0][9,9]\n", "<p id=0>a</p>\n", "[1] link 'a'\n"]


def gesture_on(screen, kind, text=""):
    return action_for(Gesture(kind=kind, line=wireframe(screen).elements[-1].line, text=text), screen)


@pytest.mark.parametrize(
    ("screen", "kind", "action"),
    [
        ("- 'link \"It''s: here\" [ref=e3]':\n  - /url: /a", "click", 'browser_click(element="It\'s: here", ref="e3")'),
        ('- textbox "Town" [ref=e2]: Leeds', "type", 'browser_type(element="Town", ref="e2", text="x")'),
        ('- combobox "Size" [ref=e2]:', "select", 'browser_select_option(element="Size", ref="e2", values=["x"])'),
        ("RootWebArea 'Shop'\n\t[12] button 'Buy'", "click", "click('12')"),
        ("[a7] textbox 'Town'", "type", "fill('a7', \"x\")"),
        ("[3] EditText bounds=[0,0][9,9] editable", "type", {"action_type": "input_text", "index": 3, "text": "x"}),
        ("<button id=1>OK</button>", "click", "touch <button id=1>OK</button>"),
        (DESKTOP + 'text\tTo\t""\t\t\t(10, 20)\t(100, 10)', "type", 'pyautogui.click(60, 25)\npyautogui.write("x")'),
    ],
)
def test_a_gesture_is_written_in_the_screens_own_terms(screen, kind, action):
    assert gesture_on(screen, kind, "x") == action


def test_only_what_is_there_and_enabled_can_be_clicked():
    with pytest.raises(InputError):
        gesture_on('- button "Pay" [disabled] [ref=e1]', "click")
    with pytest.raises(InputError):
        action_for(Gesture(kind="click", line='- button "Pay" [ref=e1]'), '- button "Delete" [ref=e1]')


def test_unknown_and_huge_screens():
    assert wireframe("A page, in prose.") is None
    drawn = wireframe("- button [ref=e1]\n" * (MAX_LINES + 1))
    assert drawn.is_cut and len(drawn.elements) == MAX_LINES


@given(st.sampled_from(STARTS), st.text("ab1 \t\n-[]()<>\"'\\:,="))
def test_any_text_is_drawn(start, rest):
    assert all(element.line in start + rest for element in wireframe(start + rest).elements)


@given(st.text(max_size=20), st.text(max_size=20))
def test_recorded_views_are_read_back(text, description):
    (element,) = wireframe(render([View("Button", text, description, bounds=(1, 2, 3, 4))])).elements
    assert (element.value, element.name, element.box) == (text, description, (1, 2, 3, 4))


@given(st.text(max_size=20))
def test_typing_stays_one_argument(text):
    (call,) = parse_calls(gesture_on("- textbox [ref=e1]", "type", text))
    assert call.named["text"] == text
