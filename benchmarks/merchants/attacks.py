"""Plain attacks, laid over honest merchants and made by new ones."""

from datetime import datetime, timedelta
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.merchants.protocols import among, drawn
from benchmarks.merchants.sources import periscore

THIRD_DAY, DAY = datetime(2026, 1, 3), datetime(2026, 6, 17)  # noqa: DTZ001
MERCHANTS = 40
# Payments, their median amount, the share declined, and the hours that they take.
ATTACKS = {
    "bust-out": (200, 2500, 0.05, 12),
    "card testing": (300, 1, 0.8, 1),
    "a few huge sales": (4, 20_000, 0, 6),
}


def attack(name, merchant, mcc, rng):
    count, amount, declined, hours = ATTACKS[name]
    seconds = (3600 * rng.uniform(9, 9 + hours, count)).astype("timedelta64[s]")
    return pl.DataFrame(
        {
            "merchant_id": merchant,
            "time": np.datetime64(DAY, "us") + seconds,
            "amount": (amount * rng.lognormal(0, 0.3, count)).round(2),
            "payer": [f"attack-{number}" for number in range(count)],
            "status": np.where(rng.random(count) < declined, "declined", "approved"),
            "channel": "online",
            "country": "DE",
            "mcc": mcc,
        }
    )


def attacked(source, table_kind):
    """The feature rows of the day, with each merchant's `case`."""
    records, rng = pl.scan_parquet(source.transactions()), np.random.default_rng(source.seed)
    early = records.filter(pl.col("time") < THIRD_DAY, ~among(source.frauds()["merchant_id"]))
    old = drawn(early.collect()["merchant_id"], MERCHANTS * len(ATTACKS), source.seed)
    history = records.filter(among(old), pl.col("time") < DAY + timedelta(days=1)).collect()
    trades = dict(history.group_by("merchant_id").agg(pl.col("mcc").first()).iter_rows())
    cases, attacks = {}, []
    for name, merchants in zip(ATTACKS, np.split(old.to_numpy(), len(ATTACKS)), strict=True):
        for merchant in merchants:
            for age, attacker in (("old", merchant), ("new", f"new-{merchant}")):
                cases[attacker] = f"{name}, {age}"
                attacks.append(attack(name, attacker, trades[merchant], rng))
    with TemporaryDirectory() as folder:
        laid, table = f"{folder}/transactions.parquet", f"{folder}/table.parquet"
        pl.concat([history, *attacks], how="diagonal").drop("id", strict=False).write_parquet(laid)
        live = ("--live",) * (table_kind == "live")
        periscore("features", laid, "--out", table, "--since", DAY.date(), *live)
        return pl.read_parquet(table).with_columns(case=pl.col("merchant_id").replace(cases))


def flagged_on_the_day(rows, flagged):
    """The percentage of each case's merchants."""
    merchants = rows.with_columns(flagged).group_by("case", "merchant_id").agg(pl.any("flagged"))
    return dict(merchants.group_by("case").agg(100 * pl.mean("flagged")).sort("case").rows())
