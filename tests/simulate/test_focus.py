import pytest
from hypothesis import given
from hypothesis import strategies as st

import dreamenv
from dreamenv.simulate.history import History

FILES = {"a.txt": "apple\n", "b.txt": "berry\n", "src/c.py": "cherry\n", "my notes.md": "damson\n", "empty/": ""}
FRUIT = ("apple", "berry", "cherry", "damson")


def prompt(command, *earlier, room=8000, domain="terminal", files=FILES):
    """`earlier` holds commands, or (command, output, the folder after it)."""
    pipeline = dreamenv.load(dreamenv.World(domain=domain, files=files), dreamenv.ScriptedModel()).pipeline
    history = History(pipeline.start)
    for step in earlier:
        typed, output, folder = (step, "", "/workspace") if isinstance(step, str) else step
        screen = f"root@host:/workspace# {typed}\n{output}" + (f"root@host:{folder}#" if folder else "")
        history.add(dreamenv.Turn(action=pipeline.domain.action(typed), observation={"text": screen}))
    return pipeline.prompter.build(history, pipeline.domain.action(command), (), room, plain=True)


def shown(*arguments, **options):
    return "\n".join(message["content"] for message in prompt(*arguments, **options).messages)


@pytest.mark.parametrize(
    ("command", "earlier", "fruit"),
    [
        ("cat a.txt", [], {"apple"}),
        ("wc -l *.txt", [], {"apple", "berry"}),
        ("sort 'my notes.md'", [], {"damson"}),
        ("cat c.py", [], set()),
        ("cat c.py ../a.txt", [("cd src", "", "/workspace/src")], {"apple", "cherry"}),
        ("cd src && cat c.py", [], {"cherry"}),
        ("grep -r err .", [], {"berry", "cherry"}),
        ("cat z", ["cp a.txt y", "cp b.txt x", "mv y z"], {"apple"}),
        ("cat src/a.txt", ["cp a.txt src"], {"apple"}),
        ("rm a.txt", [], set()),
    ],
)
def test_only_the_files_that_a_command_reads_are_shown(command, earlier, fruit):
    text = shown(command, *earlier)
    assert {name for name in FRUIT if name in text} == fruit


def test_writes_that_name_the_file_follow_it_in_order_and_others_are_left_out():
    text = shown("cat a.txt", "echo one >> a.txt", "touch other", ("cat a.txt", "guess\n", "/workspace"), "rm a.txt")
    assert text.index("apple") < text.index("$ echo one >> a.txt") < text.index("$ rm a.txt")
    assert "other" not in text and "guess" not in text


def test_a_listing_comes_with_every_write():
    text = shown("ls", "touch other")
    assert "a.txt  b.txt  empty/  my notes.md  src/" in text and "$ touch other" in text and "c.py" not in text
    assert "./src:\nc.py" in shown("find .")


def test_what_was_made_up_outside_the_folder_is_shown_again():
    assert "made up" in shown("grep m /etc/motd", ("cat /etc/motd", "made up\n", "/workspace"), "pwd")


def test_a_running_program_and_a_look_back_get_the_last_screens():
    assert "python3\n>>>" in shown("1 + 1", ("python3", ">>>", ""))
    assert "# false" in shown("echo $?", "false") and "false" not in shown("pwd", "false")


def test_a_coding_agents_commands_are_focused_too():
    text = shown("cat a.txt", domain="swe")
    assert "apple" in text and "berry" not in text and "run_shell_command" in text


@given(st.lists(st.text("ab.tx/*'\" $>|\n-cdsr", min_size=1, max_size=25), min_size=1, max_size=5))
def test_any_commands_give_a_prompt_that_fits(commands):
    made = prompt(*commands, room=1500, files={"a.txt": "x" * 9000, "src/b": "y\n" * 900})
    assert made.size <= 1500 + 100
    assert bool(made.narrowed) == ("left out" in made.messages[1]["content"])


def test_lines_are_numbered_only_for_commands_that_count_them():
    assert "1\tapple" in shown("tail -n 1 a.txt")
    assert "1\tapple" in shown("cat a.txt", "sed -i 1d a.txt")
    assert "1\tapple" not in shown("sort a.txt") + shown("head -c 3 a.txt")


def test_a_refused_command_is_no_write_unless_part_of_it_may_have_worked():
    assert "tuoch" not in shown("cat a.txt", ("tuoch a.txt", "bash: tuoch: command not found\n", "/workspace"))
    refusal = "rm: cannot remove 'x': No such file or directory\n"
    assert "$ rm a.txt x" in shown("cat a.txt", ("rm a.txt x", refusal, "/workspace"))
