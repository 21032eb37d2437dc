"""`dreamenv record` for terminal and swe."""

import typer

app = typer.Typer()
