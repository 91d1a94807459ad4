"""Commands for labels: truth about merchants that came later."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from periscore.cli.database import operator, transaction
from periscore.cli.terminal import DayFirst, Encoding, IdColumn, open_table, progress, show
from periscore.errors import PeriscoreError

app = typer.Typer(no_args_is_help=True, help="Import, list and take back labels.")

# Their merchants stay locked for one transaction, and flags for them wait.
LABELS_AT_ONCE = 100


@app.command("import")
def import_labels(
    file: Annotated[Path, typer.Argument(help="merchant_id, label and, if known, as_of and note.")],
    id_column: IdColumn = None,
    time: Annotated[
        str | None,
        typer.Option(help="The column of when it happened.", show_default="as_of or date"),
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="The label column.", show_default="label")
    ] = None,
    every_row: Annotated[
        Literal["fraud", "legitimate"] | None,
        typer.Option("--as", help="The label of a file that only lists merchants."),
    ] = None,
    day_first: DayFirst = None,
    encoding: Encoding = None,
) -> None:
    """Store a file's labels and settle their alerts. A fraud label holds the merchant's payouts."""
    from periscore.alerts.policy import AlertPolicy
    from periscore.clock import now
    from periscore.database.migrate import open_database
    from periscore.labels.files import LabelColumns, read_labels
    from periscore.settings import read_settings

    table = open_table(file, None, day_first, encoding)
    labels, empty = read_labels(
        table, LabelColumns(id_column, time, label, every_row), operator(), now()
    )
    settings, done = read_settings(), []
    with open_database(settings) as database, progress() as report:
        for start in range(0, len(labels), LABELS_AT_ONCE):
            some = labels[start : start + LABELS_AT_ONCE]
            with database.transaction() as connection:
                done += AlertPolicy(settings).import_labels(connection, some)
            report("Storing labels", len(done), len(labels))
    new = [one.label for one in done if one.is_new]
    frauds = sum(label.label == "fraud" for label in new)
    typer.echo(f"New labels: {len(new):,} ({frauds:,} fraud, {len(new) - frauds:,} legitimate)")
    known = [one.label for one in done if not one.is_new]
    for heading, count in {
        "Alerts settled": sum(len(one.settled) for one in done),
        "Earlier labels corrected": sum(len(one.taken_back) for one in done),
        "Already stored": sum(not label.taken_back_at for label in known),
        "Taken back before, and left so": sum(bool(label.taken_back_at) for label in known),
        "Rows without a label": empty,
    }.items():
        if count:
            typer.echo(f"{heading}: {count:,}")


@app.command("list")
def list_labels(
    merchant: Annotated[str | None, typer.Argument(help="Only this merchant's.")] = None,
) -> None:
    """List labels and audits, oldest first."""
    from periscore.labels import store

    with transaction(write=False) as connection:
        labels = store.find(connection, merchant and merchant.strip(), taken_back=True)
    rows = (
        (
            *(label.id, label.merchant_id, label.label, f"{label.as_of:%Y-%m-%d %H:%M}"),
            *(label.source, label.actor, "taken back" if label.taken_back_at else "in force"),
        )
        for label in labels
    )
    show(["ID", "MERCHANT", "LABEL", "AS OF (UTC)", "SOURCE", "FROM", "STATE"], rows)


@app.command()
def take_back(
    ids: Annotated[list[int] | None, typer.Argument(min=0, max=10**18, help="From `list`.")] = None,
    sender: Annotated[
        str | None, typer.Option("--from", help="Every label from this key or user.")
    ] = None,
) -> None:
    """Take back labels or audits. The alerts that they closed go back to how they stood."""
    from periscore.alerts.policy import AlertPolicy
    from periscore.clock import now
    from periscore.database.migrate import open_database
    from periscore.labels import store
    from periscore.settings import read_settings

    if bool(ids) == bool(sender):
        raise PeriscoreError("Give either the ids of labels, or --from NAME.")
    settings = read_settings()
    with open_database(settings) as database:
        with database.transaction(write=False) as connection:
            if ids:
                labels = [store.get(connection, id_) for id_ in dict.fromkeys(ids)]
            else:
                labels = [label for label in store.find(connection) if label.actor == sender]
        for label in labels:
            with database.transaction() as connection:
                AlertPolicy(settings).take_back(connection, label.id, actor=operator(), at=now())
    typer.echo(f"Labels taken back: {sum(not label.taken_back_at for label in labels):,}")
