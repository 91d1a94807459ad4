"""SQL that keeps each merchant-day and the daily totals in step. Repeating it changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import reduce
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from periscore.database.engine import add_to, upsert
from periscore.database.tables.monitoring import daily_scores, daily_totals
from periscore.merchants import store as merchants
from periscore.monitoring.merchant_day import Key, MerchantDay, Sighting, including

STORED = select(daily_scores.c.merchant_id, *daily_scores.c[MerchantDay._fields])
COLUMNS = ("merchant_id", "day", *MerchantDay._fields)


class TotalsChange:
    """What has to be added to `daily_totals`."""

    def __init__(self) -> None:
        names = [column.name for column in daily_totals.c if not column.primary_key]
        self._days: dict[date, dict[str, float]] = defaultdict(lambda: dict.fromkeys(names, 0))

    def count(self, day: date, merchant_day: MerchantDay, times: int) -> None:
        totals = self._days[day]
        totals["merchants"] += times
        totals["flagged"] += times * merchant_day.flagged
        totals["promised"] += times * (merchant_day.fpr or 0)

    def move_last_day(self, old: date | None, new: date | None) -> None:
        for day, times in ((old, -1), (new, 1)):
            if day:
                self._days[day]["last_seen"] += times

    def save(self, connection: Connection) -> None:
        if rows := [{"day": day, **sums} for day, sums in self._days.items() if any(sums.values())]:
            add_to(connection, daily_totals, rows)


class Added(NamedTuple):
    """The daily rows that corrected a stored one, and those that only repeated it."""

    corrections: dict[Key, Sighting]
    repeats: list[Sighting]


def add(connection: Connection, sightings: Mapping[Key, Sequence[Sighting]]) -> Added:
    stored = find(connection, sightings)
    changed: dict[Key, MerchantDay] = {}
    added = Added({}, [])
    for key, own in sightings.items():
        known = stored.get(key)
        merged = reduce(including, own[1:], including(known, own[0]))
        if merged == known:
            continue
        changed[key] = merged
        if known and known.row_received and (rows := [row for row in own if row.digest]):
            if merged.row_digest != known.row_digest:
                added.corrections[key] = rows[-1]
            elif rows[0].received > known.row_received:
                added.repeats.append(rows[0])
    totals = TotalsChange()
    for key, merged in changed.items():
        totals.count(key[1], merged, 1)
        if key in stored:
            totals.count(key[1], stored[key], -1)
    note_last_days(connection, [key for key in changed if key not in stored], totals)
    save(connection, changed)
    totals.save(connection)
    return added


def find(connection: Connection, keys: Iterable[Key]) -> dict[Key, MerchantDay]:
    by_day = defaultdict(list)
    for merchant_id, day in keys:
        by_day[day].append(merchant_id)
    return {
        (merchant_id, day): MerchantDay(*values)
        for day, ids in by_day.items()
        for merchant_id, *values in connection.execute(
            STORED.where(daily_scores.c.day == day, daily_scores.c.merchant_id.in_(ids))
        )
    }


def note_last_days(connection: Connection, new: Sequence[Key], totals: TotalsChange) -> None:
    if not new:
        return
    latest = dict(sorted(new))
    query = select(daily_scores.c.merchant_id, func.max(daily_scores.c.day))
    query = query.where(daily_scores.c.merchant_id.in_(latest)).group_by(daily_scores.c.merchant_id)
    before = dict(connection.execute(query).all())
    for merchant_id, day in latest.items():
        if day > before.get(merchant_id, date.min):
            totals.move_last_day(before.get(merchant_id), day)
    if first_seen := [merchant_id for merchant_id in latest if merchant_id not in before]:
        merchants.remember(connection, first_seen)


def save(connection: Connection, changed: dict[Key, MerchantDay]) -> None:
    if changed:
        statement = upsert(connection, daily_scores)
        values = {name: statement.excluded[name] for name in MerchantDay._fields}
        connection.execute(
            statement.on_conflict_do_update(index_elements=COLUMNS[:2], set_=values),
            [dict(zip(COLUMNS, (*key, *row), strict=True)) for key, row in changed.items()],
        )


def erase(connection: Connection, merchant_id: str) -> None:
    statement = delete(daily_scores).where(daily_scores.c.merchant_id == merchant_id)
    erased = connection.execute(statement.returning(*daily_scores.c[COLUMNS[1:]])).all()
    totals = TotalsChange()
    for day, *values in erased:
        totals.count(day, MerchantDay(*values), -1)
    totals.move_last_day(max((row.day for row in erased), default=None), None)
    totals.save(connection)
