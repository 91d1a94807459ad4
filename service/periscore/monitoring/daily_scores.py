"""SQL that keeps each merchant-day and the daily totals in step. Repeating it changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import reduce
from typing import NamedTuple

from sqlalchemy import Connection, delete

from periscore.database.statements import Statement
from periscore.database.tables.monitoring import daily_scores, daily_totals
from periscore.database.upserts import add_to
from periscore.merchants import store as merchants
from periscore.monitoring.merchant_day import Key, MerchantDay, Sighting, including

VALUES = ", ".join(MerchantDay._fields)
STORED = Statement(
    f"SELECT place, {VALUES} FROM given JOIN daily_scores USING (merchant_id, day)",  # noqa: S608
    given="place integer, merchant_id text, day date",
)
LAST_SEEN, LAST_FLAGGED = (
    Statement(
        f"""SELECT merchant_id, (SELECT max(day) FROM daily_scores
        WHERE merchant_id = given.merchant_id AND {condition}) FROM given""",  # noqa: S608
        given="merchant_id text",
    )
    for condition in ("true", "flagged")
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

    def move(self, total: str, old: Mapping[str, date], new: Mapping[str, date]) -> None:
        """Merchants leave their `old` days for their `new` ones."""
        for days, times in ((old, -1), (new, 1)):
            for day in days.values():
                self._days[day][total] += times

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
    save(connection, changed, stored)
    return added


def save(
    connection: Connection, changed: Mapping[Key, MerchantDay], stored: Mapping[Key, MerchantDay]
) -> None:
    totals, turned = TotalsChange(), set()
    for (merchant_id, day), new in changed.items():
        totals.count(day, new, 1)
        if old := stored.get((merchant_id, day)):
            totals.count(day, old, -1)
        if new.flagged != (old.flagged if old else False):
            turned.add(merchant_id)
    latest = dict(sorted(changed.keys() - stored.keys()))
    seen = last_days(connection, LAST_SEEN, latest)
    totals.move("last_seen", seen, {m: max(day, seen.get(m, day)) for m, day in latest.items()})
    flagged = last_days(connection, LAST_FLAGGED, turned)
    SAVE.run(connection, [(*key, *new) for key, new in changed.items()])
    totals.move("last_flagged", flagged, last_days(connection, LAST_FLAGGED, turned))
    totals.save(connection)
    merchants.remember(connection, latest.keys() - seen.keys())


def find(connection: Connection, keys: Sequence[Key]) -> dict[Key, MerchantDay]:
    found = STORED.run(connection, [(place, *key) for place, key in enumerate(keys)])
    return {keys[place]: MerchantDay(*values) for place, *values in found}


def last_days(connection: Connection, query: Statement, ids: Iterable[str]) -> dict[str, date]:
    found = query.run(connection, [(merchant_id,) for merchant_id in ids])
    return {merchant_id: date.fromisoformat(str(day)) for merchant_id, day in found if day}


def erase(connection: Connection, merchant_id: str) -> None:
    totals = TotalsChange()
    totals.move("last_seen", last_days(connection, LAST_SEEN, [merchant_id]), {})
    totals.move("last_flagged", last_days(connection, LAST_FLAGGED, [merchant_id]), {})
    statement = delete(daily_scores).where(daily_scores.c.merchant_id == merchant_id)
    erased = statement.returning(*daily_scores.c["day", *MerchantDay._fields])
    for day, *values in connection.execute(erased).all():
        totals.count(day, MerchantDay(*values), -1)
    totals.save(connection)
