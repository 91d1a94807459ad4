"""Who the simulated merchants are, and how each behaves on a given day."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

Real = NDArray[np.float64]

# Transactions a day, the median ticket and its spread, then shares of transactions.
TRADES = pl.DataFrame(
    [
        ("5411", 16.0, 28.0, 0.8, 0.02, 0.02, 0.010, 0.03, 0.05, 0.02, 0.60),  # grocer
        ("5812", 12.0, 35.0, 0.6, 0.05, 0.06, 0.005, 0.03, 0.15, 0.08, 0.35),  # restaurant
        ("5813", 10.0, 18.0, 0.7, 0.35, 0.15, 0.005, 0.05, 0.02, 0.10, 0.40),  # bar
        ("5541", 14.0, 45.0, 0.5, 0.10, 0.35, 0.003, 0.04, 0.01, 0.06, 0.45),  # fuel
        ("5651", 6.0, 60.0, 0.8, 0.04, 0.03, 0.090, 0.06, 0.60, 0.10, 0.20),  # clothes
        ("5732", 4.0, 160.0, 1.1, 0.05, 0.05, 0.050, 0.09, 0.70, 0.12, 0.10),  # electronics
        ("5816", 12.0, 7.0, 0.9, 0.22, 0.12, 0.020, 0.13, 1.00, 0.45, 0.30),  # digital goods
        ("7230", 4.0, 45.0, 0.4, 0.00, 0.45, 0.005, 0.02, 0.05, 0.01, 0.70),  # salon
    ],
    [
        *("mcc", "rate", "ticket", "spread", "night", "round", "refund", "decline"),
        *("online", "foreign", "regular"),
    ],
    orient="row",
)
SHARES = ("night", "round", "refund", "decline", "online", "foreign", "regular")
HONEST_KINDS = {
    "ordinary": 0.8,
    "seasonal": 0.05,
    "high_ticket": 0.05,
    "new": 0.05,
    "growing": 0.05,
}


@dataclass(frozen=True)
class Scheme:
    """A fraud's extra transactions, at full strength.

    `rate` and `ticket` multiply the merchant's own, and `shares` replace its own. `ring` is the
    share that comes from a few accomplices.
    """

    days: tuple[int, int]
    rate: float
    ticket: float
    shares: dict[str, float]
    ring: float = 0.0


SCHEMES = {
    "bust_out": Scheme((4, 10), 1.6, 3.0, {"regular": 0.0, "decline": 0.15, "online": 0.8}),
    "card_testing": Scheme(
        (2, 6),
        2.0,
        0.08,
        {"regular": 0.0, "decline": 0.5, "night": 0.4, "foreign": 0.5, "online": 1},
    ),
    "laundering": Scheme(
        (8, 20), 0.9, 1.6, {"night": 0.35, "foreign": 0.5, "online": 1, "round": 0.4, "refund": 0}
    ),
    "collusive_cash_out": Scheme((6, 16), 0.5, 5.0, {"round": 0.75, "refund": 0.0}, ring=0.9),
    "refund_abuse": Scheme((6, 16), 0.4, 1.8, {"refund": 0.75}, ring=0.6),
}


class Population:
    """`start` and `end` are the days, counted from 0, of a merchant's fraud or honest burst."""

    def __init__(self, count: int, days: int, fraud_share: float, rng: np.random.Generator) -> None:
        trades = TRADES[rng.integers(len(TRADES), size=count)]
        self.mcc = trades["mcc"]
        self.kind = rng.choice(list(HONEST_KINDS), count, p=list(HONEST_KINDS.values()))
        self.habits: dict[str, Real] = {
            "rate": trades["rate"].to_numpy() * rng.lognormal(-0.3, 0.7, count),
            "ticket": trades["ticket"].to_numpy() * rng.lognormal(0, 0.4, count),
            "spread": trades["spread"].to_numpy() * rng.lognormal(0, 0.2, count),
            "ring": rng.beta(0.3, 12, count),
        }
        for name in SHARES:
            share = trades[name].to_numpy()
            odds = share * rng.lognormal(0, 0.7, count)
            self.habits[name] = odds / (odds + 1 - share)
        costly = self.kind == "high_ticket"
        self.habits["ticket"][costly] *= 12
        self.habits["rate"][costly] *= 0.3
        self.habits["round"][costly] = 0.5
        self.opens = np.where(self.kind == "new", rng.integers(days, size=count), 0)
        self.weekend = rng.lognormal(0.1, 0.3, count)

        self.scheme = np.full(count, "", object)
        self.start = rng.integers(self.opens, days)
        self.end = self.start + rng.integers(5, 20, count)
        self.strength = rng.uniform(0.25, 1.2, count)
        for i, merchant in enumerate(rng.choice(count, round(count * fraud_share), replace=False)):
            self.scheme[merchant] = name = list(SCHEMES)[i % len(SCHEMES)]
            self.end[merchant] = self.start[merchant] + rng.integers(*SCHEMES[name].days)
        self.closes = np.where(self.scheme != "", self.end, days)

    def honest_day(self, day: int, *, weekend: bool, rng: np.random.Generator) -> dict[str, Real]:
        habits = {name: values.copy() for name, values in self.habits.items()}
        rate, count = habits["rate"], len(self.kind)
        rate *= (self.opens <= day) & (day < self.closes)
        rate *= rng.lognormal(0, 0.25, count) * (self.weekend if weekend else 1)
        rate[(self.kind == "seasonal") & (self.start <= day) & (day < self.end)] *= 3.5
        growth = np.clip((day - self.start) / 12, -1, 2)
        rate *= np.where(self.kind == "growing", 2.0**growth, 1)
        # Honest accidents that look like fraud: a sale, a faulty terminal, a recalled product.
        sale, fault, recall = rng.random((3, count)) < 0.006
        rate[sale] *= 3
        habits["decline"][fault] = 0.4
        habits["refund"][recall] = 0.35
        return habits

    def fraud_day(self, day: int) -> dict[str, Real]:
        habits = {name: values.copy() for name, values in self.habits.items()}
        active = (self.scheme != "") & (self.start <= day) & (day < self.end)
        habits["rate"] = np.maximum(habits["rate"], 5) * active * self.strength
        for name, scheme in SCHEMES.items():
            own = self.scheme == name
            habits["rate"][own] *= scheme.rate
            habits["ticket"][own] *= scheme.ticket ** self.strength[own]
            for share, value in {**scheme.shares, "ring": scheme.ring}.items():
                habits[share][own] = value
        return habits
