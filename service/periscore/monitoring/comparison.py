"""The shadow against the live model, over one trial: one pair of models at one pair of rates."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import Connection, Integer, case, cast, exists, func, select

from periscore.database.tables.alerts import alerts
from periscore.database.tables.labels import labels
from periscore.database.tables.merchants import merchants
from periscore.database.tables.registry import shadow_days
from periscore.inference.manifest import Estimate
from periscore.intervals import Tally, weighted_share

# Whether the live model flagged, and whether the shadow did.
Flags = tuple[bool, bool]
BOTH, ONLY_LIVE, ONLY_SHADOW, NEITHER = (True, True), (True, False), (False, True), (False, False)


@dataclass
class Side:
    """One model's figures. `overlap` is the share of its flags that the other raises too.

    The counters are of merchants, by what is known of them: fraud, legitimate or unknown.
    """

    flag_rate: Estimate | None
    overlap: Estimate | None
    flagged: Counter[str]
    alone: Counter[str]


@dataclass
class Comparison:
    """The shadow scored `scored` merchant-days, which stand for `total`."""

    scored: int
    total: float
    live: Side
    shadow: Side


def compare(connection: Connection, trial: int) -> Comparison | None:
    day = shadow_days.c
    flags = (day.live_flagged, day.shadow_flagged)
    query = select(*flags, func.count(), func.sum(day.weight), func.sum(day.weight * day.weight))
    found = connection.execute(query.where(day.trial == trial).group_by(*flags))
    tallies = dict.fromkeys((BOTH, ONLY_LIVE, ONLY_SHADOW, NEITHER), Tally())
    tallies |= {(live, shadow): Tally(*sums) for live, shadow, *sums in found}
    everything = sum(tallies.values(), Tally())
    if not everything.cases:
        return None
    truths = known_of_flagged(connection, trial)

    def side(own: Flags, other: Flags) -> Side:
        return Side(
            flag_rate=weighted_share(
                tallies[BOTH] + tallies[own], tallies[other] + tallies[NEITHER]
            ),
            overlap=weighted_share(tallies[BOTH], tallies[own]),
            flagged=truths[BOTH] + truths[own],
            alone=truths[own],
        )

    live, shadow = side(ONLY_LIVE, ONLY_SHADOW), side(ONLY_SHADOW, ONLY_LIVE)
    return Comparison(everything.cases, everything.weight, live, shadow)


def known_of_flagged(connection: Connection, trial: int) -> dict[Flags, Counter[str]]:
    """Merchants by who flagged them on any day, and by what analysts or labels have said since."""
    day = shadow_days.c
    flagged = (
        select(
            day.merchant_id,
            func.max(cast(day.live_flagged, Integer)).label("live"),
            func.max(cast(day.shadow_flagged, Integer)).label("shadow"),
            func.min(day.received_at).label("since"),
        )
        .where(day.trial == trial, day.live_flagged | day.shadow_flagged)
        .group_by(day.merchant_id)
        .subquery()
    )
    merchant_id, since = flagged.c.merchant_id, flagged.c.since
    fraud = exists().where(merchants.c.id == merchant_id, merchants.c.standing == "fraud")
    cleared = exists().where(
        alerts.c.merchant_id == merchant_id,
        alerts.c.status == "legitimate",
        alerts.c.closed_at >= since,
    )
    audited = exists().where(
        labels.c.merchant_id == merchant_id,
        labels.c.label == "legitimate",
        labels.c.taken_back_at.is_(None),
        labels.c.received_at >= since,
    )
    truth = case((fraud, "fraud"), (cleared | audited, "legitimate"), else_="unknown")
    known = select(flagged.c.live, flagged.c.shadow, truth.label("truth")).subquery()
    counts: dict[Flags, Counter[str]] = {f: Counter() for f in (BOTH, ONLY_LIVE, ONLY_SHADOW)}
    for live, shadow, said, count in connection.execute(
        select(known, func.count()).group_by(*known.c)
    ):
        counts[bool(live), bool(shadow)][said] = count
    return counts
