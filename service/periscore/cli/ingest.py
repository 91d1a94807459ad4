"""The command that sends transactions to a service."""

import typer

app = typer.Typer()
