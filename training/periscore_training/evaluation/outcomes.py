"""What became of each fraudulent merchant: when it was alerted, and how much money came later."""

import polars as pl

MERCHANT = "merchant_id"


def moments(rows: pl.DataFrame) -> pl.Series:
    """When each row exists. A daily row exists at the end of its day."""
    if "time" in rows.columns:
        return rows["time"].dt.replace_time_zone(None).cast(pl.Datetime("us"))
    return (rows["date"].cast(pl.Datetime("us")).dt.offset_by("1d")).alias("time")


def outcomes(starts: pl.DataFrame, flags: pl.DataFrame, money: pl.DataFrame | None) -> pl.DataFrame:
    """One row for each merchant of `starts`, with `caught`, `hours`, `money` and `money_stopped`.

    Each frame has a merchant and a `time`: of the start of a fraud, of a flagged row, and of a
    fraudulent `amount`. The payment that raises an alert is not stopped by it.
    """
    starts = starts.select(MERCHANT, start="time")
    alerts = (
        flags.join(starts, MERCHANT)
        .filter(pl.col("time") >= pl.col("start"))
        .group_by(MERCHANT)
        .agg(alert=pl.col("time").min())
    )
    found = starts.join(alerts, MERCHANT, "left", maintain_order="left").with_columns(
        caught=pl.col("alert").is_not_null(),
        hours=(pl.col("alert") - pl.col("start")).dt.total_seconds() / 3600,
    )
    if money is None:
        return found
    totals = (
        money.join(found, MERCHANT)
        .group_by(MERCHANT)
        .agg(
            money=pl.col("amount").sum(),
            money_stopped=pl.col("amount").filter(pl.col("time") > pl.col("alert")).sum(),
        )
        .filter(pl.col("money") > 0)
    )
    return found.join(totals, MERCHANT, "left", maintain_order="left").with_columns(
        stopped=pl.col("money_stopped") / pl.col("money")
    )
