"""Commands that make and move tables."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from periscore.cli.terminal import (
    AllowAbsent,
    Data,
    DayFirst,
    Decimal,
    IdColumn,
    Out,
    TimeColumn,
    open_table,
    progress,
    transaction,
)
from periscore.errors import PeriscoreError

app = typer.Typer()

USED_IF_PRESENT = "Columns used where they exist"
DAY = ["%Y-%m-%d"]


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
    from periscore_training.transactions.intake import Layout
    from periscore_training.transactions.pipeline import FraudList, build_features

    optional = {
        "payer": payer,
        "status": status,
        "refund": refund,
        "channel": channel,
        "country": country,
        "mcc": mcc,
        "label": label,
    }
    layout = Layout(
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


@app.command()
def simulate(
    out: Out,
    merchants: Annotated[int, typer.Option(min=1, max=5_000_000)] = 2000,
    days: Annotated[int, typer.Option(min=1, max=3650)] = 90,
    start: Annotated[datetime | None, typer.Option(formats=DAY, show_default="2026-01-01")] = None,
    fraud_share: Annotated[float, typer.Option(min=0, max=1, help="Of merchants.")] = 0.03,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    frauds: Annotated[
        Path | None, typer.Option(help="Also write the fraudulent merchants here.")
    ] = None,
) -> None:
    """Write simulated transactions of honest and fraudulent merchants."""
    from periscore_training.progress import counted
    from periscore_training.simulation.transactions import Scenario, Simulation
    from periscore_training.tables.writer import check_output, write_table

    if frauds:
        check_output(frauds, out)
    first = start.date() if start else Scenario.start
    simulation = Simulation(Scenario(merchants, days, first, fraud_share, seed))
    with progress() as report:
        rows = write_table(counted(simulation.days(), "Simulating days", days, report), out)
    if frauds:
        write_table([simulation.truth()], frauds)
    typer.echo(
        f"Simulated {rows:,} transactions of {merchants:,} merchants, {len(simulation.truth()):,} "
        f"of them fraudulent. Written to {out}"
    )


@app.command()
def push(
    table: Data,
    url: Annotated[str, typer.Option(help="The service, such as http://127.0.0.1:8000.")],
    key: Annotated[
        str, typer.Option(envvar="PERISCORE_API_KEY", help="A key with the score scope.")
    ],
    id_: IdColumn = None,
    time: TimeColumn = None,
    timezone: Annotated[
        str | None,
        typer.Option(help="Where the days end.", show_default="as `features` noted, else UTC"),
    ] = None,
    all_days: Annotated[
        bool, typer.Option("--all-days", help="Not only each merchant's latest.")
    ] = False,
    cache_only: Annotated[
        bool, typer.Option("--cache-only", help="Cache without scoring.")
    ] = False,
    retries: Annotated[int, typer.Option(min=0, help="For each batch.")] = 6,
    allow_absent: AllowAbsent = False,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Send a table to a running service. Running it again does no harm."""
    from periscore_training.push import PushOptions, Service
    from periscore_training.push import push as send

    options = PushOptions(id_, time, timezone, all_days, cache_only, allow_absent)
    source = open_table(table, decimal, day_first)
    with progress() as report, Service(url, key, retries) as service:
        pushed = send(source, service, options, report)
    taken = pushed.rows - pushed.refused
    typer.echo(
        f"Cached {taken:,} rows"
        if cache_only
        else f"Scored {taken:,} rows and flagged {pushed.flagged:,}"
    )
    if pushed.degraded:
        typer.echo(f"Warning: {pushed.degraded:,} answers were degraded")
    if pushed.refused:
        raise PeriscoreError(
            f"{pushed.refused:,} rows were refused, such as:\n" + "\n".join(pushed.problems)
        )


@app.command()
def export(
    out: Out,
    since: Annotated[
        datetime | None, typer.Option(formats=DAY, help="The first day (UTC).")
    ] = None,
) -> None:
    """Write stored decisions, with their verdicts and late labels, as a table to train on."""
    from periscore.clock import start_of
    from periscore.settings import read_settings
    from periscore_training.retraining import export_decisions

    with transaction(write=False) as connection:
        rows, frauds = export_decisions(
            connection, read_settings(), out, since and start_of(since.date())
        )
    typer.echo(f"Exported {rows:,} decisions, {frauds:,} labelled fraud. Written to {out}")
