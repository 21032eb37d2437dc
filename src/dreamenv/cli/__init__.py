"""The command line: argument parsing and display. Commands import what they need, so `--help` is instant."""

import io
import sys
from typing import Annotated

import typer

from dreamenv.cli import (
    bench,
    compare,
    demo,
    fidelity,
    from_mcp,
    invent,
    play,
    preflight,
    prepare,
    record,
    rollout,
    run,
    serve,
    stress,
    traces,
    train,
    vary,
    warmup,
    world,
)
from dreamenv.cli.display import tell_error
from dreamenv.core.errors import DreamenvError

app = typer.Typer(
    help="Simulate an agent's environment with a language world model.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(play.play)
app.command()(run.run)
app.command()(serve.mcp)
app.command()(serve.serve)
app.command("import")(traces.import_traces)
app.command("export")(traces.export_traces)
app.command()(prepare.prepare)
app.command()(fidelity.fidelity)
app.command()(compare.compare)
app.command()(stress.stress)
app.command()(rollout.rollout)
app.command()(preflight.preflight)
app.command()(warmup.warmup)
world.app.command("from-mcp")(from_mcp.from_mcp)
world.app.command()(invent.invent)
world.app.command()(vary.vary)
app.add_typer(bench.app, name="bench")
app.add_typer(record.app, name="record")
app.add_typer(train.app, name="train")
app.add_typer(world.app, name="world")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("dreamenv"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    try:
        try:
            app(prog_name="dreamenv")
        finally:
            _flush_results()
    except KeyboardInterrupt:  # typer sees to it only once it has built the commands
        sys.exit(130)
    except (DreamenvError, OSError, MemoryError) as error:
        sys.exit(tell_error(error))


def _flush_results() -> None:
    try:
        if sys.stdout and not sys.stdout.closed:
            sys.stdout.flush()
    except OSError as error:
        sys.stdout = io.StringIO()  # or Python would try again on its way out
        raise type(error)(f"Standard output cannot be written: {error.strerror}.") from None
