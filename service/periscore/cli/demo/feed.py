"""Simulated transactions that keep arriving, and attacks among them."""

import itertools
import random
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

import orjson
import polars as pl

from periscore.client.connection import Service
from periscore.clock import now

SECONDS_BETWEEN_ATTACKS, ATTACK_SECONDS = 90, 30
Transaction = dict[str, Any]


def card_testing(rng: random.Random) -> list[Transaction]:
    return [
        {
            "amount": rng.choice([0.5, 1.0, 1.5]),
            "status": "declined" if rng.random() < 0.8 else "approved",
        }
        for _ in range(8)
    ]


def bust_out(rng: random.Random) -> list[Transaction]:
    return [{"amount": 100.0 * rng.randint(15, 45)} for _ in range(2)]


# Each gives one second of an attack.
ATTACKS = {"card testing": card_testing, "a bust-out": bust_out}


class SimulatedFeed:
    """`coming` are the ordinary transactions that lie ahead, in order of time."""

    def __init__(self, service: Service, coming: pl.DataFrame, honest: list[str]) -> None:
        self._service, self._coming = service, coming
        self._random = random.Random(0)  # noqa: S311 - a simulation
        self.targets = self._random.sample(honest, len(honest))

    def run(self, say: Callable[[str], None]) -> None:
        for attack in self._attacks(say):
            due = self._coming["time"].search_sorted(now())
            ordinary, self._coming = self._coming[:due].to_dicts(), self._coming[due:]
            if items := ordinary + attack:
                self._service.call("POST", "/transactions", orjson.dumps({"items": items}))
            time.sleep(1)

    def _attacks(self, say: Callable[[str], None]) -> Iterator[list[Transaction]]:
        """What the attacker sends in each second."""
        for merchant_id, name in zip(self.targets, itertools.cycle(ATTACKS)):
            say(f"{now():%H:%M:%S} UTC  Simulating {name} at {merchant_id}")
            for _ in range(ATTACK_SECONDS):
                yield [self._from_stranger(merchant_id) | t for t in ATTACKS[name](self._random)]
            yield from itertools.repeat([], SECONDS_BETWEEN_ATTACKS)

    def _from_stranger(self, merchant_id: str) -> Transaction:
        token = self._random.randbytes(8).hex()
        return {
            "id": f"t-{token}",
            "merchant_id": merchant_id,
            "time": now() - timedelta(seconds=self._random.random()),
            "currency": "EUR",
            "payer": f"p-{token}",
            "channel": "online",
            "country": self._random.choice(["US", "BR", "TR"]),
        }
