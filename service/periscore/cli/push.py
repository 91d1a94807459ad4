"""The command that sends a merchant table to a service."""

from typing import Annotated

import typer

from periscore.cli.terminal import (
    AllowAbsent,
    DayFirst,
    Decimal,
    Encoding,
    IdColumn,
    Sources,
    TimeColumn,
    open_table,
    progress,
)
from periscore.errors import PeriscoreError

app = typer.Typer()


@app.command()
def push(
    table: Sources,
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
    encoding: Encoding = None,
) -> None:
    """Send a table to a running service. Running it again does no harm."""
    from periscore.client.connection import Service
    from periscore.client.push import PushOptions
    from periscore.client.push import push as send

    options = PushOptions(id_, time, timezone, all_days, cache_only, allow_absent)
    source = open_table(table, decimal, day_first, encoding)
    with progress() as report, Service(url, key, retries) as service:
        pushed = send(source, service, options, report)
    taken = pushed.rows - pushed.refused - pushed.skipped
    typer.echo(
        f"Cached {taken:,} rows"
        if cache_only
        else f"Scored {taken:,} rows and flagged {pushed.flagged:,}"
    )
    if pushed.skipped:
        typer.echo(f"Skipped {pushed.skipped:,} older rows that were scored before", err=True)
    if pushed.degraded:
        typer.echo(f"Warning: {pushed.degraded:,} answers were degraded")
    if pushed.refused:
        raise PeriscoreError(
            f"{pushed.refused:,} rows were refused, such as:\n" + "\n".join(pushed.problems)
        )
