"""The command that writes simulated transactions."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from periscore.cli.terminal import DAY, Out, progress
from periscore.clock import now
from periscore.errors import PeriscoreError

app = typer.Typer()


@app.command()
def simulate(
    out: Out,
    merchants: Annotated[int, typer.Option(min=1, max=5_000_000)] = 2000,
    days: Annotated[int, typer.Option(min=1, max=3650)] = 90,
    start: Annotated[datetime | None, typer.Option(formats=DAY, show_default="2026-01-01")] = None,
    recent: Annotated[
        bool,
        typer.Option("--recent", help="End yesterday, so that a service takes them for current."),
    ] = False,
    fraud_share: Annotated[float, typer.Option(min=0, max=1, help="Of merchants.")] = 0.03,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    frauds: Annotated[
        Path | None, typer.Option(help="Also write the fraudulent merchants here.")
    ] = None,
    rates: Annotated[
        Path | None, typer.Option(help="Use several currencies, and write their rates here.")
    ] = None,
) -> None:
    """Write simulated transactions of honest and fraudulent merchants."""
    from periscore.progress import counted
    from periscore.tables.writer import check_output, write_table
    from periscore_training.simulation.transactions import Scenario, Simulation, currency_rates

    if recent and start:
        raise PeriscoreError("Give --recent or --start, not both.")
    if frauds:
        check_output(frauds, out)
    if rates:
        check_output(rates, out, frauds)
    first = start.date() if start else Scenario.start
    if recent:
        first = now().date() - timedelta(days=days)
    simulation = Simulation(Scenario(merchants, days, first, fraud_share, seed, bool(rates)))
    with progress() as report:
        rows = write_table(counted(simulation.days(), "Simulating days", days, report), out)
    if frauds:
        write_table([simulation.truth()], frauds)
    if rates:
        write_table([currency_rates()], rates)
    typer.echo(
        f"Simulated {rows:,} transactions of {merchants:,} merchants, {len(simulation.truth()):,} "
        f"of them fraudulent. Written to {out}"
    )
