"""`dreamenv record` for android, web and os."""

import typer

app = typer.Typer()
