"""Drawing each day's transactions from the merchants' habits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from periscore_training.simulation.kinds import RATES
from periscore_training.simulation.merchants import Habits, Population
from periscore_training.simulation.settlement import Settlement

COUNTRIES = pl.Series(["DE", "FR", "NL", "GB", "US", "PL", "TR", "BR"])
CURRENCIES, WORTH = pl.Series(list(RATES)), np.array(list(RATES.values()))
MINOR_UNITS = np.where(CURRENCIES == "JPY", 1, 100)
SATURDAY = 5
# Each merchant's regular payers have a block of ids, whose first few are its ring.
PAYER_BLOCK, RING_SIZE = 1000, 4


@dataclass(frozen=True)
class Scenario:
    """Without `currencies`, every merchant trades in the first currency."""

    merchants: int = 2000
    days: int = 90
    start: date = date(2026, 1, 1)
    fraud_share: float = 0.03
    seed: int = 0
    currencies: bool = False


def currency_rates() -> pl.DataFrame:
    return pl.DataFrame({"currency": CURRENCIES, "rate": WORTH})


class Simulation:
    """The same scenario always gives the same merchants and transactions."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        rng = np.random.default_rng(scenario.seed)
        self._people = Population(scenario.merchants, scenario.days, scenario.fraud_share, rng)
        self._currency = self._people.currency * scenario.currencies
        digits = max(len(str(scenario.merchants)), 4)
        numbers = pl.Series(range(1, scenario.merchants + 1)).cast(pl.String)
        self._ids = "m-" + numbers.str.zfill(digits)

    def truth(self) -> pl.DataFrame:
        """The fraudulent merchants, their kinds, and the first and last days of their fraud."""
        frauds, start = self._people.frauds, np.datetime64(self.scenario.start)
        last = np.minimum(frauds.start + frauds.length, self.scenario.days) - 1
        merchants = {
            "merchant_id": self._ids,
            "kind": frauds.kind,
            "first_date": start + frauds.start.astype("timedelta64[D]"),
            "date": start + last.astype("timedelta64[D]"),
        }
        return pl.DataFrame(merchants).filter(pl.col("kind") != "")

    def days(self) -> Iterator[pl.DataFrame]:
        """Each day's transactions in order of time. A fraud's payouts and disputes are labelled too."""
        people, settlement = self._people, Settlement(self._people)
        for day in range(self.scenario.days):
            rng = np.random.default_rng([self.scenario.seed, day + 1])
            today = self.scenario.start + timedelta(days=day)
            usual = people.honest_day(day, weekend=today.weekday() >= SATURDAY, rng=rng)
            streams = [(usual, 0), (people.lookalike_day(day), 0), (people.fraud_day(day), 1)]
            sales = pl.concat(
                self._draw(habits, rng).with_columns(label=pl.lit(label, pl.Int8))
                for habits, label in streams
            )
            drawn = pl.concat([sales, settlement.disputes(day, sales, rng)])
            drawn = pl.concat([drawn, settlement.payouts(day, drawn, rng)], how="diagonal")
            yield self._records(drawn.sort("hour", maintain_order=True), today)

    def _records(self, drawn: pl.DataFrame, today: date) -> pl.DataFrame:
        merchant = drawn["merchant"].to_numpy()
        currency = self._currency[merchant]
        seconds = (drawn["hour"].to_numpy() * 3600).astype("timedelta64[s]")
        minor_units = MINOR_UNITS[currency]
        return drawn.select(
            pl.format(f"t-{today:%Y%m%d}-{{}}", pl.int_range(1, pl.len() + 1)).alias("id"),
            self._ids[merchant].alias("merchant_id"),
            pl.Series("time", (np.datetime64(today) + seconds).astype("datetime64[us]")),
            "type",
            pl.Series("amount", np.rint(drawn["amount"].to_numpy() * minor_units) / minor_units),
            CURRENCIES[currency].alias("currency"),
            *("payer", "status", "channel", "country"),
            self._people.mcc[merchant],
            "label",
        )

    def _draw(self, habits: Habits, rng: np.random.Generator) -> pl.DataFrame:
        merchant = np.repeat(np.arange(len(self._ids)), rng.poisson(habits["rate"]))
        count, currency = len(merchant), self._currency[merchant]

        def happens(habit: str) -> np.typing.NDArray[np.bool_]:
            return rng.random(count) < habits[habit][merchant]

        amount = habits["ticket"][merchant] * rng.lognormal(0, habits["spread"][merchant])
        step = np.where(happens("round"), 10, 1 / MINOR_UNITS[currency])
        hour = np.where(
            happens("night"), rng.uniform(0, 6, count), rng.triangular(6, 15, 24, count)
        )
        span = habits["hours"][merchant]
        hour = np.where(span > 0, habits["first_hour"][merchant] + span * rng.random(count), hour)
        regulars = np.clip(self._people.habits["rate"] * 12, 20, PAYER_BLOCK).astype(int)[merchant]
        in_ring = happens("ring")
        known = merchant * PAYER_BLOCK + rng.integers(np.where(in_ring, RING_SIZE, regulars))
        payer = np.where(in_ring | happens("regular"), known, rng.integers(10**10, 10**11, count))
        abroad = rng.integers(1, len(COUNTRIES), count)
        return pl.DataFrame(
            {
                "merchant": merchant,
                "hour": hour,
                "type": pl.Series(["payment", "refund"])[happens("refund").astype(int)],
                "amount": np.ceil(amount / WORTH[currency] / step) * step,
                "payer": "p-" + pl.Series(payer).cast(pl.String),
                "status": pl.Series(["approved", "declined"])[happens("decline").astype(int)],
                "channel": pl.Series(["in_person", "online"])[happens("online").astype(int)],
                "country": COUNTRIES[np.where(happens("foreign"), abroad, 0)],
                "disputed": happens("dispute"),
            }
        )
