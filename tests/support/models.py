"""Quick training."""

from dataclasses import replace

from periscore.inference.model import Model
from periscore.progress import silent
from periscore.tables.reader import Table
from periscore_training.data.dataset import read_dataset
from periscore_training.detectors.choice import PRESETS
from periscore_training.detectors.run import processor
from periscore_training.options import Options
from periscore_training.trainer import prepare, train_bundle

DEFAULT = PRESETS["default"]
QUICK = replace(
    DEFAULT,
    imad=replace(
        DEFAULT.imad,
        imputer=(64, 64),
        roomy_imputer=(64, 64),
        projector=(32,),
        reconstructor=(32,),
        latent=16,
        min_steps=100,
        max_steps=200,
        learning_rate=3e-3,
    ),
    pia_wal=replace(
        DEFAULT.pia_wal, epochs=3, steps=150, gan=replace(DEFAULT.pia_wal.gan, steps=20)
    ),
    auto=replace(
        DEFAULT.auto,
        network=replace(DEFAULT.auto.network, min_steps=30, steps=30),
        forest=replace(DEFAULT.auto.forest, rounds=50, easy=5000),
        smooth_forest=replace(DEFAULT.auto.smooth_forest, rounds=40, easy=5000),
    ),
)


def train_quickly(*frames, **options):
    tables = [Table(frame.drop("cause", strict=False)) for frame in frames]
    return Model(train_bundle(tables, Options(**options), preset=QUICK))


def prepare_quickly(frame):
    """The rows split, and ImAD trained on them."""
    table, options = Table(frame.drop("cause", strict=False)), Options(device="cpu")
    with processor("default"):
        return prepare(*read_dataset([table], options), options, QUICK, silent)
