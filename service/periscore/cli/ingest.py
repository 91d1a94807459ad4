"""The command that sends transactions to a service."""

from pathlib import Path
from typing import Annotated

import typer

from periscore.cli.columns import TransactionFiles, transaction_options
from periscore.cli.terminal import progress
from periscore.errors import PeriscoreError

app = typer.Typer()


@app.command()
@transaction_options
def ingest(
    files: TransactionFiles,
    url: Annotated[str, typer.Option(help="The service, such as http://127.0.0.1:8000.")],
    key: Annotated[
        str, typer.Option(envvar="PERISCORE_API_KEY", help="A key with the score scope.")
    ],
    merchants: Annotated[
        Path | None, typer.Option(help="Onboarding columns by merchant_id, sent first.")
    ] = None,
    retries: Annotated[int, typer.Option(min=0, help="For each request.")] = 6,
) -> None:
    """Send transactions to a running service's ledger. Running it again does no harm."""
    from periscore.client import ingest as client
    from periscore.client.connection import Service
    from periscore.features.onboarding import Onboarding

    transactions = files.open()
    onboarding = Onboarding(files.table(merchants), files.merchant) if merchants else None
    with progress() as report, Service(url, key, retries) as service:
        service.call("POST", "/transactions", b'{"items": []}')  # fails before a long read
        described = client.describe(onboarding, service, report) if onboarding else 0
        sent = client.ingest(transactions.records(report), files.timezone, service)
    for line in transactions.account.lines():
        typer.echo(line)
    if described:
        typer.echo(f"Described {described:,} merchants")
    typer.echo(f"Stored {sent.accepted:,} transactions; {sent.duplicates:,} were already there")
    if "label" in transactions.roles:
        typer.echo("The ledger keeps no labels. Send known frauds with `periscore labels import`.")
    if sent.notice:
        typer.echo(f"Warning: {sent.notice}")
    if sent.rejected:
        problems = "\n".join(sent.problems)
        raise PeriscoreError(f"{sent.rejected:,} transactions were refused, such as:\n{problems}")
