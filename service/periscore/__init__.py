"""Periscore: merchant-fraud scoring. `periscore.load(path).score(rows)` scores from Python."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from periscore.inference.model import Model

__version__ = "0.2.0"


def load(path: str | Path) -> "Model":
    """Open and check the model bundle in a folder."""
    from periscore.inference.bundle import Bundle
    from periscore.inference.model import Model

    return Model(Bundle.read(Path(path)))
