"""Record six domains, then filter and split them together with any imported traces.

    python recipes/record.py FOLDER [--scale 1.0] [--add TRACES.jsonl]...

It needs everything on the pages that docs/recording.md lists. Run it again to resume.
"""

import argparse
import math
import subprocess
import sys
from pathlib import Path

from dreamenv.agents.explorers.shell.workspaces import generate_workspace

EPISODES = {"terminal": 500, "swe": 250, "web": 60, "os": 20}
WORKSPACES = 40
"""Folders for the MCP servers and the search engine to work on."""
SERVERS = [
    ["--", "mcp-server-filesystem", "{data}"],
    ["--env", "MEMORY_FILE_PATH={data}/memory.jsonl", "--", "mcp-server-memory"],
    ["--value", "repo_path={data}", "--", "mcp-server-git", "--repository", "{data}"],
    ["--", "mcp-server-sqlite", "--db-path", "{data}/app.db"],
]


def dreamenv(*arguments):
    subprocess.run([sys.executable, "-m", "dreamenv", *map(str, arguments)], check=True)


def write_workspace(seed, parent):
    workspace = generate_workspace(seed, "swe")
    folder = parent / workspace.name
    if not (folder / ".git/logs").exists():
        for name, text in workspace.world.files.items():
            (folder / name if name.endswith("/") else (folder / name).parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                (folder / name).write_text(text)
        identity = (["config", "user.name", "root"], ["config", "user.email", "root@host"])
        for command in (["init", "-qb", "main"], *identity, ["add", "-A"], ["commit", "-qm", "Initial commit"]):
            subprocess.run(["git", "-C", folder, *command], check=True)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the usual number of episodes")
    parser.add_argument("--add", type=Path, action="append", default=[], help="imported traces, such as Android's")
    options = parser.parse_args()
    raw = options.folder / "raw"

    for domain, episodes in EPISODES.items():
        dreamenv("record", domain, "-o", raw / f"{domain}.jsonl", "--episodes", math.ceil(episodes * options.scale))
    for seed in range(math.ceil(WORKSPACES * options.scale)):
        folder = write_workspace(seed, options.folder / "workspaces")
        # A seed for each workspace, and one server each in turn, so that no two episodes begin alike.
        explore = ["--seed", seed, "--allow-writes", "--copy", folder, "--source", folder.name]
        dreamenv("record", "mcp", "-o", raw / "mcp.jsonl", *explore, *SERVERS[seed % len(SERVERS)])
        if any(folder.rglob("*.md")):
            dreamenv("record", "search", folder, "-o", raw / "search.jsonl", "--seed", seed)

    traces = [*sorted(raw.glob("*.jsonl")), *options.add]
    dreamenv("prepare", *traces, "-o", options.folder, "--split", Path(__file__).with_name("split.yaml"), "--force")


if __name__ == "__main__":
    main()
