"""Who the simulated merchants are, and how each behaves on a given day."""

import numpy as np
from numpy.typing import NDArray

from periscore_training.simulation.kinds import (
    CURRENCY_SHARES,
    FRAUDS,
    HONEST_KINDS,
    LOOKALIKES,
    RATES,
    SHARES,
    TRADES,
    Episode,
)

Real = NDArray[np.float64]
Habits = dict[str, Real]

# Merchants that open, and honest ones that close, each day.
OPENING, CLOSING = 0.001, 0.0003
# A small merchant's episode is as large as if it had this many transactions a day.
MIN_EPISODE_RATE = 5
# Customers from afar bring all of these at once, so the shares do not move independently.
REMOTE = {"online": 1.0, "foreign": 1.0, "decline": 0.6, "night": 0.5, "regular": -0.7}


def tilted(share: Real, factor: Real) -> Real:
    odds = share * factor
    return odds / (odds + 1 - share)


class Episodes:
    """The episode of each merchant whose `kind` has one. Days are counted from 0."""

    def __init__(
        self,
        kinds: dict[str, Episode],
        kind: NDArray[np.str_],
        opens: NDArray[np.int64],
        days: int,
        rng: np.random.Generator,
    ) -> None:
        count = len(kind)
        self.kind, self.start = kind, rng.integers(opens, days)
        self.strength, self.hour = rng.uniform(0.25, 1.2, count), rng.uniform(0, 23, count)
        self._members = [(episode, kind == name) for name, episode in kinds.items()]
        self.length, self._period = np.zeros(count, int), np.full(count, 2 * days + 30)
        self.opening, self.cashes_out = np.zeros((2, count), bool)
        for episode, own in self._members:
            self.length[own] = rng.integers(*episode.days, own.sum())
            self.opening[own], self.cashes_out[own] = episode.opens, episode.cashes_out
            if episode.repeats:
                self._period[own] = episode.repeats

    def active(self, day: int) -> NDArray[np.bool_]:
        active: NDArray[np.bool_] = (day - self.start) % self._period < self.length
        return active

    def habits(self, usual: Habits, active: NDArray[np.bool_]) -> Habits:
        habits = {name: values.copy() for name, values in usual.items()}
        habits["rate"] = np.maximum(usual["rate"], MIN_EPISODE_RATE) * active * self.strength
        for episode, own in self._members:
            habits["rate"][own] *= episode.rate
            habits["ticket"][own] *= episode.ticket ** self.strength[own]
            for share, value in episode.shares.items():
                habits[share][own] = value
            if episode.hours:
                habits["first_hour"][own], habits["hours"][own] = self.hour[own], episode.hours
        return habits


def usual_habits(
    trade: NDArray[np.int64], costly: NDArray[np.bool_], rng: np.random.Generator
) -> Habits:
    trades, count = TRADES[trade], len(trade)
    habits = {
        "rate": trades["rate"].to_numpy() * rng.lognormal(-0.3, 0.7, count),
        "ticket": trades["ticket"].to_numpy() * rng.lognormal(0, 0.4, count),
        "spread": trades["spread"].to_numpy() * rng.lognormal(0, 0.2, count),
        "ring": rng.beta(0.3, 12, count),
        "first_hour": np.zeros(count),
        "hours": np.zeros(count),
    }
    for name in SHARES:
        habits[name] = tilted(trades[name].to_numpy(), rng.lognormal(0, 0.7, count))
    habits["ticket"][costly] *= 12
    habits["rate"][costly] *= 0.3
    habits["round"][costly] = 0.5
    return habits


class Population:
    """A fraudulent merchant trades honestly until its fraud, and closes when that ends."""

    def __init__(self, count: int, days: int, fraud_share: float, rng: np.random.Generator) -> None:
        trade = rng.integers(len(TRADES), size=count)
        kind = rng.choice(
            np.array(list(HONEST_KINDS), np.str_), count, p=list(HONEST_KINDS.values())
        )
        self.mcc = TRADES["mcc"][trade]
        self.habits = usual_habits(trade, kind == "high_ticket", rng)
        self.currency = rng.choice(len(RATES), count, p=CURRENCY_SHARES)
        self.payout_days = rng.choice([1, 7], count, p=[0.4, 0.6])
        self.pays_out_at_once = rng.random(count) < 0.08
        self._growing, self._weekend = kind == "growing", rng.lognormal(0.1, 0.3, count)

        is_new = rng.random(count) < min(OPENING * days, 0.5)
        opens = np.where(is_new, rng.integers(days, size=count), 0)
        scheme = np.full(count, "", object)
        chosen = rng.choice(count, round(count * fraud_share), replace=False)
        scheme[chosen] = np.resize(list(FRAUDS), len(chosen))
        self.lookalikes = Episodes(LOOKALIKES, kind, opens, days, rng)
        opens = np.where(self.lookalikes.opening, self.lookalikes.start, opens)
        self.frauds = Episodes(FRAUDS, scheme.astype(str), opens, days, rng)
        self._opens = np.where(self.frauds.opening, self.frauds.start, opens)
        self._closes = np.select(
            [self.frauds.opening, scheme != ""],
            [self.frauds.start, self.frauds.start + self.frauds.length],
            opens + rng.geometric(CLOSING, count),
        )

    def trading(self, day: int) -> NDArray[np.bool_]:
        trading: NDArray[np.bool_] = (self._opens <= day) & (day < self._closes)
        return trading

    def honest_day(self, day: int, *, weekend: bool, rng: np.random.Generator) -> Habits:
        habits = {name: values.copy() for name, values in self.habits.items()}
        rate, count = habits["rate"], len(self.mcc)
        rate *= (
            self.trading(day) * rng.lognormal(0, 0.25, count) * (self._weekend if weekend else 1)
        )
        growth = np.clip((day - self.lookalikes.start) / 12, -1, 2)
        rate *= np.where(self._growing, 2.0**growth, 1)
        remote = rng.normal(0, 0.35, count)
        for name, pull in REMOTE.items():
            habits[name] = tilted(habits[name], np.exp(pull * remote))
        # Honest accidents that look like fraud: a sale, a faulty terminal, a recalled product.
        sale, fault, recall = rng.random((3, count)) < 0.006
        rate[sale] *= 3
        habits["decline"][fault] = 0.4
        habits["refund"][recall] = 0.35
        return habits

    def lookalike_day(self, day: int) -> Habits:
        return self.lookalikes.habits(self.habits, self.lookalikes.active(day) & self.trading(day))

    def fraud_day(self, day: int) -> Habits:
        return self.frauds.habits(self.habits, self.frauds.active(day))
