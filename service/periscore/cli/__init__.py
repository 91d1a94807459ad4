"""The command line. Heavy imports happen inside the commands that need them."""

import sys
from typing import Annotated

import typer

from periscore import __version__
from periscore.cli import access, export, features, models, push, score, service, simulate, training
from periscore.errors import PeriscoreError

TRAINING_PACKAGES = {"torch", "lightgbm", "onnx", "onnxscript", "sklearn", "scipy"}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in (service, simulate, features, training, score, push, export):
    app.add_typer(module.app)
app.add_typer(models.app, name="models")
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


def main() -> None:
    try:
        app(prog_name="periscore")
    except PeriscoreError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}"
        )
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_PACKAGES:
            raise
        sys.exit(
            f"Error: this command needs {error.name}, which comes with the `train` extra. "
            'In Periscore\'s folder, run: pip install ".[train]"'
        )
