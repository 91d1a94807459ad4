"""Taking in decisions: new ones, repeats, and corrections of a merchant's day."""

from collections.abc import Sequence
from datetime import UTC, datetime, time

from sqlalchemy import RowMapping

from periscore.alerts import closing, flags, holding
from periscore.alerts.alert import SERVICE, Event
from periscore.alerts.locked import LockedMerchants
from periscore.alerts.seen import CLEAR_RISE
from periscore.decisions import store as decisions
from periscore.decisions.record import Record

LAST_SECOND = time(23, 59, 59, tzinfo=UTC)


def receive(locked: LockedMerchants, records: Sequence[Record]) -> None:
    records = [within_its_day(r) for r in one_each(records) if not is_erased(locked, r)]
    stored = decisions.stored(locked.connection, [record.id for record in records])
    latest = decisions.latest_versions(locked.connection, [r for r in records if r.digest])
    new, repeats = [], []
    for record in records:
        row = stored.get(record.id)
        if row and is_outdated(record, row):
            continue
        if row is None or row["alert_id"] is None:
            if record.alerting and not was_replaced(record, latest.get(record.id)):
                new.append(record)
        elif record.day:
            if differs(record, decisions.as_record(row)) or adds_a_cause(record, row):
                correct(locked, record, row)
            else:
                repeats.append(record)
    decisions.note_repeats(locked.connection, repeats)
    flags.place_all(locked, new)


def one_each(records: Sequence[Record]) -> list[Record]:
    """The last version of a day's row and the first try of any other, in the order of receipt."""
    chosen: dict[str, Record] = {}
    for record in sorted(records, key=lambda record: record.received_at):
        earlier = chosen.get(record.id)
        if (
            earlier is None
            or (record.day and differs(record, earlier))
            or (record.alerting and not earlier.alerting)
        ):
            chosen[record.id] = record
    return sorted(chosen.values(), key=lambda record: record.received_at)


def within_its_day(record: Record) -> Record:
    """An old day's row that was sent without an `as_of` is about that day, not about today."""
    if record.day and (record.as_of.date() - record.day).days > 1:
        return record.model_copy(update={"as_of": datetime.combine(record.day, LAST_SECOND)})
    return record


def is_erased(locked: LockedMerchants, record: Record) -> bool:
    erased_at = locked[record.merchant_id].erased_at
    return erased_at is not None and record.received_at <= erased_at


def is_outdated(record: Record, row: RowMapping) -> bool:
    """Whether it is an older version of a day's row, from a spool."""
    older = record.day is not None and record.received_at < decisions.last_received(row)
    return older and (row["alert_id"] is not None or differs(record, decisions.as_record(row)))


def was_replaced(record: Record, latest: decisions.Version | None) -> bool:
    """Whether its correction, unflagged and so not stored, came while it was in a spool."""
    if latest is None or record.digest.startswith(latest.short_digest):
        return False
    return record.received_at < latest.received_at


def differs(record: Record, other: Record) -> bool:
    """Whether other values were sent. The same under another model, rate or cache are not."""
    sent, other_sent = record.sent, other.sent
    if record.model == other.model:
        return sent != other_sent
    return any(sent[name] != other_sent[name] for name in sent.keys() & other_sent.keys())


def adds_a_cause(record: Record, row: RowMapping) -> bool:
    worse = record.model == row["model"] and record.score >= row["score"] + CLEAR_RISE
    flag = record.flagged and (worse or not row["flagged"])
    return flag or not set(record.rules) <= set(row["rules"])


def correct(locked: LockedMerchants, record: Record, row: RowMapping) -> None:
    """Replace a row under its alert. One that the alert's verdict does not cover gets another."""
    alert, at = locked.alert(row["alert_id"]), record.received_at
    stays = (
        not record.alerting
        or alert.status == "open"
        or flags.in_episode(alert, record)
        or (alert.status != "fraud" and flags.accounts_for(locked, alert, record))
    )
    note = f"The row of {record.day} now scores {record.score:.2f}; it was {row['score']:.2f}."
    locked.log(alert, Event(at, SERVICE, "corrected", note=note))
    if not stays:
        closing.reassess(locked, alert, leaving=[record])
        flags.place_all(locked, [record])
        return
    placed = decisions.Placed(record, alert.id, alert.version, row["quiet"])
    decisions.put(locked.connection, [placed])
    closing.reassess(locked, alert)
    if alert.status == "open" and not alert.hits and alert.source != "person":
        closing.withdraw(locked, alert, "The row that it rested on was corrected.", at)
    holding.release_after_correction(locked, alert, decisions.as_record(row), at)
    holding.hold_if_called_for(locked, alert, [record], at)
