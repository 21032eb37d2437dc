"""`dreamenv record DOMAIN`."""

import typer

from dreamenv.cli.record import gui, shell, tools

app = typer.Typer(help="Record a real environment.", no_args_is_help=True, rich_markup_mode=None)
for commands in (tools.app, shell.app, gui.app):
    app.add_typer(commands)
