import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sandboxes import needs_sandbox, sandbox, texts

from dreamenv import RealEnvironmentError, check_environment
from dreamenv.record.terminal import RealTerminal

pytestmark = needs_sandbox
PROMPT = "root@host:/workspace#"
FILES = {"a.txt": "héllo\n", "sub/": "", "long.txt": "".join(f"row {n}\n" for n in range(100))}


def keys(keystrokes, duration=3600):
    """A step that slept out this duration would not end."""
    return [{"keystrokes": keystrokes, "duration": duration}]


def screens(*actions, **limits):
    return texts(RealTerminal(sandbox(FILES, **limits)), *(keys(a) if isinstance(a, str) else a for a in actions))


def test_conformance():
    actions = ["ls -l", "echo more >> a.txt", "cat a.txt", "cd sub", []]
    asyncio.run(check_environment(RealTerminal(sandbox(FILES)), "terminal", actions))


def test_an_observation_is_the_prompt_the_command_its_output_and_the_next_prompt():
    assert screens("cat a.txt\n", "cat > b <<E\nx\nE\n", "cd sub\n", "clear\n", "exit\n") == [
        f"{PROMPT} cat a.txt\nhéllo\n{PROMPT}",
        f"{PROMPT} cat > b <<E\n> x\n> E\n{PROMPT}",
        f"{PROMPT} cd sub\nroot@host:/workspace/sub#",
        "root@host:/workspace/sub#",
        f"root@host:/workspace/sub# exit\nexit\n{PROMPT}",
    ]


def test_of_long_output_the_last_screen_is_shown_whole():
    long, after = screens("seq 30000\n", "echo next\n")
    assert long.split("\n") == [*map(str, range(29962, 30001)), PROMPT]
    assert after == f"{PROMPT} echo next\nnext\n{PROMPT}"


def test_output_that_looks_like_a_prompt_does_not_end_the_step():
    [screen] = screens(f"printf '{PROMPT} '; sleep 0.2; echo done\n")
    assert screen.endswith(f"\n{PROMPT} done\n{PROMPT}")


def test_a_repl_and_a_pager():
    *repl, paged, end, back = screens("python3 -q\n", "6 * 7\n", "C-d", "less long.txt\n", "G", "q")
    assert repl == [f"{PROMPT} python3 -q\n>>>", ">>> 6 * 7\n42\n>>>", f">>>\n{PROMPT}"]
    assert paged.split("\n") == [*(f"row {n}" for n in range(39)), "long.txt"]
    assert end.endswith("row 99\n(END)")
    assert back == f"{PROMPT} less long.txt\n{PROMPT}"


def test_a_pager_is_not_shown_before_its_text_has_come():
    assert screens("(sleep 0.3; echo late) | less\n")[0].endswith("late\n(END)")


def test_waiting_and_interrupting():
    running, stopped, _, waited = screens(keys("sleep 99\n", 0.1), "C-c", keys("sleep 0.5; echo up\n", 0), "")
    assert running == f"{PROMPT} sleep 99"
    assert stopped == f"{PROMPT} sleep 99\n^C\n{PROMPT}"
    assert waited.endswith(f"\nup\n{PROMPT}")


def test_a_step_ends_at_the_time_limit_even_if_output_never_does():
    # One process, since bash's own loop goes on if Ctrl-C comes just as one of its commands is ending.
    endless = "perl -e 'while (1) { print qq(y\\n) x 999; select undef, undef, undef, 0.01 }'\n"
    flood, stopped = screens(endless, "C-c", seconds=1)
    assert PROMPT not in flood and stopped.endswith(PROMPT)


def test_a_long_paste_arrives_whole():
    assert screens("cat > b <<E\n" + ("x" * 99 + "\n") * 300 + "E\n", "wc -c < b\n")[1].split("\n")[1] == "30000"


WORDS = st.text('ab é;#{}$"\\%-~日', min_size=1, max_size=200).map(str.strip) | st.sampled_from(["%end 1 1 1", "Up"])


@settings(max_examples=8)
@given(st.lists(WORDS, min_size=5, max_size=25))
def test_any_text_is_typed_and_shown_as_it_is(lines):
    shown = screens(*(f"printf '%s\\n' '{line}'\n" for line in lines))
    for line, screen in zip(lines, shown, strict=True):
        echoed, *rest = screen.split("\n")
        assert rest == [line, PROMPT]
        assert echoed.startswith(f"{PROMPT} printf") and (not line.isascii() or echoed.endswith(f"'{line}'"))


def test_a_broken_terminal_is_an_error_and_not_a_screen():
    with pytest.raises(RealEnvironmentError, match="broke down"):
        screens("tmux -S /run/state/tmux kill-server\n", "ls\n")
