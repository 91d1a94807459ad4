"""SQL for the sample that drift is measured on. Repeating a write changes nothing."""

from datetime import date

import numpy as np
from sqlalchemy import Connection, delete, select, tuple_

from periscore.database.engine import upsert
from periscore.database.tables.monitoring import daily_totals, drift_rows
from periscore.database.tables.registry import models
from periscore.decisions.sampling import lot
from periscore.monitoring.day_sample import SAMPLE_SIZE, DaySample, rank
from periscore.monitoring.drift import Bins, binned
from periscore.monitoring.period import Period

RANK = ("row_received", "decision_id")


def add(connection: Connection, model: str, day: date, sample: DaySample) -> None:
    """Store the sample, keep the day's lowest lots, and narrow the sample to them."""
    of_day = (drift_rows.c.model == model, drift_rows.c.day == day)
    lots = select(drift_rows.c.lot).where(*of_day).order_by(drift_rows.c.lot)
    cutoff = lots.offset(SAMPLE_SIZE - 1).limit(1)
    sample.narrow(connection.scalar(cutoff) or 1.0)
    if not sample.for_drift:
        return
    statement = upsert(connection, drift_rows)
    statement = statement.on_conflict_do_update(
        index_elements=drift_rows.primary_key.columns.keys(),
        set_={name: statement.excluded[name] for name in (*RANK, "bins")},
        where=tuple_(*statement.excluded[RANK]) > tuple_(*drift_rows.c[RANK]),
    )
    rows = zip(sample.for_drift.items(), binned(list(sample.for_drift.values())), strict=True)
    connection.execute(
        statement,
        [
            {"model": model, "day": day, "lot": own_lot, "bins": bins.tobytes()}
            | dict(zip(RANK, rank(decision), strict=True))
            for (own_lot, decision), bins in rows
        ],
    )
    if highest := connection.scalar(cutoff):
        connection.execute(delete(drift_rows).where(*of_day, drift_rows.c.lot > highest))
        sample.narrow(highest)


def bins(connection: Connection, model: str, period: Period) -> Bins | None:
    """Each day holds its own lowest lots, so the period's lowest are a fair sample of it."""
    query = select(drift_rows.c.bins).order_by(drift_rows.c.lot).limit(SAMPLE_SIZE)
    rows = connection.scalars(
        query.where(drift_rows.c.model == model, drift_rows.c.day.between(*period))
    ).all()
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1) if rows else None


def erase(connection: Connection, merchant_id: str) -> None:
    """The rows name no merchant, but its lots find them."""
    lots = [lot(merchant_id, day) for day in connection.scalars(select(daily_totals.c.day))]
    registered = drift_rows.c.model.in_(select(models.c.id))
    connection.execute(delete(drift_rows).where(registered, drift_rows.c.lot.in_(lots)))
