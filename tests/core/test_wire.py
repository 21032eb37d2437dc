import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamenv import Reply
from dreamenv.core.errors import BadReply
from dreamenv.core.wire import CLOSE, MARKER, OPEN, check_progress, read_reply


@pytest.mark.parametrize(
    ("reply", "observation"),
    [
        (f"{OPEN} M a.py{CLOSE}", " M a.py"),
        (f"{OPEN}\n M a.py\n\n{CLOSE}\n", " M a.py\n"),
        (f"{OPEN}{CLOSE}", ""),
        (f"{OPEN}\n{CLOSE}", ""),
        (f"{OPEN}\n{MARKER}ok\n{CLOSE}", "ok"),
        (f"{MARKER} indented", " indented"),
        (f"{OPEN}a <think> b </think> c{CLOSE}", "a <think> b </think> c"),
        (f"<think>hm</think>{OPEN}only </think> here{CLOSE}", "only </think> here"),
        (f"<think>maybe {OPEN}draft{CLOSE}</think>\n{OPEN}final{CLOSE}", "final"),
        (f"maybe {OPEN}draft{CLOSE} no</think>\n{OPEN}final{CLOSE}", "final"),
        (f"I must use {OPEN} tags.\n{OPEN}final{CLOSE}", "final"),
        (f"<think>\n{OPEN}\nabandoned</think>{OPEN}final{CLOSE}", "final"),
        (f"{OPEN}\nuse {OPEN}x{CLOSE} here\n{CLOSE}", f"use {OPEN}x{CLOSE} here"),
        (f"{OPEN}\n$ grep '{OPEN}' log\n{CLOSE}", f"$ grep '{OPEN}' log"),
        (f"<think>{OPEN}d{CLOSE}</think>{OPEN}a {CLOSE} b{CLOSE}", f"a {CLOSE} b"),
    ],
)
def test_the_observation_is_taken_exactly(reply, observation):
    assert read_reply(Reply(reply))[0] == observation


@pytest.mark.parametrize(
    "reply",
    [
        Reply(""),
        Reply("", reasoning=f"{OPEN}draft{CLOSE}"),
        Reply("<think>so the listing would be", finished=False),
        Reply(f"so perhaps {OPEN}draft{CLOSE} but", finished=False),
        Reply(f"<think>perhaps {OPEN}draft{CLOSE}"),
        Reply(f"perhaps {OPEN}draft{CLOSE}</think>"),
        Reply(f"{OPEN}draft{CLOSE} or rather {OPEN}unfinished"),
        Reply("I will list the folder next."),
    ],
)
def test_a_reply_with_no_final_answer_is_refused(reply):
    with pytest.raises(BadReply):
        read_reply(reply)


PIECES = st.sampled_from(["<think>", "</think>", f"{OPEN}x{CLOSE}", " ", "\n", "\t", "word", "é\u2028"])


@given(st.lists(PIECES).map("".join), st.lists(PIECES).map("".join), st.sampled_from(["", "<think>"]))
def test_any_observation_survives_any_reasoning(observation, reasoning, opening):
    assert read_reply(Reply(f"{opening}{reasoning}</think>\n{OPEN}\n{observation}\n{CLOSE}"))[0] == observation


def test_a_loop_is_told_from_long_or_repetitive_output():
    check_progress("".join(f"line {n} of a long thought\n" for n in range(5_000)))
    check_progress(OPEN + "y\n" * 3_000)
    for loop in ("Wait, let me check that again. " * 100, "".join(map(str, range(700))) * 6, OPEN + "y\n" * 9_000):
        with pytest.raises(BadReply, match="repeating"):
            check_progress(loop)
