"""Dropping old transactions, a little at once, but none that features or an alert rest on."""

from sqlalchemy import Connection, delete, exists, or_, select, tuple_, update

from periscore.database.tables.merchants import merchants
from periscore.database.tables.transactions import ledger, progress, transactions
from periscore.transactions import progress as merchant_progress
from periscore.transactions import store
from periscore.transactions.times import present
from periscore.transactions.unsummarised import NEEDED
from periscore.zones import DAY

MERCHANTS_AT_ONCE, ROWS_AT_ONCE = 200, 20_000


def expire(connection: Connection, days: float) -> bool:
    """Trim some of the merchants that have not been trimmed today, and say whether more are left.

    A merchant keeps its first transaction, and the last `NEEDED` before its latest. One with an
    open alert, a hold or a standing of fraud keeps all.
    """
    now = present()
    in_question = exists().where(
        merchants.c.id == progress.c.merchant_id,
        or_(merchants.c.standing != "clear", merchants.c.hold_id.is_not(None)),
    )
    due = select(progress.c.merchant_id).where(progress.c.trimmed < now - DAY, ~in_question)
    merchant_ids = list(connection.scalars(due.limit(MERCHANTS_AT_ONCE)))
    merchant_progress.hold(connection, merchant_ids)
    cutoff, left, trimmed = now - int(days * DAY), ROWS_AT_ONCE, []
    for merchant_id, extent in zip(
        merchant_ids, store.extents(connection, merchant_ids), strict=True
    ):
        if extent and extent[0] < (before := min(cutoff, extent[1] - NEEDED)):
            left -= drop(connection, store.Span(0, merchant_id, extent[0], before - 1), left)
            if not left:
                break
        trimmed.append(merchant_id)
    connection.execute(
        update(progress).where(progress.c.merchant_id.in_(trimmed)).values(trimmed=now)
    )
    if left < ROWS_AT_ONCE:
        newest = min(cutoff, now - NEEDED)
        later = or_(ledger.c.expired_before.is_(None), ledger.c.expired_before < newest)
        connection.execute(update(ledger).where(later).values(expired_before=newest))
    return bool(merchant_ids)


def drop(connection: Connection, span: store.Span, most: int) -> int:
    key, time = transactions.primary_key.columns, transactions.c.time
    within = (transactions.c.merchant_id == span.merchant_id, time > span.after, time <= span.until)
    chosen = select(*key).where(*within).order_by(time).limit(most).correlate(None)
    return connection.execute(delete(transactions).where(tuple_(*key).in_(chosen))).rowcount
