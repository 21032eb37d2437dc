import asyncio
import re
import subprocess
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandboxes import needs_sandbox

from dreamenv import World, run_agent
from dreamenv.agents.explorers.shell.blanks import Blanks
from dreamenv.agents.explorers.shell.commands import Commands, groups
from dreamenv.agents.explorers.shell.swe import SweExplorer
from dreamenv.agents.explorers.shell.terminal import TerminalExplorer
from dreamenv.agents.explorers.shell.words import Words
from dreamenv.agents.explorers.shell.workspaces import generate_workspace
from dreamenv.core.trajectory import read_trajectories
from dreamenv.domains import find_domain
from dreamenv.domains.file_tools import folders_of
from dreamenv.record.sandbox import Entry, Sandbox, installed
from dreamenv.record.swe import RealSwe
from dreamenv.record.terminal import RealTerminal

KINDS = {"terminal": (RealTerminal, TerminalExplorer), "swe": (RealSwe, SweExplorer)}


def explore(domain, seeds, steps, files=None):
    async def episode(seed):
        workspace = generate_workspace(seed, domain)
        box = (
            Sandbox(workspace.world, setup=workspace.setup)
            if files is None
            else Sandbox(World(domain=domain, files=files))
        )
        environment, explorer = KINDS[domain]
        try:
            return (await run_agent(explorer(seed, box.snapshot), environment(box), domain, steps)).turns
        finally:
            await box.close()

    async def episodes():
        return [turn for turns in await asyncio.gather(*map(episode, seeds)) for turn in turns]

    return asyncio.run(episodes())


def entries_of(files):
    folders = {folder: Entry("folder", "", 0o755) for path in files for folder in folders_of(path)}
    return folders | {path: Entry("text", text, 0o755) for path, text in files.items() if not path.endswith("/")}


@given(st.integers())
def test_a_seed_gives_one_valid_workspace_whose_commands_are_all_filled_in(seed):
    files = generate_workspace(seed, "terminal").world.files
    assert files and files == generate_workspace(seed, "swe").world.files
    assert not any(folders_of(path) & files.keys() for path in files)
    commands = Commands(Words(seed), None, "/workspace")
    commands.entries = entries_of(files)
    assert not any(re.search("[«»¦↵\u2039\u203a]", step) for _ in range(40) for step in commands.choose(groups()))


def test_workspaces_are_varied_and_mostly_small():
    workspaces = [generate_workspace(seed, "swe") for seed in range(100)]
    paths = [path for workspace in workspaces for path in workspace.world.files]
    assert len({path.rpartition(".")[2] for path in paths if "." in path}) > 25
    assert len(set(paths)) > len(paths) / 2
    assert sorted(sum(map(len, workspace.world.files.values())) for workspace in workspaces)[75] < 4000
    assert 15 < sum(bool(workspace.setup) for workspace in workspaces) < 60


@given(st.text(st.characters(categories=["L", "P", "S"], include_characters=" ", exclude_characters="/."), min_size=1))
def test_a_file_name_stays_one_word_in_a_shell(name):
    command = Blanks(Words(0), entries_of({name: "text"}), "/workspace").fill("printf %s «file»")
    said = subprocess.run(
        ["bash", "-rc", command], capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"}
    ).stdout
    assert said.removeprefix("./") == name


@needs_sandbox
def test_generated_tests_pass_once_the_bugs_are_fixed():
    async def codes(workspace):
        files = dict(workspace.world.files)
        for bug in workspace.bugs:
            head, name, body = files[bug.path].partition(f"def {bug.function}(")
            files[bug.path] = head + name + body.replace(bug.wrong, bug.right, 1)
        both = {
            f"{side}/{path}": text
            for side, texts in (("old", workspace.world.files), ("new", files))
            for path, text in texts.items()
        }
        async with Sandbox(World(domain="swe", files=both)) as box:
            return [(await box.run(f"cd {side} && python3 -m unittest")).code for side in ("old", "new")]

    broken = [workspace for seed in range(30) if (workspace := generate_workspace(seed, "swe")).bugs][:5]
    assert [asyncio.run(codes(workspace)) for workspace in broken] == [[1, 0]] * 5


@needs_sandbox
def test_the_terminal_explorer_really_runs_over_fifty_programs_and_mostly_fits():
    turns = explore("terminal", range(12), 60)
    typed = [(find_domain("terminal").label(turn.action), turn.observation.text) for turn in turns]
    failure = re.compile(r"No such file|not found|cannot |Is a directory|invalid |missing |syntax error")
    worked = [command for command, screen in typed if not failure.search(screen)]
    programs = {word for command in worked for word in re.findall(r"(?:^|\| |&& )(\w+)", command) if installed(word)}
    assert len(programs) >= 50
    assert 0.8 < len(worked) / len(typed) < 0.97
    for feature in (" | ", " > ", " >> ", "cd ", "$", "<<"):
        assert any(feature in command for command in worked)
    assert 0.9 < sum(screen.endswith("#") for _, screen in typed) / len(typed) < 1


@needs_sandbox
def test_the_swe_explorer_uses_every_tool_and_sometimes_fails():
    turns = explore("swe", range(6), 50)
    outcomes = Counter((turn.action.name, turn.observation.is_error) for turn in turns)
    assert all(outcomes[tool.name, False] > 5 for tool in find_domain("swe").tools)
    assert 0.04 < sum(turn.observation.is_error for turn in turns) / len(turns) < 0.3
    assert any(re.search(r"Ran \d+ test", turn.observation.text) for turn in turns)


@needs_sandbox
@pytest.mark.parametrize("domain", KINDS)
@pytest.mark.parametrize("files", [None, {}])
def test_the_same_seed_takes_the_same_actions_even_in_an_empty_folder(domain, files):
    turns = explore(domain, [7, 7], 15, files)
    assert [turn.action for turn in turns[:15]] == [turn.action for turn in turns[15:]]


@needs_sandbox
@pytest.mark.parametrize("domain", KINDS)
def test_the_command_records_a_workspace_for_each_seed(cli, tmp_path, domain):
    assert cli("record", domain, "-o", "out.jsonl", "--episodes", 2, "--max-steps", 5).code == 0
    runs = {run.meta["source"]: run for run in read_trajectories(tmp_path / "out.jsonl")}
    assert {name: len(run.turns) for name, run in runs.items()} == {"workspace-0": 5, "workspace-1": 5}
    assert World(**runs["workspace-1"].meta["start"]) == generate_workspace(1, domain).world


@needs_sandbox
@pytest.mark.parametrize("domain", KINDS)
def test_a_users_folder_is_copied_without_its_secrets_and_never_changed(cli, tmp_path, domain):
    (project := tmp_path / "project").mkdir()
    (project / "a.txt").write_text("kept\n")
    (project / ".env").write_text("MODE=private\n")
    (tmp_path / "script.jsonl").write_text('"ls -A"\n"rm a.txt && echo gone"\n')
    result = cli("record", domain, "--dir", project, "--script", "script.jsonl", "-o", "out.jsonl")
    [run] = read_trajectories(tmp_path / "out.jsonl")
    listed, removed = (turn.observation.text.split("\n") for turn in run.turns)
    assert "a.txt" in listed and "gone" in removed and ".env" not in run.to_line()
    assert ".env (secret)" in result.err and run.meta["source"] == "project"
    assert (project / "a.txt").read_text() == "kept\n"
