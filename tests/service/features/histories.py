"""Small histories that are rich in ties, gaps and window edges."""

from datetime import UTC, datetime, timedelta

import polars as pl
from hypothesis import strategies as st

from periscore.features.record import RECORD, prepare
from periscore.features.rows import feature_rows
from periscore.inference.recipe import Recipe

# Berlin's clocks go forward on day 28.
START = datetime(2026, 3, 1, tzinfo=UTC)
FIRST_DAY = (START.date() - datetime(1970, 1, 1).date()).days
LONG_AGO = FIRST_DAY - 365
ZONE = "Europe/Berlin"
SCHEMA = {"merchant": pl.UInt32, **{n: t for n, t in RECORD.items() if "id" not in n}}
PLAIN = {"merchant": 0, "timed": True, "amount": 25.0, "type": "payment", "status": "approved"}

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
GAPS = [
    timedelta(0),
    timedelta(seconds=20),
    *(minutes * MINUTE for minutes in (1, 14, 59, 60, 300, 1425, 1439)),
    *(days * DAY for days in (1, 1, 2, 3, 6, 7, 10, 29, 30, 31)),
]
transaction = st.tuples(
    st.sampled_from([0, 0, 0, 1]),
    st.sampled_from(GAPS),
    st.sampled_from([10.0, 0.1, 33.33, 5.0, 1e9, None]),
    st.sampled_from(["payment"] * 5 + ["refund", "dispute", "payout"]),
    st.sampled_from(["approved", "approved", "declined"]),
    st.sampled_from([*"ppqr", None]),
    st.sampled_from(["web", "web", "shop", None]),
    st.sampled_from(["de", "fr", None]),
    st.sampled_from([None, None, "5411", "5812"]),
)


def with_times(drawn):
    names = ("amount", "type", "status", "payer", "channel", "country", "mcc")
    clocks, records = {}, []
    for merchant, gap, *fields in drawn:
        clocks[merchant] = clocks.get(merchant, START) + gap
        number = list(clocks).index(merchant)
        records.append(
            {"merchant": number, "time": clocks[merchant], **dict(zip(names, fields, strict=True))}
        )
    return records


histories = st.lists(transaction, min_size=12, max_size=40).map(with_times)


def prepared(records, zone="UTC"):
    frame = pl.DataFrame([PLAIN | record for record in records], SCHEMA)
    return prepare(frame.sort("merchant", "time", maintain_order=True), Recipe(timezone=zone))


def table(records, begins=LONG_AGO, zone="UTC", **recipe):
    return feature_rows(prepared(records, zone), Recipe(timezone=zone, **recipe), begins)


def steady(days, a_day=4, **fields):
    """From 09:00, a payment every two hours, each by a new payer."""
    return [
        {"time": START + timedelta(days=day, hours=9 + 2 * n), "payer": f"{day}-{n}", **fields}
        for day in range(days)
        for n in range(a_day)
    ]


def burst(day, count, **fields):
    """From noon, a payment every five seconds."""
    noon = START + timedelta(days=day, hours=12)
    return [{"time": noon + timedelta(seconds=5 * n), **fields} for n in range(count)]
