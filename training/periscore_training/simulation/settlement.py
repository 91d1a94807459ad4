"""What follows from sales: disputes weeks later, and payouts."""

from collections import defaultdict

import numpy as np
import polars as pl

from periscore_training.simulation.merchants import Population

MIN_DISPUTE_DAYS = 5
MORNING = (6, 9)


class Settlement:
    """Is given each day's transactions in turn. `merchant` is a number, and `hour` the time."""

    def __init__(self, people: Population) -> None:
        self._people = people
        self._balance = np.zeros(len(people.mcc))
        self._disputes: dict[int, list[pl.DataFrame]] = defaultdict(list)

    def disputes(self, day: int, sales: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        """Those that arrive today. Today's sales are disputed three weeks later, on average."""
        disputed = sales.filter("disputed", type="payment", status="approved")
        delay = MIN_DISPUTE_DAYS + rng.gamma(2, 8, len(disputed)).astype(int)
        disputed = disputed.with_columns(
            type=pl.lit("dispute"), hour=rng.uniform(0, 24, len(delay))
        )
        for days in np.unique(delay).tolist():
            self._disputes[day + days].append(disputed.filter(delay == days))
        return pl.concat([disputed.clear(), *self._disputes.pop(day, [])])

    def payouts(self, day: int, today: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        """Each is the whole balance: in the morning by schedule, or hours after the last sale."""
        people, count = self._people, len(self._balance)
        settled = today.filter(status="approved")
        merchant, hour = settled["merchant"].to_numpy(), settled["hour"].to_numpy()
        net = settled["amount"].to_numpy() * np.where(settled["type"] == "payment", 1, -1)
        in_fraud = people.frauds.active(day)
        hurried = (
            people.pays_out_at_once
            | (in_fraud & people.frauds.cashes_out & (rng.random(count) < 0.7))
            | (people.lookalikes.active(day) & people.lookalikes.cashes_out)
        )
        last = np.zeros(count)
        np.maximum.at(last, merchant, hour)
        soon = last + np.minimum(rng.uniform(0, 3, count), (24 - last) / 2)
        paid_at = np.where(hurried, soon, rng.uniform(*MORNING, count))
        due = self._balance + np.bincount(merchant, net * (hour < paid_at[merchant]), count)
        scheduled = (day + np.arange(count)) % people.payout_days == 0
        paid = np.flatnonzero((hurried | scheduled) & (due >= 1))
        self._balance += np.bincount(merchant, net, count)
        self._balance[paid] -= due[paid]
        fraudulent = day > people.frauds.start
        fraudulent[merchant[(settled["label"] == 1).to_numpy() & (hour < paid_at[merchant])]] = True
        return pl.DataFrame(
            {
                "merchant": paid,
                "hour": paid_at[paid],
                "amount": due[paid],
                "label": (fraudulent & in_fraud)[paid].astype(np.int8),
            }
        ).with_columns(type=pl.lit("payout"), status=pl.lit("approved"))
