"""From the ledger's rows to decisions."""

import asyncio
from collections.abc import Callable, Sequence

from periscore.decisions.decision import Decision
from periscore.engine import deciding
from periscore.engine.job import Job
from periscore.engine.live import Live
from periscore.features.summary import MeasuredRows
from periscore.transactions.flags import identify
from periscore.transactions.merchant_batch import MerchantBatch
from periscore.transactions.merchant_moment import money_at_risk
from periscore.transactions.unsummarised import Unsummarised

# Requests are let in after this many.
DECIDED_AT_ONCE = 256


def unobserved(live: Live, jobs: Sequence[Job]) -> list[Decision]:
    """For rows that monitoring has seen, will see when the queue gets to them, or should not."""
    return deciding.decide(live, jobs, [job.sent for job in jobs])


async def decisions_on(
    batch: MerchantBatch,
    part: Unsummarised,
    rows: MeasuredRows,
    chosen: list[int],
    decide: Callable[[Live, Sequence[Job]], list[Decision]] = unobserved,
) -> list[Decision]:
    """One for each of the `chosen` rows, or none if there is no model to feed."""
    setup, inputs = batch.setup, batch.setup.inputs
    if setup.live is None or setup.between_rows is None or inputs is None:
        return []
    merchants = [(m.merchant_id, batch.attributes.get(m.merchant_id, {})) for m in part.merchants]
    in_table, decisions = rows.in_table.tolist(), dict[int, Decision]()
    for live, own in (
        (setup.live, [row for row in chosen if in_table[row]]),
        (setup.between_rows, [row for row in chosen if not in_table[row]]),
    ):
        for start in range(0, len(own), DECIDED_AT_ONCE):
            if start:
                await asyncio.sleep(0)
            some = own[start : start + DECIDED_AT_ONCE]
            made = decide(live, inputs.jobs(rows, some, merchants, batch.received))
            decisions.update(zip(some, made, strict=True))
    for row, decision in decisions.items():
        decision.money_at_risk = money_at_risk(rows, row)
        decision.id = identify(decision, setup)
    return [decisions[row] for row in chosen]
