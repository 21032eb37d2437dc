"""The protocol's reference servers, each on scratch data. docs/recording-tools.md says how to install them."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support import counting_model

import dreamenv
from dreamenv.core.trajectory import read_trajectories


def server(name, *expected):
    missing = not (shutil.which(f"mcp-server-{name}") or os.environ.get("CI"))
    return pytest.param(
        *expected, id=name, marks=pytest.mark.skipif(missing, reason=f"needs mcp-server-{name} on PATH")
    )


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    (folder / "todo.md").write_text("Pump 2 leaks.\n")
    setup = "git init -q && git config user.name tester && git config user.email tester@example.com"
    subprocess.run(f"{setup} && git add . && git commit -qm 'Note the leak'", shell=True, cwd=folder, check=True)
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript("CREATE TABLE stock (id, part); INSERT INTO stock VALUES (1, 'gasket');")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "write", "found"),
    [
        server("filesystem", "-- mcp-server-filesystem {data}", "write_file", "todo.md"),
        server("memory", "--env MEMORY_FILE_PATH={data}/m.jsonl -- mcp-server-memory", "create_entities", "entityType"),
        server("git", "--value repo_path={data} -- mcp-server-git -r {data}", "git_create_branch", "Note the leak"),
        server("sqlite", "-- mcp-server-sqlite --db-path {data}/shop.db", "write_query", "gasket"),
    ],
)
def test_exploring_a_copy(cli, scratch, arguments, write, found):
    before = contents(scratch)
    result = cli(
        "record", "mcp", "-o", "o.jsonl", "--max-steps", 80, "--allow-writes", "--copy", scratch, *arguments.split()
    )
    assert result.code == 0, result.err
    (run,) = read_trajectories(Path("o.jsonl"))
    worked = [turn for turn in run.turns if not turn.observation.is_error]
    assert len(worked) > 50 and write in {turn.action.name for turn in worked}
    assert any(found in turn.observation.text for turn in worked)
    assert run.from_start and contents(scratch) == before


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        server("filesystem", "-- mcp-server-filesystem scratch", "Pump 2 leaks."),
        server(
            "sqlite",
            "--read-only list_tables --read-only read_query -- mcp-server-sqlite --db-path scratch/shop.db",
            "gasket",
        ),
    ],
)
def test_a_world_answers_as_the_server_did(cli, scratch, arguments, found):
    before = contents(scratch)
    assert cli("world", "from-mcp", "-o", "w.yaml", *arguments.split()).code == 0
    (run,) = read_trajectories(Path("w.traces.jsonl"))
    with dreamenv.load("w.yaml", counting_model()).episode() as episode:
        seen = [episode.step(turn.action) for turn in run.turns]
    assert [(one.source, one.text) for one in seen] == [("known", turn.observation.text) for turn in run.turns]
    assert any(found in one.text for one in seen) and contents(scratch) == before
