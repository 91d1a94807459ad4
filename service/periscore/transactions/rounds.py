"""What scoring some merchants reads at its start, and writes at its end."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from periscore.merchants import store as merchant_store
from periscore.transactions import pending, progress, store, tails
from periscore.transactions.assessment import Assessment
from periscore.transactions.in_force import read_state
from periscore.transactions.pending import Lane
from periscore.transactions.progress import Progress
from periscore.transactions.tails import Tails
from periscore.transactions.terms import Terms
from periscore.transactions.times import horizon
from periscore.zones import SECOND

# A large merchant is scored at most this often, unless someone asks.
LARGE_PAUSE = SECOND


@dataclass
class Round:
    """Merchants as they were read at `received`, and what has become of them since."""

    terms: Terms
    change: int | None
    received: float
    begins: int
    merchants: list[Progress]
    attributes: dict[str, dict[str, Any]]
    short: Tails
    large: list[Progress] = field(default_factory=list)
    alerting: bool = False
    assessment: Assessment | None = None


def open_round(connection: Connection, merchant_ids: Sequence[str], terms: Terms) -> Round:
    received = time.time()
    merchants = progress.load(connection, merchant_ids, terms.made_with)
    for merchant in merchants:
        if terms.live and merchant.version and merchant.scored_with == pending.UNSCORED:
            merchant.since = min(merchant.since, horizon())
            merchant.go_back_before(merchant.since)
    short = tails.read_short(connection, merchants)
    first_time, change = read_state(connection)
    needed = terms.inputs and terms.inputs.reads_attributes
    attributes = merchant_store.attributes_of(connection, merchant_ids) if needed else {}
    begins = tails.first_day(first_time, terms.recipe)
    return Round(terms, change, received, begins, merchants, attributes, short)


def save(connection: Connection, part: Tails, terms: Terms) -> None:
    """A merchant that someone else saved first is queued again, for what they did not see."""
    lost = progress.save(connection, part.merchants, terms.made_with, terms.scored_with)
    pending.move(connection, lost, Lane.LIVE)
    if new := {m.merchant_id for m in part.merchants if not m.version}.difference(lost):
        merchant_store.remember(connection, sorted(new))


def set_aside(connection: Connection, merchant_ids: Sequence[str]) -> None:
    progress.hold(connection, merchant_ids)
    pending.move(connection, merchant_ids, Lane.LARGE, LARGE_PAUSE)


def drop_if_empty(connection: Connection, merchant: Progress) -> None:
    """Transactions that arrive during an erasure may be erased while their entry stays."""
    progress.hold(connection, [merchant.merchant_id])
    if store.extents(connection, [merchant.merchant_id]) == [None]:
        pending.remove(connection, merchant.entries)
