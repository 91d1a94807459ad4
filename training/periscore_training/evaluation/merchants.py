"""What a set of flags does to merchants: who is caught, how soon, and who is troubled for nothing."""

from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import BaseModel

from periscore.inference.manifest import Estimate
from periscore.intervals import weighted_count, wilson
from periscore_training.data.months import MONTH_DAYS, Months
from periscore_training.evaluation.labelled import Labelled
from periscore_training.evaluation.metrics import Flags, Numbers, median, ranked, share
from periscore_training.evaluation.outcomes import MERCHANT, outcomes


class MerchantFigures(BaseModel):
    """`honest_alerted` is a share of merchants with no fraud, within `honest_days` days, or ever.

    `stopped` is the share of a merchant's fraudulent money that came after its alert, averaged over
    merchants. `hours_to_alert` is the median among those caught.
    """

    fraudulent: int
    honest: int
    caught: Estimate | None
    hours_to_alert: Estimate | None
    stopped: Estimate | None
    money: float | None
    money_stopped: float | None
    honest_alerted: Estimate | None
    honest_days: int | None
    alerts_a_day: Estimate | None


class Merchants:
    """A table's fraudulent merchants and its honest merchant-months.

    Sampled rows do not show a merchant's whole month, so each is then a weighted case of its own.
    """

    def __init__(self, labelled: Labelled, transactions: pl.DataFrame | None = None) -> None:
        rows = labelled.rows
        if rows.sampled:
            rows = replace(rows, merchant=np.arange(len(rows)), dated=False)
            labelled, transactions = replace(labelled, rows=rows), None
        self._labelled, self._money, self.rows = labelled, transactions, rows
        self.frauds = Months(replace(rows, dated=False), rows.since_fraud)
        self.honest = Months(rows, ~rows.of_fraudulent_merchant)
        self._starts = self._fraud_starts()

    def _fraud_starts(self) -> pl.DataFrame:
        first_rows = (
            self._labelled.timeline(self.rows.fraud).group_by(MERCHANT).min().sort(MERCHANT)
        )
        if self._money is None:
            return first_rows.select(MERCHANT, time="since")
        paid = self._money.group_by(MERCHANT).agg(paid=pl.col("time").min())
        return first_rows.join(paid, MERCHANT, "left", maintain_order="left").select(
            MERCHANT, time=pl.min_horizontal("time", pl.coalesce("paid", "since"))
        )

    def outcomes(self, flagged: Flags) -> pl.DataFrame:
        flags = self._labelled.timeline(flagged & self.rows.since_fraud).select(MERCHANT, "time")
        found = outcomes(self._starts, flags, self._money)
        return found.with_columns(weight=self.frauds.first(self.rows.weight))

    def honest_alerted(self, flagged: Flags) -> Estimate | None:
        honest = self.honest
        return share(honest.peaks(flagged), honest.merchant, honest.first(self.rows.weight))

    def threshold(self, scores: Numbers, rate: float) -> float:
        """The lowest score that at most this share of honest merchant-months exceed."""
        peaks, weight = ranked(self.honest.peaks(scores)), self.honest.first(self.rows.weight)
        level = min(max(1 - rate - 1e-12, 0), 1)
        return float(np.quantile(peaks, level, weights=weight, method="inverted_cdf"))

    def flagged_at(self, scores: Numbers, rate: float) -> Flags:
        return ranked(scores) > self.threshold(scores, rate)

    def figures(self, flagged: Flags) -> MerchantFigures:
        found, dated = self.outcomes(flagged), self.rows.dated
        caught = found["caught"].to_numpy()
        priced = found.drop_nulls("money") if self._money is not None else found.clear()
        stopped = priced["stopped"].to_numpy() if len(priced) else None
        return MerchantFigures(
            fraudulent=len(found),
            honest=len(np.unique(self.honest.merchant)),
            caught=share(caught, found[MERCHANT].to_numpy(), found["weight"].to_numpy()),
            hours_to_alert=median(found["hours"].drop_nulls().to_numpy()) if dated else None,
            stopped=None if stopped is None else wilson(stopped.mean(), len(stopped)),
            money=None if stopped is None else float(priced["money"].sum()),
            money_stopped=None if stopped is None else float(priced["money_stopped"].sum()),
            honest_alerted=self.honest_alerted(flagged),
            honest_days=self.honest.days,
            alerts_a_day=self._alerts_a_day(flagged) if dated else None,
        )

    def _alerts_a_day(self, flagged: Flags) -> Estimate:
        """A flag opens an alert unless its merchant had another flag in the 30 days before."""
        merchant, day = self.rows.merchant[flagged], self.rows.day[flagged]
        order = np.lexsort((day, merchant))
        opens = np.diff(merchant[order], prepend=-1) != 0
        opens |= np.diff(day[order], prepend=0) > MONTH_DAYS
        days = np.ptp(np.floor(self.rows.day)) + 1
        value, low, high = weighted_count([1 / days] * int(opens.sum()), 1 / days)
        return Estimate(value=value, low=low, high=high)
