"""PIA-WAL's hyperparameters."""

from dataclasses import dataclass

from periscore_training.nn.learner import LearnerSettings


@dataclass(frozen=True)
class GanSettings:
    """`steps` is the generator's steps an epoch. With none there is no generator.

    `unit_range` scales rows to 0..1 and ends the generator with a LeakyReLU, as the authors did.
    Otherwise rows stay standardised, on which a short run is much steadier.
    """

    noise: int = 32
    generator: tuple[int, ...] = (128, 128)
    unit_range: bool = False
    critic: tuple[int, ...] = (128, 64)
    critic_steps: int = 5
    penalty: float = 10.0
    learning_rate: float = 5e-4
    batch: int = 128
    steps: int = 100


@dataclass(frozen=True)
class PiaWalSettings:
    """An epoch is `steps` batches, or one pass over the normal rows if that is None.

    `hard_share` of each normal batch is drawn in proportion to the cube of the score, so that the
    few rows that top the ranking are seen at all. `peripheral` and `quality` switch the paper's
    two weights.
    """

    learner: LearnerSettings = LearnerSettings()
    gan: GanSettings = GanSettings()
    margin: float = 5.0
    l2: float = 0.003
    hard_share: float = 0.1
    learning_rate: float = 1e-3
    annealed: bool = True
    batch: int = 128
    epochs: int = 6
    steps: int | None = 250
    patience: int | None = None
    peripheral: bool = True
    quality: bool = True


PAPER = PiaWalSettings(
    learner=LearnerSettings(members=1, hidden=20, bins=0, max_hidden_share=0, max_swapped_share=0),
    gan=GanSettings(
        generator=(512, 512, 512), unit_range=True, learning_rate=1e-4, batch=256, steps=1000
    ),
    l2=0.01,
    hard_share=0.0,
    learning_rate=1e-4,
    annealed=False,
    epochs=30,
    steps=None,
    patience=2,
)
