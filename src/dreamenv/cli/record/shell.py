"""`dreamenv record` for terminal and swe."""

from pathlib import Path
from typing import Annotated

import typer

from dreamenv.cli.display import first_few, tell, working
from dreamenv.cli.options import with_shared_options
from dreamenv.cli.record.options import RecordOptions

JOBS = 4

app = typer.Typer()

Folder = Annotated[
    Path | None,
    typer.Option("--dir", metavar="DIR", help="Work on a copy of this folder. By default each seed generates its own."),
]


@app.command()
@with_shared_options
def terminal(options: RecordOptions, folder: Folder = None) -> None:
    """Record bash in tmux, in a sandbox."""
    _record("terminal", options, folder)


@app.command()
@with_shared_options
def swe(options: RecordOptions, folder: Folder = None) -> None:
    """Record a coding agent's file and shell tools, in a sandbox."""
    _record("swe", options, folder)


def _record(domain: str, options: RecordOptions, folder: Path | None) -> None:
    import asyncio

    from dreamenv.agents.explorers.shell.swe import SweExplorer
    from dreamenv.agents.explorers.shell.terminal import TerminalExplorer
    from dreamenv.agents.explorers.shell.workspaces import Workspace, generate_workspace
    from dreamenv.agents.recording import Take
    from dreamenv.build.from_dir import from_dir
    from dreamenv.record.sandbox import Sandbox
    from dreamenv.record.swe import RealSwe
    from dreamenv.record.terminal import RealTerminal

    given = None
    if folder:
        with working("Reading the folder"):
            world = from_dir(folder, domain, skip={options.output.resolve()})
        if left_out := [f"{path} ({reason})" for path, reason in world.left_out.items()]:
            tell(f"Not copied: {first_few(left_out)}")
        # What was left out does not exist in the copy, so a simulator must not be told that it does.
        given = Workspace(folder.resolve().name, world.model_copy(update={"left_out": {}}))

    async def prepare(seed: int) -> Take:
        workspace = given or generate_workspace(seed, domain)
        world, sandbox = workspace.world, Sandbox(workspace.world, setup=workspace.setup)
        if domain == "terminal":
            return Take(RealTerminal(sandbox), TerminalExplorer(seed, sandbox.snapshot), workspace.name, world)
        return Take(RealSwe(sandbox), SweExplorer(seed, sandbox.snapshot, bugs=workspace.bugs), workspace.name, world)

    asyncio.run(options.record(domain, prepare, given.world.files if given else "generated", JOBS))
