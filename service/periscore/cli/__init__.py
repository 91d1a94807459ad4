"""The command line. Heavy imports happen inside the commands that need them."""

import gc
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from periscore import __version__
from periscore.cli import (
    access,
    export,
    features,
    ingest,
    labels,
    models,
    push,
    score,
    service,
    simulate,
    training,
)
from periscore.errors import PeriscoreError

TRAINING_PACKAGES = {"torch", "lightgbm", "onnx", "sklearn", "scipy"}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in (service, simulate, features, training, score, ingest, push, export):
    app.add_typer(module.app)
app.add_typer(models.app, name="models")
app.add_typer(labels.app, name="labels")
app.add_typer(access.keys_app, name="keys")
app.add_typer(access.users_app, name="users")
app.add_typer(service.spool_app, name="spool")


def show_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def periscore(
    _version: Annotated[
        bool, typer.Option("--version", callback=show_version, is_eager=True)
    ] = False,
) -> None:
    """Merchant-fraud scoring from few labels and gappy features."""


def complaint(error: BaseException) -> str | None:
    """The message for an error that the user can put right."""
    match error:
        case OSError(filename=str() | Path()):
            return f"Error: {error.filename}: {error.strerror}"
        case PeriscoreError() | OSError():
            return f"Error: {error}"
        case ModuleNotFoundError() if error.name in TRAINING_PACKAGES:
            return (
                f"Error: this command needs {error.name}, which comes with the `train` extra. "
                'In Periscore\'s folder, run: pip install ".[train]"'
            )
    return None


def main() -> None:
    # Leaving by exception removes scratch folders.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    gc.set_threshold(100_000)  # or imports spend much of their time on collections
    try:
        app(prog_name="periscore")
    except Exception as error:
        if (message := complaint(error)) is None:
            raise
        sys.exit(message)
