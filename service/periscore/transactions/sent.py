"""A transaction as it is sent, and the row that the ledger keeps of it."""

from datetime import date, datetime, time
from functools import lru_cache
from typing import Annotated, NamedTuple

import msgspec
import polars as pl

from periscore.errors import FieldError
from periscore.features.currencies import to_currencies
from periscore.features.record import LARGEST_AMOUNT, STATUSES, TYPES
from periscore.features.vocabulary import KNOWN, plain
from periscore.fields import MAX_SECONDS_AHEAD
from periscore.inference.values import MAX_TEXT, category
from periscore.tables.cells import NULL_MARKERS
from periscore.transactions.payers import PayerKey
from periscore.transactions.times import present, to_micros
from periscore.zones import SECOND, zone_named

Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT)]
Amount = Annotated[float, msgspec.Meta(ge=-LARGEST_AMOUNT, le=LARGEST_AMOUNT)]
TYPE_CODES: dict[str, int] = {name: code for code, name in enumerate(TYPES)}
NO_PAYER = frozenset(NULL_MARKERS)
TIME_FORM = "must be an RFC 3339 time with its offset, such as 2027-01-02T15:04:05Z, or a date"
DATE_LENGTH = len("2027-01-02")


class Transaction(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A later one with the same merchant, `id` and `type` replaces the earlier one."""

    id: Text | int
    merchant_id: Text | int
    time: Annotated[Text, msgspec.Meta(examples=["2027-01-02T15:04:05Z"])]
    amount: Annotated[Amount | None, msgspec.Meta(description="In whole units; null if unknown.")]
    type: Annotated[Text | None, msgspec.Meta(description=", ".join(TYPES))] = None
    status: Annotated[Text | None, msgspec.Meta(description=", ".join(STATUSES))] = None
    currency: Text | int | None = None
    payer: Annotated[Text | int | None, msgspec.Meta(description="Only its hash is kept.")] = None
    channel: Text | None = None
    country: Text | None = None
    mcc: Text | int | float | None = None


class LedgerRow(NamedTuple):
    """The first three fields are its identity."""

    merchant_id: str
    id: str
    type: int
    time: int
    timed: bool
    amount: float | None
    declined: bool
    payer: int | None
    currency: str | None
    channel: str | None
    country: str | None
    mcc: str | None


def as_id(field: str, value: str | int) -> str:
    text = str(value).strip()
    if not text or "\0" in text or len(text) > MAX_TEXT:
        raise FieldError(field, f"must have 1 to {MAX_TEXT} characters, and no NUL")
    return text


def meaning(field: str, word: str | None, meanings: tuple[str, ...]) -> str:
    """A word that files may have for one of `meanings`, of which the first is the default."""
    found = KNOWN.get(plain(word)) if word and word.strip() else meanings[0]
    if found is None or found not in meanings:
        raise FieldError(field, f"must be one of {', '.join(meanings)}")
    return found


@lru_cache(maxsize=256)
def as_kind(type_word: str | None, status_word: str | None) -> tuple[str, bool]:
    """The type, and whether it was declined."""
    return meaning("type", type_word, TYPES), meaning("status", status_word, STATUSES) == "declined"


@lru_cache(maxsize=1024)
def as_currency(text: str) -> str | None:
    code: str | None = to_currencies(pl.Series([text])).item()
    return code


@lru_cache(maxsize=4096)
def as_words(*cells: str | float | None) -> tuple[str | None, ...]:
    """A currency, channel, country and trade, spelled as in a file's records."""
    words = []
    for field, cell in zip(("currency", "channel", "country", "mcc"), cells, strict=True):
        try:
            words.append(category(cell))
        except ValueError as error:
            raise FieldError(field, str(error)) from None
    currency, channel, country, mcc = words
    country = "na" if str(cells[2]).strip() in ("NA", "na") else country
    return (
        currency and as_currency(currency),
        channel and channel.lower(),
        country and country.lower(),
        mcc,
    )


class RowMaker:
    """Turns one request's transactions into rows. A plain date begins at midnight in `zone`."""

    def __init__(self, key: PayerKey, zone: str) -> None:
        self._key, self._zone = key, zone_named(zone)
        self._latest = present() + MAX_SECONDS_AHEAD * SECOND

    def row(self, sent: Transaction) -> LedgerRow:
        (kind, declined), amount = as_kind(sent.type, sent.status), sent.amount
        moment = sent.time.strip()
        if amount is not None and amount < 0:
            kind, amount = "refund" if kind == "payment" else kind, -amount
        payer = "" if sent.payer is None else str(sent.payer).strip()
        return LedgerRow(
            as_id("merchant_id", sent.merchant_id),
            as_id("id", sent.id),
            TYPE_CODES[kind],
            self._time(moment),
            len(moment) > DATE_LENGTH,
            amount,
            declined,
            None if payer.lower() in NO_PAYER else self._key.hash(payer),
            *as_words(sent.currency, sent.channel, sent.country, sent.mcc),
        )

    def _time(self, text: str) -> int:
        try:
            if len(text) > DATE_LENGTH:
                micros = to_micros(datetime.fromisoformat(text.upper()))
            else:
                micros = to_micros(datetime.combine(date.fromisoformat(text), time(), self._zone))
        except ValueError, TypeError:  # a time without an offset cannot be subtracted
            raise FieldError("time", TIME_FORM) from None
        if not 0 <= micros <= self._latest:
            raise FieldError("time", "must be after 1970 and at most five minutes ahead")
        return micros
