"""What one would write first: COPY into a table, and features by SQL aggregates."""

import numpy as np

from periscore.transactions.times import present
from periscore.zones import DAY

TABLE = """CREATE TABLE bare (id text COLLATE "C", merchant_id text COLLATE "C", time timestamptz,
    amount float8, status text, currency text, payer text, channel text, country text, mcc text,
    PRIMARY KEY (merchant_id, id));
    CREATE INDEX ON bare (merchant_id, time)"""
MEASURES = [
    ("count(*)", "true"),
    ("count(*)", "declined"),
    ("count(*)", "type = 1"),
    ("count(*)", "amount < 5"),
    ("count(*)", "amount = round(amount / 10) * 10"),
    ("count(*)", "time / 3600000000 %% 24 < 6"),
    ("count(*)", "channel = 'online'"),
    ("count(*)", "country <> 'de'"),
    ("count(DISTINCT payer)", "true"),
    ("sum(amount)", "type = 0 AND NOT declined"),
    ("sum(amount)", "type = 1"),
    ("avg(amount)", "type = 0"),
    ("max(amount)", "type = 0"),
    ("min(amount)", "type = 0"),
    ("stddev(amount)", "type = 0"),
]
AGGREGATES = ", ".join(
    f"{aggregate} FILTER (WHERE {condition} AND time > %(now)s - {days * DAY})"
    for days in (1, 7, 30, 60)
    for aggregate, condition in MEASURES
)
FEATURES = f"""SELECT {AGGREGATES} FROM transactions
    WHERE merchant_id = ANY(%(ids)s) AND time > %(now)s - {60 * DAY} GROUP BY merchant_id"""


def as_copied(items):
    return "".join("\t".join(map(str, item.values())) + "\n" for item in items).encode()


def copy(connection, text):
    with connection.transaction():
        connection.execute("CREATE TEMP TABLE IF NOT EXISTS sent (LIKE bare) ON COMMIT DELETE ROWS")
        with connection.cursor().copy("COPY sent FROM STDIN") as stream:
            stream.write(text)
        connection.execute("INSERT INTO bare SELECT * FROM sent ON CONFLICT DO NOTHING")


def plain_features(connection, merchant_ids):
    return connection.execute(FEATURES, {"ids": merchant_ids, "now": present()}).fetchall()


def plain_scores(connection, scorer, merchant_ids):
    """The 60 aggregates are repeated to fill the graph's columns. Only the time means anything."""
    rows = np.array(plain_features(connection, merchant_ids), np.float32)
    return scorer.scores(np.resize(rows.T, (len(scorer.columns.names), len(rows))).T.copy())
