"""Commands that run the service and look after it."""

from pathlib import Path
from typing import Annotated

import typer

from periscore.cli.database import operator, transaction
from periscore.cli.terminal import progress
from periscore.errors import PeriscoreError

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
    """Train on simulated merchants and serve them, with some weeks of simulated history."""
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
    run(settings, prepared.deferred_model, host, port, workers)


@app.command()
def seed(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="It may be an empty folder.")],
) -> None:
    """If no model is live, make MODEL live; if there is no MODEL, a demo model."""
    from periscore.inference.bundle import Bundle
    from periscore.inference.scorer import Scorer
    from periscore.registry import rollouts, store

    with transaction(write=False) as connection:
        live = store.rollout(connection).live
    if not live:
        if any(path.name[0] != "." for path in model.glob("*")):
            bundle = Scorer(Bundle.read(model)).bundle
        else:
            from periscore.cli.demo.model import train_demo

            with progress() as report:
                bundle = train_demo(report).bundle
        with transaction() as connection:
            if not (live := store.locked_rollout(connection).live):
                store.add(connection, bundle)
                rollouts.promote(connection, live := bundle.id, operator())
    typer.echo(f"{live} is live")


def spool_file(folder: Path | None) -> Path:
    from periscore.decisions.spool import FILE
    from periscore.settings import read_settings

    path = (folder or read_settings().data_dir) / FILE
    if not path.is_file():
        raise PeriscoreError(f"There is no spool at {path}.")
    return path


@spool_app.command()
def status(folder: DataFolder = None) -> None:
    """Count the decisions in a spool."""
    from periscore.decisions.spool import Spool, sizes

    with Spool(spool_file(folder)) as spool, spool.transaction(write=False) as connection:
        typer.echo("{waiting:,} waiting, {rejected:,} rejected".format_map(sizes(connection)))


@spool_app.command()
def drain(folder: DataFolder = None) -> None:
    """Move a spool into the database, trying its rejected entries again."""
    from functools import partial

    from periscore.alerts.policy import AlertPolicy
    from periscore.database.migrate import open_database
    from periscore.decisions.spool import Spool, sizes
    from periscore.logs import configure_logs
    from periscore.settings import read_settings

    settings, path = read_settings(), spool_file(folder)
    if not settings.database_url and path.parent.resolve() != settings.data_dir.resolve():
        raise PeriscoreError(
            "Set PERISCORE_DATABASE_URL to the database that the replica wrote to."
        )
    configure_logs(settings.log_level)
    with Spool(path) as spool, open_database(settings) as database:
        spool.retry_rejected()
        total = sum(iter(partial(spool.drain_batch, database, AlertPolicy(settings).receive), 0))
        with spool.transaction(write=False) as connection:
            rejected = sizes(connection)["rejected"]
    typer.echo(f"Stored {total - rejected:,} decisions")
    if rejected:
        raise PeriscoreError(f"{rejected:,} entries cannot be stored, and stay in {path}.")
