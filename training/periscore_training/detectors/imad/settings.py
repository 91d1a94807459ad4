"""ImAD's hyperparameters."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ImadSettings:
    """Hidden widths of the three networks, the weights of the objective's terms, and the run.

    `alpha`, `beta` and `lambda_` are the paper's. `recovery` weighs the error on cells that were
    hidden on purpose, up to `max_hidden_share` of a row's. `local` is the weight in the score of
    the distance to the nearest cluster of ordinary rows, beside the norm of the projection.
    `roomy_imputer` is for a table with rows enough to fill it, and few enough features to afford it.
    """

    imputer: tuple[int, ...] = (128, 128)
    roomy_imputer: tuple[int, ...] = (256, 256)
    imputer_bias: bool = True
    projector: tuple[int, ...] = (128,)
    reconstructor: tuple[int, ...] = (128,)
    latent: int = 128
    normal_deviation: float = 0.5
    sinkhorn_epsilon: float = 0.01
    alpha: float = 1.0
    beta: float = 1.0
    lambda_: float = 30.0
    recovery: float = 30.0
    pseudo_abnormal: bool = True
    max_hidden_share: float = 0.6
    local: float = 0.8
    learning_rate: float = 1e-3
    annealed: bool = True
    batch: int = 128
    epochs: int = 20
    min_steps: int = 200
    max_steps: int | None = 1500


PAPER = ImadSettings(
    imputer=(512, 512),
    roomy_imputer=(512, 512),
    imputer_bias=False,
    projector=(512, 256),
    reconstructor=(200,),
    lambda_=1.0,
    recovery=1.0,
    local=0.0,
    learning_rate=1e-4,
    annealed=False,
    batch=256,
    epochs=30,
    min_steps=1,
    max_steps=None,
)
