"""Measures of payments that failed or were given back."""

from periscore.features.measure import SMALL_AMOUNT, Measure, Selection
from periscore.features.windows import LAST_HOURS

DECLINES = Selection(declined=True)
REFUNDS = Selection(("refund",), declined=False, notable="largest")

OF_DECLINES_AND_REFUNDS = (
    Measure(
        "decline_rate",
        "The share of transactions that were declined",
        "{value} of {count} {payments} {when} were declined",
        "share",
        "percent",
        part="declines",
        whole="txns",
        needs="status",
        windows=LAST_HOURS,
        compared=True,
        surprising=True,
        behind=DECLINES,
    ),
    Measure(
        "declined_count",
        "The number of declined transactions",
        "{value} of {count} {payments} {when} were declined",
        "total",
        "count",
        part="declines",
        needs="status",
        windows=LAST_HOURS,
        topic="decline_rate",
        behind=DECLINES,
    ),
    Measure(
        "small_declined_count",
        f"The number of declined payments of at most {SMALL_AMOUNT}",
        "{value} payments of at most {small} were declined {when}",
        "total",
        "count",
        part="small_declines",
        needs="status",
        windows=LAST_HOURS,
        behind=Selection(("payment",), declined=True, notable="small"),
    ),
    Measure(
        "refund_rate",
        "The share of transactions that are refunds",
        "{value} of {count} transactions {when} were refunds",
        "share",
        "percent",
        part="refunds",
        whole="txns",
        compared=True,
        surprising=True,
        behind=REFUNDS,
    ),
    Measure(
        "refund_volume_share",
        "Refunded money as a share of sales plus refunds",
        "Refunds were {value} of the money moved {when}",
        "share",
        "percent",
        part="refunded",
        whole="turnover",
        compared=True,
        topic="refund_rate",
        behind=REFUNDS,
    ),
)
