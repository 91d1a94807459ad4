"""Quick training."""

from dataclasses import replace

from periscore.inference.model import Model
from periscore.tables.reader import Table
from periscore_training.detectors.choice import PRESETS
from periscore_training.options import Options
from periscore_training.trainer import train_bundle

DEFAULT = PRESETS["default"]
QUICK = replace(
    DEFAULT,
    imad=replace(
        DEFAULT.imad,
        imputer=(64, 64),
        projector=(32,),
        reconstructor=(32,),
        latent=16,
        max_steps=400,
    ),
    pia_wal=replace(
        DEFAULT.pia_wal, epochs=3, steps=150, gan=replace(DEFAULT.pia_wal.gan, steps=20)
    ),
    auto=replace(
        DEFAULT.auto,
        network=replace(DEFAULT.auto.network, steps=60),
        forest=replace(DEFAULT.auto.forest, rounds=50, easy=5000),
    ),
)


def train_quickly(*frames, **options):
    tables = [Table(frame.drop("cause", strict=False)) for frame in frames]
    return Model(train_bundle(tables, Options(**options), preset=QUICK))
