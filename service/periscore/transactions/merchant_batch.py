"""What scoring some merchants reads at its start, and writes at its end."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from periscore.merchants import store as merchant_store
from periscore.transactions import pending, progress, store, unsummarised
from periscore.transactions.merchant_moment import MerchantMoment
from periscore.transactions.progress import Progress
from periscore.transactions.scoring_setup import ScoringSetup
from periscore.transactions.setup_follower import read_state
from periscore.transactions.times import horizon
from periscore.transactions.unsummarised import Unsummarised


@dataclass
class MerchantBatch:
    """Merchants as they were read at `received`, and what has become of them since.

    `few` has those with few unsummarised transactions, which were read at the same time.
    """

    setup: ScoringSetup
    change: int | None
    received: float
    begins: int
    merchants: list[Progress]
    attributes: dict[str, dict[str, Any]]
    few: Unsummarised
    large: list[Progress] = field(default_factory=list)
    alerting: bool = False
    moment: MerchantMoment | None = None


def read_batch(
    connection: Connection, merchant_ids: Sequence[str], setup: ScoringSetup
) -> MerchantBatch:
    received = time.time()
    merchants = progress.load(connection, merchant_ids, setup.made_with)
    for merchant in merchants:
        if setup.live and merchant.version and merchant.scored_with == pending.UNSCORED:
            merchant.since = min(merchant.since, horizon())
            merchant.go_back_before(merchant.since)
    few = unsummarised.read_few(connection, merchants)
    begins, change = read_state(connection)
    needed = setup.inputs and setup.inputs.reads_attributes
    attributes = merchant_store.attributes_of(connection, merchant_ids) if needed else {}
    return MerchantBatch(setup, change, received, begins, merchants, attributes, few)


def save(connection: Connection, part: Unsummarised, setup: ScoringSetup) -> None:
    """A merchant that someone else saved first is queued again, for what they did not see."""
    lost = progress.save(connection, part.merchants, setup.made_with, setup.scored_with)
    pending.give_back(connection, lost)
    if new := {m.merchant_id for m in part.merchants if not m.version}.difference(lost):
        merchant_store.remember(connection, sorted(new))


def set_aside(connection: Connection, merchant_ids: Sequence[str]) -> None:
    progress.hold(connection, merchant_ids)
    pending.set_aside(connection, merchant_ids)


def drop_if_empty(connection: Connection, merchant: Progress) -> None:
    """Transactions that arrive during an erasure may be erased while their entry stays."""
    progress.hold(connection, [merchant.merchant_id])
    if store.extents(connection, [merchant.merchant_id]) == [None]:
        pending.remove(connection, merchant.entries)
