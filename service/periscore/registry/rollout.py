"""What is in force: the live model, the shadow, and the rate at which they flag."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from periscore.errors import PeriscoreError
from periscore.inference.manifest import MAX_FPR, Manifest
from periscore.wording import percent


@dataclass(frozen=True)
class Rate:
    """A share of ordinary rows, or a share of honest merchants in 30 days.

    With neither, it is whatever the model itself promises.
    """

    fpr: float | None = None
    alert_rate: float | None = None

    def of(self, manifest: Manifest) -> Rate:
        """The rate that this model works at, with exactly one of the two set."""
        if self.fpr or (self.alert_rate and manifest.alert_curve):
            return self
        return Rate(alert_rate=manifest.alert_rate) if manifest.alert_rate else Rate(manifest.fpr)

    def fpr_of(self, manifest: Manifest) -> float:
        rate = self.of(manifest)
        if rate.alert_rate and rate.alert_rate != manifest.alert_rate:
            return manifest.fpr_for(rate.alert_rate) or manifest.fpr
        return rate.fpr or manifest.fpr

    def alert_rate_of(self, manifest: Manifest) -> float | None:
        rate = self.of(manifest)
        return rate.alert_rate or manifest.alert_rate_for(rate.fpr_of(manifest))

    def per_merchant(self, manifest: Manifest) -> bool:
        """Whether people think of this model in its alert rate."""
        return bool(manifest.alert_rate or self.of(manifest).alert_rate)

    def carried(self, old: Manifest, new: Manifest) -> Rate:
        """The rate that keeps the promise in force when `new` takes over from `old`.

        A model that scores after every transaction sees far more rows than a daily one, so with
        such a model only the alert rate carries over. Where one of the two cannot tell its alert
        rate, `new` works at its own.
        """
        rate = self.of(old)
        if rate.alert_rate or new.alert_rate:
            rate = Rate(alert_rate=rate.alert_rate_of(old)).of(new)
        return Rate() if rate == Rate().of(new) else rate

    def check(self, manifest: Manifest) -> None:
        if self.fpr is not None and not 0 < self.fpr <= MAX_FPR:
            raise PeriscoreError(
                f"The false-positive rate must be above 0 and at most {MAX_FPR:.0%}."
            )
        if self.alert_rate is None:
            return
        if manifest.alert_curve is None:
            raise PeriscoreError(
                "This model cannot tell its alert rate, which takes a training table with merchant "
                "ids and dates. Give a false-positive rate."
            )
        if not 0 < self.alert_rate <= (most := manifest.alert_curve.alert_rate[-1]):
            raise PeriscoreError(f"The alert rate must be above 0 and at most {percent(most)}.")

    def __str__(self) -> str:
        if self.alert_rate:
            return f"{percent(self.alert_rate)} of honest merchants in 30 days"
        return f"{percent(self.fpr)} of ordinary rows" if self.fpr else "the model's own rate"


class Rollout(BaseModel):
    """`id` rises with every change. `earlier` is the stack that rollbacks return along."""

    id: int = 0
    live: str | None = None
    shadow: str | None = None
    fpr: float | None = None
    alert_rate: float | None = None
    earlier: list[str] = []

    @property
    def rate(self) -> Rate:
        return Rate(self.fpr, self.alert_rate)

    def fpr_of(self, manifest: Manifest) -> float:
        """The false-positive rate at which this model scores while it is live."""
        return self.rate.fpr_of(manifest)

    def at(self, rate: Rate) -> Self:
        return self.model_copy(update=vars(rate))

    def promoting(self, model_id: str) -> Self:
        replaced = [self.live] if self.live and self.live != model_id else []
        return self._with_live(model_id, [*self.earlier, *replaced])

    def rolling_back(self) -> Self:
        return self._with_live(self.earlier[-1], self.earlier[:-1])

    def _with_live(self, live: str, earlier: list[str]) -> Self:
        shadow = None if self.shadow == live else self.shadow
        return self.model_copy(update={"live": live, "shadow": shadow, "earlier": earlier})
