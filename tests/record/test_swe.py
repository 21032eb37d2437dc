import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st
from sandboxes import needs_sandbox, observe, sandbox, texts
from support import call, simulate

from dreamenv import check_environment
from dreamenv.record.swe import RealSwe

pytestmark = needs_sandbox
FILES = {"a.py": "one\ntwo\none\n", "src/b.py": "x = 1\r\n\fy = é", "src/deep/.c": "two", "empty/": ""}


def swe(**limits):
    return RealSwe(sandbox(FILES, **limits))


def test_conformance():
    actions = ["ls -l", call("edit", file_path="a.py", old_string="two", new_string="2"), "cat a.py"]
    asyncio.run(check_environment(swe(), "swe", actions))


def test_commands_give_their_output_and_exit_code():
    commands = ["echo a; echo b > /dev/stderr; exit 3", "cd src", "pwd", "seq 20", "sleep 9", "a\0b"]
    seen = observe(
        swe(seconds=1, output=12), *commands, call("run_shell_command", command="sleep 9", is_background=True)
    )
    assert [(s.text, s.is_error) for s in seen] == [
        ("a\nb\nExit code 3", True),
        ("", False),
        ("/workspace", False),
        ("1\n2\n3\n4\n5\n6\n[39 more bytes left out]", False),
        ("Error: killed after 1 seconds", True),
        ("Error: embedded null byte", True),
        ("Started in the background", False),
    ]


def test_file_tools_see_what_commands_did():
    made = "mkdir node_modules; echo two | tee node_modules/m.js new.txt; printf 'two\\0' > bin; mkfifo pipe"
    reads = [call("read_file", file_path=path) for path in ("bin", "pipe", "src/../new.txt")]
    assert texts(swe(), made, call("grep_search", pattern="two"), call("glob", pattern="node_modules/*"), *reads)[
        1:
    ] == [
        "/workspace/a.py:2:two\n/workspace/new.txt:1:two\n/workspace/src/deep/.c:1:two",
        "/workspace/node_modules/m.js",
        "Error: /workspace/bin is not a text file",
        "Error: /workspace/pipe cannot be read",
        "two\n",
    ]


def test_links_and_paths_never_lead_to_the_host(tmp_path):
    mine = tmp_path / "mine.txt"
    mine.write_text("private")
    reads = [call("read_file", file_path=path) for path in ("out/mine.txt", str(mine), f"..{mine}")]
    seen = texts(swe(), f"ln -s {tmp_path} out", *reads, call("write_file", file_path="out/mine.txt", content="lost"))
    assert seen[1:4] == [f"Error: no such file: {mine}"] * 3
    assert mine.read_text() == "private"


def test_a_full_disk_is_the_tools_error():
    full, after = texts(swe(disk=2**16), call("write_file", file_path="b", content="x" * 2**17), "echo alive")
    assert (full, after) == ("Error: No space left on device", "alive")


PATHS = st.sampled_from(
    ["a.py", "/workspace/a.py", "./src/b.py", "src", "src/deep", "empty", "", ".", "n", "n/m", "a.py/x", "a.py/x/y"]
)
TEXTS = st.text("one\r\né", max_size=6)
GLOBS = st.sampled_from(["*", "**/*", "*.py", "**/*.{py,c}", "src/*", "/workspace/*", "./n/?"])


def calls(name, required, **optional):
    return st.fixed_dictionaries(required, optional=optional).map(lambda arguments: call(name, **arguments))


STEPS = st.one_of(
    calls("read_file", {"file_path": PATHS}, offset=st.integers(-1, 4), limit=st.integers(0, 3)),
    calls("write_file", {"file_path": PATHS, "content": TEXTS}),
    calls("edit", {"file_path": PATHS, "old_string": TEXTS, "new_string": TEXTS}, replace_all=st.booleans()),
    calls("list_directory", {}, path=PATHS),
    calls("glob", {"pattern": GLOBS}, path=PATHS),
    calls("grep_search", {"pattern": st.sampled_from(["o", "^t", "1$", "", "("])}, path=PATHS, glob=GLOBS),
    st.sampled_from([call("read_fil"), call("read_file", path="a.py")]),
)


@settings(max_examples=20)
@given(st.lists(STEPS, min_size=20, max_size=40))
def test_the_real_tools_say_what_the_simulator_derives(steps):
    episode = simulate(domain="swe", files=FILES).episode()
    for step, real in zip(steps, observe(swe(), *steps), strict=True):
        simulated = episode.step(step)
        if simulated.origin == "derived":
            assert (real.text, real.is_error) == (simulated.text, simulated.is_error)
        else:  # only a pattern that leaves its folder is beyond the simulator here
            assert "leads out of" in real.text


def test_both_pass_over_what_is_ignored_unless_it_is_asked_for():
    written = {".gitignore": "out/\n*.log\n", **dict.fromkeys(["out/a", "src/b.log", "src/node_modules/c", "d"], "hit")}
    steps = [call("write_file", file_path=name, content=text) for name, text in written.items()]
    steps += [call("grep_search", pattern="hit", path=path) for path in ("", "src", "out", "src/b.log")]
    steps += [call("glob", pattern=pattern) for pattern in ("**/{a,b.log,c}", "out/*")]
    episode = simulate(domain="swe", files=FILES).episode()
    seen = texts(swe(), *steps)
    assert seen == [episode.step(step).text for step in steps]
    names = [text.removeprefix("/workspace/").removesuffix(":1:hit") for text in seen[len(written) :]]
    assert names == ["d", "No matches found", "out/a", "src/b.log", "src/b.log", "out/a"]
