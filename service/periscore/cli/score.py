"""The command that scores a file."""

from typing import Annotated

import typer

import periscore
from periscore.cli.terminal import (
    AllowAbsent,
    Data,
    Decimal,
    IdColumn,
    ModelFolder,
    Out,
    open_table,
    progress,
)

app = typer.Typer()


@app.command()
def score(
    model: ModelFolder,
    data: Data,
    out: Out,
    id_: IdColumn = None,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Say why each flagged row is.")
    ] = False,
    allow_absent: AllowAbsent = False,
    decimal: Decimal = None,
) -> None:
    """Score a table of any size, keeping its order."""
    from periscore.tables.scoring import score_file

    with progress() as report:
        rows, flagged = score_file(
            periscore.load(model),
            open_table(data, decimal),
            out,
            id_column=id_,
            reasons=reasons,
            allow_absent=allow_absent,
            report=report,
        )
    typer.echo(f"Scored {rows:,} rows and flagged {flagged:,}. Written to {out}")
