"""Commands for the model registry."""

from typing import TYPE_CHECKING, Annotated

import typer

from periscore.cli.database import operator, transaction
from periscore.cli.terminal import ModelFolder, show
from periscore.errors import PeriscoreError

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from periscore.registry.rollout import Rate

app = typer.Typer(no_args_is_help=True, help="Register models and roll them out.")

Replaces = Annotated[
    str | None,
    typer.Option("--from", metavar="ID", help="Refuse unless this is the model being replaced."),
]
Fpr = Annotated[float | None, typer.Option(help="Flag this share of ordinary rows from now on.")]
AlertRate = Annotated[
    float | None, typer.Option(help="Alert this share of honest merchants in 30 days from now on.")
]
OwnRate = Annotated[
    bool, typer.Option("--own-rate", help="Use the rate that the model was trained for.")
]


def chosen_rate(fpr: float | None, alert_rate: float | None, *, own: bool) -> Rate | None:
    from periscore.registry.rollout import Rate

    given = (fpr is not None) + (alert_rate is not None) + own
    if given > 1:
        raise PeriscoreError("Give only one of --fpr, --alert-rate and --own-rate.")
    return Rate(fpr, alert_rate) if given else None


def id_of(connection: Connection, id_or_name: str | None) -> str | None:
    from periscore.registry import store

    return None if id_or_name is None else store.find(connection, id_or_name)


def in_force(connection: Connection) -> tuple[str | None, str]:
    """The live model's id, and a sentence with its rate."""
    from periscore.registry import rollouts, store

    rollout = store.rollout(connection)
    return rollout.live, rollouts.in_force(connection, rollout)


def announce(live: str | None, sentence: str) -> None:
    typer.echo(f"{live} is live")
    typer.echo(sentence, err=True)


@app.command()
def add(
    model: ModelFolder,
    name: Annotated[
        str | None, typer.Option(help="What to call it. By default, its own name or its folder's.")
    ] = None,
    promote: Annotated[
        bool, typer.Option("--promote", help="Make it live too, at the rate in force.")
    ] = False,
) -> None:
    """Check a bundle, store it in the database, and print its id."""
    from periscore.inference.bundle import Bundle
    from periscore.inference.scorer import Scorer
    from periscore.registry import rollouts, store

    bundle = Scorer(Bundle.read(model)).bundle
    with transaction() as connection:
        store.add(connection, bundle, name)
        if promote:
            rollouts.promote(connection, bundle.id, operator())
        _, sentence = in_force(connection)
    typer.echo(bundle.id)
    if promote:
        typer.echo(sentence, err=True)


@app.command("list")
def list_models() -> None:
    """Show the registered models, oldest first, each with the rate that it was trained for."""
    from periscore.registry import store

    with transaction(write=False) as connection:
        models, rollout = store.listing(connection)
    states = {rollout.live: "live", rollout.shadow: "shadow"}
    show(
        ["ID", "STATE", "KIND", "FEATURES", "FPR", "ADDED", "NAME"],
        (
            [
                model.id,
                states.get(model.id, "-"),
                model.manifest.training.model
                + " (simulated data)" * model.manifest.training.simulated,
                len(model.manifest.features),
                f"{model.manifest.fpr:.3g}",
                f"{model.added_at:%Y-%m-%d %H:%M} UTC",
                model.name or "-",
            ]
            for model in models
        ),
    )
    for model in models:
        if model.id == rollout.live:
            typer.echo(f"In force: {rollout.rate.of(model.manifest)}", err=True)


@app.command()
def shadow(
    model: Annotated[str | None, typer.Argument(metavar="ID", help="An id or a name.")] = None,
    off: Annotated[
        bool, typer.Option("--off", help="Stop the shadow. With ID, only if it is that model.")
    ] = False,
    replaces: Replaces = None,
) -> None:
    """Score a sample of traffic with a model, without raising alerts."""
    from periscore.registry import rollouts

    if not (model or off):
        raise PeriscoreError("Give either a model's id or --off.")
    if off:
        model, replaces = None, model or replaces
    with transaction() as connection:
        model_id = id_of(connection, model)
        rollouts.shadow(connection, model_id, operator(), replaces=id_of(connection, replaces))
    typer.echo("There is no shadow now" if off else f"{model_id} is the shadow")


@app.command()
def promote(
    model: Annotated[str, typer.Argument(metavar="ID", help="An id or a name.")],
    replaces: Replaces = None,
    fpr: Fpr = None,
    alert_rate: AlertRate = None,
    own_rate: OwnRate = False,
) -> None:
    """Make a model live. The rate in force stays, unless you give another."""
    from periscore.registry import rollouts, store

    rate = chosen_rate(fpr, alert_rate, own=own_rate)
    with transaction() as connection:
        model_id, replaces = store.find(connection, model), id_of(connection, replaces)
        rollouts.promote(connection, model_id, operator(), replaces=replaces, rate=rate)
        outcome = in_force(connection)
    announce(*outcome)


@app.command()
def rollback(
    model: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="The model to go back to. With it, a repeat is safe."),
    ] = None,
    replaces: Replaces = None,
) -> None:
    """Go back to the model that was live before."""
    from periscore.registry import rollouts

    with transaction() as connection:
        to, replaces = id_of(connection, model), id_of(connection, replaces)
        rollouts.roll_back(connection, operator(), to=to, replaces=replaces)
        outcome = in_force(connection)
    announce(*outcome)
