"""Drawing each day's transactions from the merchants' habits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from periscore_training.simulation.merchants import Population, Real

COUNTRIES = pl.Series(["DE", "FR", "NL", "GB", "US", "PL", "TR", "BR"])
SATURDAY = 5
# Each merchant's regular payers have a block of ids, whose first few are its ring.
PAYER_BLOCK, RING_SIZE = 1000, 4


@dataclass(frozen=True)
class Scenario:
    merchants: int = 2000
    days: int = 90
    start: date = date(2026, 1, 1)
    fraud_share: float = 0.03
    seed: int = 0


class Simulation:
    """The same scenario always gives the same merchants and transactions."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        rng = np.random.default_rng(scenario.seed)
        self._people = Population(scenario.merchants, scenario.days, scenario.fraud_share, rng)
        digits = max(len(str(scenario.merchants)), 4)
        self._ids = "m-" + pl.Series(range(1, scenario.merchants + 1)).cast(pl.String).str.zfill(
            digits
        )

    def truth(self) -> pl.DataFrame:
        """The fraudulent merchants, their kinds, and the first and last days of their fraud."""
        people, start = self._people, np.datetime64(self.scenario.start)
        merchants = {
            "merchant_id": self._ids,
            "kind": people.scheme.astype(str),
            "first_date": start + people.start,
            "date": start + np.minimum(people.end, self.scenario.days) - 1,
        }
        return pl.DataFrame(merchants).filter(pl.col("kind") != "")

    def days(self) -> Iterator[pl.DataFrame]:
        for day in range(self.scenario.days):
            rng = np.random.default_rng([self.scenario.seed, day + 1])
            today = self.scenario.start + timedelta(days=day)
            honest = self._people.honest_day(day, weekend=today.weekday() >= SATURDAY, rng=rng)
            parts = [
                self._draw(habits, today, rng).with_columns(label=pl.lit(label, pl.Int8))
                for label, habits in enumerate([honest, self._people.fraud_day(day)])
            ]
            yield pl.concat(parts).sort("time", maintain_order=True)

    def _draw(self, habits: dict[str, Real], today: date, rng: np.random.Generator) -> pl.DataFrame:
        merchant = np.repeat(np.arange(len(self._ids)), rng.poisson(habits["rate"]))
        count = len(merchant)

        def happens(habit: str) -> np.typing.NDArray[np.bool_]:
            return rng.random(count) < habits[habit][merchant]

        amount = habits["ticket"][merchant] * rng.lognormal(0, habits["spread"][merchant])
        amount = np.where(happens("round"), np.ceil(amount / 10) * 10, np.ceil(amount * 100) / 100)
        hour = np.where(
            happens("night"), rng.uniform(0, 6, count), rng.triangular(6, 15, 24, count)
        )
        regulars = np.clip(self._people.habits["rate"] * 12, 20, PAYER_BLOCK).astype(int)[merchant]
        in_ring = happens("ring")
        known = merchant * PAYER_BLOCK + rng.integers(np.where(in_ring, RING_SIZE, regulars))
        payer = np.where(in_ring | happens("regular"), known, rng.integers(10**10, 10**11, count))
        abroad = rng.integers(1, len(COUNTRIES), count)
        seconds = (hour * 3600).astype("timedelta64[s]")
        return pl.DataFrame(
            {
                "merchant_id": self._ids[merchant],
                "time": (np.datetime64(today) + seconds).astype("datetime64[us]"),
                "amount": amount,
                "payer": "p-" + pl.Series(payer).cast(pl.String),
                "status": pl.Series(["approved", "declined"])[happens("decline").astype(int)],
                "refund": happens("refund"),
                "channel": pl.Series(["in_person", "online"])[happens("online").astype(int)],
                "country": COUNTRIES[np.where(happens("foreign"), abroad, 0)],
                "mcc": self._people.mcc[merchant],
            }
        )
