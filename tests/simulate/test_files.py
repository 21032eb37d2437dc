import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import call, last_prompt, simulate, sources

from dreamenv import ScriptedModel

FILES = {"a.py": "one\ntwo\none\n", "src/b.py": "x = 1\r\n\fy = 2", "src/deep/c.txt": "two", "empty/": ""}
LEFT_OUT = {"build/": "ignored", "logo.png": "binary", "src/deep/.env": "secret", "lib": "link"}
READ_A = call("read_file", file_path="a.py")


def swe(model=None, **fields):
    return simulate(model, **{"domain": "swe", "root": "/w", "files": FILES, "left_out": LEFT_OUT, **fields})


@pytest.mark.parametrize(
    ("action", "text"),
    [
        (call("read_file", file_path="/w/./src/b.py"), FILES["src/b.py"]),
        (call("read_file", file_path="a.py", offset=1, limit=1), "two\n"),
        (call("read_file", file_path="nope"), "Error: no such file: /w/nope"),
        (call("read_file", file_path="src"), "Error: /w/src is a directory"),
        (call("list_directory"), "a.py\nbuild/\nempty/\nlib\nlogo.png\nsrc/"),
        (call("list_directory", path="empty/"), "(empty)"),
        (call("glob", pattern="**/*.{py,png}"), "/w/a.py\n/w/logo.png\n/w/src/b.py"),
        (call("glob", pattern="*.py", path="src"), "/w/src/b.py"),
        (call("glob", pattern="/w/src/*.py"), "/w/src/b.py"),
        (call("grep_search", pattern=r"= \d$", glob="*.py"), "/w/src/b.py:1:x = 1\n/w/src/b.py:2:\fy = 2"),
        (call("grep_search", pattern=r"\<two\>", path="a.py"), "/w/a.py:2:two"),
        (call("glob", pattern="src/./*.py"), "/w/src/b.py"),
        (call("grep_search", pattern="six", path="a.py"), "No matches found"),
        (call("write_file", file_path="a.py/x", content=""), "Error: /w/a.py is not a directory"),
    ],
)
def test_file_tools_answer_exactly(action, text):
    seen = swe().episode().step(action)
    assert (seen.text, seen.source, seen.origin) == (text, "known", "derived")


@pytest.mark.parametrize(
    "action",
    [
        call("read_file", file_path=path)
        for path in ("logo.png", "src/deep/.env", "build/out.js", "lib/x.py", "/etc/hosts", "lib/../a.py", "/www/a.py")
    ]
    + [call("list_directory", path="build"), call("glob", pattern="build/*"), call("grep_search", pattern="KEY")],
)
def test_what_the_world_does_not_hold_goes_to_the_model(action):
    assert swe().episode().step(action).source == "model"


def test_a_file_that_a_command_may_have_changed_goes_back_to_the_model():
    world = swe()
    episode = world.episode()
    assert sources(episode, "grep -r one . | wc -l", READ_A, "make", READ_A) == ["model", "known", "model", "model"]
    assert FILES["a.py"] in last_prompt(world)
    episode.undo(), episode.undo()
    assert episode.step(READ_A).origin == "derived"


@pytest.mark.parametrize(("command", "source"), [("make", "known"), ("./watch &", "model")])
def test_writing_a_file_makes_it_certain_again_unless_something_is_running(command, source):
    episode = swe(ScriptedModel(["", "Wrote /w/a.py", "?", "?"])).episode()
    write, other = call("write_file", file_path="a.py", content="new"), call("read_file", file_path="src/b.py")
    assert sources(episode, command, write, READ_A, other)[2:] == [source, "model"]


def test_a_folder_that_a_command_replaced_with_a_file_is_not_answered_for():
    episode = swe(ScriptedModel(["", "Wrote /w/src", "?"])).episode()
    write = call("write_file", file_path="src", content="x")
    assert sources(episode, "rm -r src", write, call("read_file", file_path="src"))[-1] == "model"


def test_many_writes_are_all_kept_and_undone():
    episode = swe().episode()
    for number in range(300):
        episode.step(call("write_file", file_path=f"f{number % 200}", content=str(number)))
    episode.undo()
    assert [episode.step(call("read_file", file_path=f"f{n}")).text for n in (0, 99, 199)] == ["200", "99", "199"]


def test_a_world_with_its_own_tools_is_not_answered_in_our_format():
    assert swe(tools=[{"name": "read_file"}]).episode().step(READ_A).source == "model"


PATHS = st.sampled_from(["a", "b", "d", "d/a", "d/e/f", "a/x"])
TEXTS = st.text("xy\n", max_size=6)
STEPS = st.one_of(
    st.builds(lambda p, t: call("write_file", file_path=p, content=t), PATHS, TEXTS),
    st.builds(lambda p, o, n: call("edit", file_path=p, old_string=o, new_string=n), PATHS, TEXTS.filter(bool), TEXTS),
    st.builds(lambda p: call("read_file", file_path=p), PATHS),
)


def on_disk(root, name, file_path, content=None, old_string=None, new_string=None):
    path = root / file_path
    if name == "read_file":
        return path.read_text()
    if name == "edit":
        if path.read_text().count(old_string) != 1:
            raise OSError
        content = path.read_text().replace(old_string, new_string)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return f"{'Edited' if name == 'edit' else 'Wrote'} {path}"


@given(st.lists(STEPS, max_size=12))
def test_the_files_agree_with_a_real_disk_and_a_real_grep(tmp_path_factory, steps):
    root = tmp_path_factory.mktemp("disk")
    episode = simulate(ScriptedModel(), domain="swe", root=str(root), files={}).episode()
    for step in steps:
        seen = episode.step(step)
        try:
            assert seen.text == on_disk(root, step["name"], **step["arguments"])
        except OSError:
            assert seen.is_error
    grep = subprocess.run(["grep", "-rnE", "^x|y$", root], capture_output=True, text=True).stdout.splitlines()
    assert set(episode.step(call("grep_search", pattern="^x|y$")).text.splitlines()) == set(
        grep or ["No matches found"]
    )
    files = sorted(str(path) for path in Path(root).rglob("*") if path.is_file())
    assert episode.step(call("glob", pattern="**/*")).text == ("\n".join(files) or "No files found")


RULES = st.lists(
    st.sampled_from(["*.log", "!keep.log", "out/", "/out", "out/*", "src/out", "!out/", "!", "#"]), max_size=3
)
WRITTEN = ["a.log", "keep.log", "b.txt", "out/c.txt", "out/keep.log", "src/d.log", "src/out/e.txt"]


@settings(max_examples=25)
@given(RULES, RULES)
def test_grep_passes_over_the_written_files_that_git_ignores(tmp_path_factory, top, inner):
    rules = {".gitignore": "\n".join(top), "src/.gitignore": "\n".join(inner)}
    episode, folder = swe(files=rules, left_out={}).episode(), tmp_path_factory.mktemp("repository")
    for name, text in {**rules, **dict.fromkeys(WRITTEN, "hit")}.items():
        episode.step(call("write_file", file_path=name, content=text))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    listing = "git init -q --template= . && git ls-files --others --exclude-per-directory=.gitignore"
    kept = subprocess.check_output(listing, shell=True, cwd=folder, text=True).split()
    found = episode.step(call("grep_search", pattern="hit")).text
    assert found == "\n".join(f"/w/{name}:1:hit" for name in sorted(kept) if name in WRITTEN)


def test_what_a_dropped_ignore_rule_hid_is_left_to_the_model():
    episode = swe(files={".gitignore": "build/\n"}).episode()
    writes = (call("write_file", file_path=".gitignore", content=text) for text in ("build/\n*.o\n", ""))
    assert [sources(episode, write, call("glob", pattern="**/*.js"))[1] for write in writes] == ["known", "model"]
