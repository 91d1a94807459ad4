"""The command that turns transactions into features."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from periscore.cli.columns import TransactionFiles, transaction_options
from periscore.cli.terminal import DAY, Out, progress

app = typer.Typer()


@app.command()
@transaction_options
def features(
    files: TransactionFiles,
    out: Out,
    live: Annotated[
        bool, typer.Option("--live", help="Write rows at moments within the day.")
    ] = False,
    rates: Annotated[Path | None, typer.Option(help="A table of currency and rate.")] = None,
    merchants: Annotated[
        Path | None, typer.Option(help="A table of merchant_id and onboarding columns.")
    ] = None,
    frauds: Annotated[
        Path | None, typer.Option(help="A table of merchant_id, date and, if known, first_date.")
    ] = None,
    fraud_days: Annotated[
        int, typer.Option(min=0, help="Days before that date that are fraud, without a first_date.")
    ] = 30,
    since: Annotated[
        datetime | None, typer.Option(formats=DAY, help="The first day to write.")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=DAY, help="The last day to write.")
    ] = None,
) -> None:
    """Turn transactions into features: a row for each merchant and day, or several with --live."""
    from periscore.features.frauds import FraudList
    from periscore.features.onboarding import Onboarding
    from periscore.features.table import TableOptions, build_features

    transactions = files.open()
    options = TableOptions(
        live=live,
        rates=files.table(rates) if rates else None,
        onboarding=Onboarding(files.table(merchants), files.merchant) if merchants else None,
        frauds=FraudList(files.table(frauds), fraud_days, transactions.layout) if frauds else None,
        span=((since or datetime.min).date(), (until or datetime.max).date()),  # noqa: DTZ901
    )
    with progress() as report:
        built = build_features(transactions, out, options, report)
    account = transactions.account
    typer.echo("\n".join(account.lines()))
    if options.frauds:
        guessed = options.frauds.dates["first"].null_count()
        start = f"the {fraud_days} days before it" if guessed else "the days from its first_date"
        if 0 < guessed < len(options.frauds.dates):
            start = f"the days from its first_date, or else {start},"
        typer.echo(f"Each listed date and {start} are fraud; later days are dropped")
    for warning in built.warnings:
        typer.echo(f"Warning: {warning}")
    typer.echo(
        f"{account.transactions:,} transactions of {account.merchants:,} merchants gave "
        f"{built.rows:,} rows, {built.frauds:,} labelled fraud. Written to {out}"
    )
