"""`dreamenv record` for mcp and search."""

import typer

app = typer.Typer()
