"""The folders that both examples work in."""

import dreamenv
from dreamenv.agents.explorers.shell.workspaces import generate_workspace


def short_files(seed):
    """A terminal world with three files of a few lines each."""
    files = {}
    while len(files) < 3:
        for path, text in generate_workspace(seed := seed + 100_000, "terminal").world.files.items():
            name, start = path.rpartition("/")[2], "".join(text.splitlines(keepends=True)[:5])
            if name.replace(".", "").isalnum() and 40 < len(start) < 200 and start.endswith("\n"):
                files[name] = start
    return dreamenv.World(domain="terminal", files=dict(list(files.items())[:3]))
