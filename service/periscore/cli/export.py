"""The command that writes stored decisions as a table."""

from datetime import datetime
from typing import Annotated

import typer

from periscore.cli.database import transaction
from periscore.cli.terminal import DAY, Out

app = typer.Typer()


@app.command()
def export(
    out: Out,
    since: Annotated[
        datetime | None, typer.Option(formats=DAY, help="The first day (UTC).")
    ] = None,
) -> None:
    """Write stored decisions, with their verdicts and late labels, as a table to train on."""
    from periscore.clock import start_of
    from periscore.export import export_decisions
    from periscore.settings import read_settings

    with transaction(write=False) as connection:
        rows, frauds = export_decisions(
            connection, read_settings(), out, since and start_of(since.date())
        )
    typer.echo(f"Exported {rows:,} decisions, {frauds:,} labelled fraud. Written to {out}")
