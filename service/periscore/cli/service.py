"""Commands that run the service and look after it."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from periscore.cli.database import operator, transaction
from periscore.cli.terminal import progress
from periscore.errors import PeriscoreError

if TYPE_CHECKING:
    from periscore.decisions.spool import Spool

app = typer.Typer()
spool_app = typer.Typer(
    no_args_is_help=True, help="Look after decisions that wait for the database."
)

Port = Annotated[int, typer.Option(min=1, max=65535)]
DataFolder = Annotated[
    Path | None,
    typer.Argument(metavar="DATA_DIR", help="A replica's data folder.", show_default="this one's"),
]


@app.command()
def demo(port: Port = 8000) -> None:
    """Serve simulated merchants, whose transactions keep arriving, with attacks among them."""
    from periscore.cli.demo.run import run_demo

    run_demo(port, progress, typer.echo)


@app.command()
def serve(
    model: Annotated[
        Path | None, typer.Argument(metavar="MODEL", help="Without it, the registry's live model.")
    ] = None,
    host: str = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1)] = 1,
) -> None:
    """Serve the API and the dashboard."""
    from periscore.logs import configure_logs
    from periscore.settings import read_settings
    from periscore.startup import check_settings, prepare
    from periscore.web.server import check_address, run

    settings = read_settings()
    configure_logs(settings.log_level)
    check_settings(settings, workers)
    check_address(host, port)
    prepared = prepare(settings, model)
    if prepared.first_key:
        typer.echo(f"Admin API key, shown only this once: {prepared.first_key}")
    if not prepared.live:
        typer.echo("No model is live yet. Transactions are kept; /score answers 503.", err=True)
    elif prepared.given not in (None, prepared.live):
        typer.echo(
            f"{prepared.live} was made live after {model}, and stays so. To go back, run "
            f"`periscore models promote {prepared.given}`.",
            err=True,
        )
    run(settings, prepared.deferred_model, host, port, workers)


@app.command()
def migrate() -> None:
    """Upgrade the database to this release's schema, as `serve` does when it starts."""
    from periscore.database import migrate as schema
    from periscore.database.engine import Database, database_url
    from periscore.settings import read_settings

    with Database(database_url(read_settings())) as database, database.transaction() as connection:
        schema.migrate(connection)
    typer.echo("The database is up to date")


@app.command()
def seed(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="It may be an empty folder.")],
) -> None:
    """If no model is live, make MODEL live; if there is no MODEL, a demo model."""
    from periscore.inference.bundle import Bundle
    from periscore.inference.scorer import Scorer
    from periscore.registry import rollouts, store

    with transaction() as connection:
        live = store.rollout(connection).live
    if not live:
        if any(path.name[0] != "." for path in model.glob("*")):
            bundle = Scorer(Bundle.read(model)).bundle
        else:
            from periscore.cli.demo.model import train_demo

            with progress() as report:
                bundle = train_demo(report)
        with transaction() as connection:
            if not (live := store.locked_rollout(connection).live):
                store.add(connection, bundle)
                rollouts.promote(connection, live := bundle.id, operator())
    typer.echo(f"{live} is live")


def open_spool(folder: Path | None) -> Spool:
    from periscore.decisions.spool import Spool
    from periscore.settings import read_settings

    if not (folder := folder or read_settings().data_dir).is_dir():
        raise PeriscoreError(f"There is no data folder at {folder}.")
    return Spool(folder)


@spool_app.command()
def status(folder: DataFolder = None) -> None:
    """Count the decisions in a spool."""
    from periscore.decisions import sqlite_spool

    spool = open_spool(folder)
    sizes = Counter(spool.sizes()) + Counter(sqlite_spool.sizes(spool.data_dir))
    typer.echo("{waiting:,} waiting, {rejected:,} rejected".format_map(sizes))


@spool_app.command()
def drain(folder: DataFolder = None) -> None:
    """Move a spool into the database, trying its rejected entries again."""
    import asyncio

    from periscore.alerts.policy import AlertPolicy
    from periscore.database.migrate import open_database
    from periscore.decisions import sqlite_spool
    from periscore.engine.draining import Drain
    from periscore.settings import read_settings

    settings, spool = read_settings(), open_spool(folder)
    if not settings.database_url and spool.data_dir.resolve() != settings.data_dir.resolve():
        raise PeriscoreError(
            "Set PERISCORE_DATABASE_URL to the database that the replica wrote to."
        )
    with open_database(settings) as database:
        stored = asyncio.run(Drain(spool, database, AlertPolicy(settings)).everything())
    typer.echo(f"Stored {stored:,} decisions")
    if sqlite_spool.sizes(spool.data_dir):
        raise PeriscoreError("An older release still uses this spool, or the disk is full.")
    if rejected := spool.sizes()["rejected"]:
        raise PeriscoreError(
            f"{rejected:,} entries cannot be stored, and stay in {spool.data_dir}."
        )
