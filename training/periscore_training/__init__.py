"""Training for Periscore. `train(frame, ...)` gives a model that can score and be saved."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from periscore.inference.model import Model


def train(frame: Any, out: str | Path | None = None, **options: Any) -> "Model":
    """Train on a pandas or Polars frame, or a file, and write the bundle to `out` if given.

    The options are the fields of `periscore_training.options.Options`.
    """
    from periscore.inference.bundle import check_replaceable
    from periscore.inference.model import Model
    from periscore.tables.reader import Table
    from periscore_training.bundling.output import check_writable
    from periscore_training.options import Options
    from periscore_training.trainer import train_bundle

    if out is not None:
        check_replaceable(Path(out))
        check_writable(Path(out))
    model = Model(train_bundle([Table(frame)], Options(**options)))
    if out is not None:
        model.save(out)
    return model
