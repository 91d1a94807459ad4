"""The command that turns transactions into features."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from periscore.cli.terminal import DAY, DayFirst, Decimal, Out, open_table, progress

app = typer.Typer()

USED_IF_PRESENT = "Columns used where they exist"


def optional_column(name: str, meaning: str) -> object:
    return typer.Option(help=meaning, show_default=name, rich_help_panel=USED_IF_PRESENT)


@app.command()
def features(
    transactions: Annotated[Path, typer.Argument(metavar="TRANSACTIONS")],
    out: Out,
    merchant: Annotated[str, typer.Option(help="The merchant column.")] = "merchant_id",
    time: Annotated[str, typer.Option(help="The time column.")] = "time",
    amount: Annotated[
        str, typer.Option(help="The amount column. Negative is a refund.")
    ] = "amount",
    payer: Annotated[str | None, optional_column("payer", "A card or customer id.")] = None,
    status: Annotated[str | None, optional_column("status", "Approved or declined.")] = None,
    refund: Annotated[str | None, optional_column("refund", "Whether it is a refund.")] = None,
    channel: Annotated[str | None, optional_column("channel", "Such as online.")] = None,
    country: Annotated[str | None, optional_column("country", "The payer's country.")] = None,
    mcc: Annotated[str | None, optional_column("mcc", "The merchant's trade.")] = None,
    label: Annotated[
        str | None, optional_column("label", "1 for a fraudulent transaction.")
    ] = None,
    approved: Annotated[
        list[str] | None, typer.Option(help="A status that is; all others are declined.")
    ] = None,
    declined: Annotated[
        list[str] | None, typer.Option(help="A status that is; all others are approved.")
    ] = None,
    timezone: Annotated[str, typer.Option(help="Where days begin at midnight.")] = "UTC",
    times_in: Annotated[
        str | None,
        typer.Option(help="The zone of times that have no offset.", show_default="--timezone"),
    ] = None,
    frauds: Annotated[Path | None, typer.Option(help="A table of merchant_id and date.")] = None,
    fraud_days: Annotated[
        int, typer.Option(min=0, help="Days before that date that are fraud too.")
    ] = 30,
    since: Annotated[
        datetime | None, typer.Option(formats=DAY, help="The first day to write.")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=DAY, help="The last day to write.")
    ] = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Turn transactions into one row of features per merchant and day."""
    from periscore.features.intake import FileLayout
    from periscore.features.table import FraudList, build_features

    optional = {
        "payer": payer,
        "status": status,
        "refund": refund,
        "channel": channel,
        "country": country,
        "mcc": mcc,
        "label": label,
    }
    layout = FileLayout(
        merchant,
        time,
        amount,
        optional,
        timezone,
        times_in,
        (*(approved or ()),),
        (*(declined or ()),),
    )
    listed = FraudList(open_table(frauds, decimal, day_first), fraud_days) if frauds else None
    days = (since or datetime.min).date(), (until or datetime.max).date()  # noqa: DTZ901
    with progress() as report:
        built = build_features(
            open_table(transactions, decimal, day_first), layout, out, listed, days, report
        )
    typer.echo(f"Used {', '.join(f'{column} as {role}' for role, column in built.roles.items())}")
    typer.echo(
        f"Days begin at midnight in {timezone}; times without an offset are in {times_in or timezone}"
    )
    if frauds:
        typer.echo(
            f"Each listed date and the {fraud_days} days before it are fraud; later days are dropped"
        )
    if built.unmatched_frauds:
        typer.echo(f"Warning: {built.unmatched_frauds:,} listed merchants have no transactions")
    typer.echo(
        f"{built.transactions:,} transactions of {built.merchants:,} merchants gave {built.rows:,} "
        f"rows, {built.frauds:,} labelled fraud. Written to {out}"
    )
