"""Training for Periscore. `train(frame, ...)` gives a model that can score and be saved."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from periscore.scoring.model import Model


def train(frame: Any, out: str | Path | None = None, **options: Any) -> "Model":
    """Train on a pandas or Polars frame, or a file, and write the bundle to `out` if given.

    The options are the fields of `periscore_training.options.Options`.
    """
    from periscore.scoring.bundle import check_replaceable
    from periscore.scoring.model import Model
    from periscore_training.options import Options
    from periscore_training.pipeline import train_bundle
    from periscore_training.tables.reader import Table

    if out is not None:
        check_replaceable(Path(out))
    model = Model(train_bundle([Table(frame)], Options(**options)))
    if out is not None:
        model.save(out)
    return model
