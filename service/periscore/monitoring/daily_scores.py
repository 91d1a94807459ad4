"""SQL that keeps each merchant-day and the daily totals in step. Repeating it changes nothing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from functools import reduce
from typing import NamedTuple

from sqlalchemy import Connection, delete

from periscore.database.engine import add_to
from periscore.database.statements import Statement
from periscore.database.tables.monitoring import daily_scores, daily_totals
from periscore.merchants import store as merchants
from periscore.monitoring.merchant_day import Key, MerchantDay, Sighting, including

VALUES = ", ".join(MerchantDay._fields)
STORED = Statement(
    f"SELECT place, {VALUES} FROM given JOIN daily_scores USING (merchant_id, day)",  # noqa: S608
    given="place integer, merchant_id text, day date",
)
LAST_DAYS = Statement(
    """SELECT merchant_id, (SELECT max(day) FROM daily_scores WHERE merchant_id = given.merchant_id)
    FROM given""",
    given="merchant_id text",
)
SAVE = Statement(
    f"""INSERT INTO daily_scores (merchant_id, day, {VALUES}) SELECT * FROM given WHERE true
    ON CONFLICT (merchant_id, day) DO UPDATE
    SET ({VALUES}) = ({", ".join(f"excluded.{name}" for name in MerchantDay._fields)})""",  # noqa: S608
    given="merchant_id text, day date, flagged boolean, score float8, chance float8, fpr float8, "
    "row_received float8, row_digest text, other_flagged boolean, other_score float8",
)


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
    stored = find(connection, list(sightings))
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
    SAVE.run(connection, [(*key, *merged) for key, merged in changed.items()])
    totals.save(connection)
    return added


def find(connection: Connection, keys: Sequence[Key]) -> dict[Key, MerchantDay]:
    found = STORED.run(connection, [(place, *key) for place, key in enumerate(keys)])
    return {keys[place]: MerchantDay(*values) for place, *values in found}


def note_last_days(connection: Connection, new: Sequence[Key], totals: TotalsChange) -> None:
    if not new:
        return
    latest = dict(sorted(new))
    found = LAST_DAYS.run(connection, [(merchant_id,) for merchant_id in latest])
    before = {merchant_id: date.fromisoformat(str(day)) for merchant_id, day in found if day}
    for merchant_id, day in latest.items():
        if day > before.get(merchant_id, date.min):
            totals.move_last_day(before.get(merchant_id), day)
    if first_seen := [merchant_id for merchant_id in latest if merchant_id not in before]:
        merchants.remember(connection, first_seen)


def erase(connection: Connection, merchant_id: str) -> None:
    statement = delete(daily_scores).where(daily_scores.c.merchant_id == merchant_id)
    erased = connection.execute(
        statement.returning(*daily_scores.c["day", *MerchantDay._fields])
    ).all()
    totals = TotalsChange()
    for day, *values in erased:
        totals.count(day, MerchantDay(*values), -1)
    totals.move_last_day(max((row.day for row in erased), default=None), None)
    totals.save(connection)
