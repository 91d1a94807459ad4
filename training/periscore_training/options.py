"""What a user can choose about training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from periscore.errors import PeriscoreError
from periscore.inference.manifest import MAX_FPR, MAX_NAME_LENGTH
from periscore.inference.recipe import Recipe

ModelName = Literal["auto", "pia-wal", "imad"]
PresetName = Literal["default", "paper"]
DeviceName = Literal["auto", "cpu", "cuda"]

DEFAULT_FPR, DEFAULT_ALERT_RATE = 0.01, 0.02


@dataclass(frozen=True)
class Options:
    """A column that is not named is looked for as `label`, `merchant_id`, `date` or `sample_weight`.

    With neither `fpr` nor `alert_rate`, a table of live rows gets the default `alert_rate`, and any
    other the default `fpr`. `descriptions` say what columns mean, by their names. `recipe` is for
    rows that were taken out of a table of `periscore features`, and so lost their own.
    """

    label: str | None = None
    id: str | None = None
    time: str | None = None
    weight: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    model: ModelName = "auto"
    preset: PresetName = "default"
    fpr: float | None = None
    alert_rate: float | None = None
    hidden_fraud: float = 0.0
    seed: int = 0
    device: DeviceName = "auto"
    simulated: bool = False
    name: str | None = None
    recipe: Recipe | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, choices in (("model", ModelName), ("preset", PresetName), ("device", DeviceName)):
            if getattr(self, name) not in get_args(choices):
                raise PeriscoreError(f"--{name} must be one of {', '.join(get_args(choices))}.")
        for name, rate in (("fpr", self.fpr), ("alert-rate", self.alert_rate)):
            if rate is not None and not 0 < rate <= MAX_FPR:
                raise PeriscoreError(f"--{name} must be above 0 and at most {MAX_FPR}, not {rate}.")
        if self.fpr and self.alert_rate:
            raise PeriscoreError("Give --fpr or --alert-rate, not both: each sets the threshold.")
        if not 0 <= self.hidden_fraud < MAX_FPR:
            raise PeriscoreError(f"--hidden-fraud must be from 0 to 0.5, not {self.hidden_fraud}.")
        if not 0 <= self.seed < 2**63:
            raise PeriscoreError(f"--seed must be from 0 to 2^63 - 1, not {self.seed}.")
        if self.name is not None and not (
            self.name.strip() and self.name.isprintable() and len(self.name) <= MAX_NAME_LENGTH
        ):
            raise PeriscoreError(f"--name must be 1 to {MAX_NAME_LENGTH} printable characters.")
