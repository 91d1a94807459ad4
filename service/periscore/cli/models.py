"""Commands for the model registry."""

from typing import Annotated

import typer

from periscore.cli.database import operator, transaction
from periscore.cli.terminal import ModelFolder, show
from periscore.errors import PeriscoreError

app = typer.Typer(no_args_is_help=True, help="Register models and roll them out.")

ModelId = Annotated[str, typer.Argument(metavar="ID")]


@app.command()
def add(
    model: ModelFolder,
    promote: Annotated[bool, typer.Option("--promote", help="Make it live too.")] = False,
) -> None:
    """Check a bundle, store it in the database, and print its id."""
    from periscore.inference.bundle import Bundle
    from periscore.inference.scorer import Scorer
    from periscore.registry import rollouts, store

    bundle = Scorer(Bundle.read(model)).bundle
    with transaction() as connection:
        store.add(connection, bundle)
        if promote:
            rollouts.promote(connection, bundle.id, operator())
    typer.echo(bundle.id)


@app.command("list")
def list_models() -> None:
    """Show the registered models, oldest first."""
    from periscore.registry import store

    with transaction(write=False) as connection:
        rollout = store.rollout(connection)
        models = [store.describe(connection, id_) for id_ in store.ids(connection)]
    states = {rollout.live: "live", rollout.shadow: "shadow"}
    show(
        ["ID", "STATE", "KIND", "FEATURES", "FPR", "ADDED"],
        (
            [
                model.id,
                states.get(model.id, "-"),
                model.manifest.training.model
                + " (simulated data)" * model.manifest.training.simulated,
                len(model.manifest.features),
                model.manifest.fpr,
                f"{model.added_at:%Y-%m-%d %H:%M} UTC",
            ]
            for model in models
        ),
    )


@app.command()
def shadow(
    model_id: Annotated[str | None, typer.Argument(metavar="ID")] = None,
    off: Annotated[bool, typer.Option("--off", help="Stop shadowing.")] = False,
) -> None:
    """Score a sample of traffic with a model, without raising alerts."""
    from periscore.registry import rollouts

    if bool(model_id) == off:
        raise PeriscoreError("Give either a model's id or --off.")
    with transaction() as connection:
        rollouts.shadow(connection, model_id, operator())
    typer.echo("There is no shadow now" if off else f"{model_id} is the shadow")


@app.command()
def promote(model_id: ModelId) -> None:
    """Make a model live."""
    from periscore.registry import rollouts

    with transaction() as connection:
        rollouts.promote(connection, model_id, operator())
    typer.echo(f"{model_id} is live")


@app.command()
def rollback() -> None:
    """Go back to the model that was live before."""
    from periscore.registry import rollouts

    with transaction() as connection:
        model_id = rollouts.roll_back(connection, operator())
    typer.echo(f"{model_id} is live")
