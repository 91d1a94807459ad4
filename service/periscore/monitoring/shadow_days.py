"""Scoring sampled merchant-days with the shadow model, and the SQL that keeps both answers."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, or_, tuple_

from periscore.clock import from_seconds
from periscore.database.engine import upsert
from periscore.database.tables.registry import shadow_days
from periscore.decisions.decision import Decision
from periscore.inference.rows import Columns
from periscore.inference.scorer import Scorer
from periscore.inference.values import Matrix
from periscore.monitoring.merchant_day import Key


class ShadowBatch(NamedTuple):
    """One model's decisions about a day. Those that are not flagged had this `chance`."""

    day: date
    decisions: Sequence[Decision]
    chance: float


class Shadowed(NamedTuple):
    """`flagged` is the shadow's answer, and `chance` that of the merchant-day being scored."""

    decision: Decision
    day: date
    flagged: bool
    chance: float


def score(shadow: Scorer, fpr: float, batch: ShadowBatch) -> list[Shadowed]:
    flags = shadow.scores(rebound(batch.decisions, shadow)).flagged(fpr).tolist()
    return [
        Shadowed(decision, batch.day, flagged, 1.0 if decision.flagged else batch.chance)
        for decision, flagged in zip(batch.decisions, flags, strict=True)
    ]


def rebound(decisions: Sequence[Decision], shadow: Scorer) -> Matrix:
    """One model's rows in the shadow's columns. Numbers that both read are copied in bulk."""
    live, columns = decisions[0].scorer.columns, shadow.columns
    numbers = {name for name, i in live.index.items() if i not in live.codes}
    copied = [i for name, i in columns.index.items() if name in numbers and i not in columns.codes]
    others = sorted(set(range(len(columns.names))) - set(copied))
    rows = np.empty((len(decisions), len(columns.names)), np.float32)
    sent = live.stack([decision.row for decision in decisions])
    rows[:, copied] = sent[:, [live.index[columns.names[i]] for i in copied]]
    if others:
        rest = Columns([columns.features[i] for i in others])
        places = {name: live.index[name] for name in rest.names if name in live.index}
        values = (
            d.ignored | {name: d.row.texts.get(i, float(row[i])) for name, i in places.items()}
            for d, row in zip(decisions, sent, strict=True)
        )
        rows[:, others] = rest.stack(list(map(rest.bind_stored, values)))
    return rows


def add(connection: Connection, trial: int, scored: Sequence[Shadowed]) -> set[str]:
    """A later daily row replaces its merchant-day. Other decisions can only add a flag.

    Returns the merchants whose rows changed.
    """
    statement = upsert(connection, shadow_days)
    new, old = statement.excluded, shadow_days.c
    flags = ("live_flagged", "shadow_flagged")
    key = shadow_days.primary_key.columns.keys()
    replace = statement.on_conflict_do_update(
        index_elements=key,
        set_={name: new[name] for name in (*flags, "received_at")},
        where=new.received_at > old.received_at,
    )
    join = statement.on_conflict_do_update(
        index_elements=key,
        set_={name: or_(new[name], old[name]) for name in flags},
        where=or_(*(new[name] > old[name] for name in flags)),
    )
    changed: set[str] = set()
    for change, daily in ((replace, True), (join, False)):
        rows = [
            {
                "trial": trial,
                "merchant_id": decision.merchant_id,
                "day": day,
                "live_flagged": decision.flagged,
                "shadow_flagged": flagged,
                "weight": 1 / chance,
                "received_at": from_seconds(decision.received),
            }
            for decision, day, flagged, chance in scored
            if bool(decision.day) == daily
        ]
        if rows:
            changed.update(connection.scalars(change.returning(old.merchant_id), rows))
    return changed


def drop(connection: Connection, corrected: Sequence[Key]) -> None:
    """A corrected row is drawn afresh."""
    ids = {merchant_id for merchant_id, _ in corrected}
    chosen = tuple_(shadow_days.c.merchant_id, shadow_days.c.day).in_(corrected)
    connection.execute(delete(shadow_days).where(shadow_days.c.merchant_id.in_(ids), chosen))


def erase(connection: Connection, merchant_id: str) -> None:
    connection.execute(delete(shadow_days).where(shadow_days.c.merchant_id == merchant_id))
