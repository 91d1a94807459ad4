"""The command that scores a file."""

from typing import Annotated

import typer

import periscore
from periscore.cli.terminal import (
    AllowAbsent,
    Decimal,
    Encoding,
    IdColumn,
    ModelFolder,
    Out,
    Sources,
    open_table,
    progress,
)

app = typer.Typer()


@app.command()
def score(
    model: ModelFolder,
    data: Sources,
    out: Out,
    id_: IdColumn = None,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Say why each flagged row is.")
    ] = False,
    allow_absent: AllowAbsent = False,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Score a table of any size, keeping its order."""
    from periscore.tables.scoring import score_file

    loaded, table = periscore.load(model), open_table(data, decimal, encoding=encoding)
    trained = loaded.manifest.recipe
    if trained and table.recipe and (differences := trained.differences(table.recipe)):
        typer.echo(
            f"Warning: these features differ from the model's in {', '.join(differences)}, so the "
            "share that is flagged may be off. Make them with the options that training used.",
            err=True,
        )
    with progress() as report:
        rows, flagged = score_file(
            loaded,
            table,
            out,
            id_column=id_,
            reasons=reasons,
            allow_absent=allow_absent,
            report=report,
        )
    typer.echo(f"Scored {rows:,} rows and flagged {flagged:,}. Written to {out}")
