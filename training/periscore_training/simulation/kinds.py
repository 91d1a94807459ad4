"""The trades, the kinds of fraud, and the honest merchants that look like each."""

from dataclasses import dataclass, field

import polars as pl

# Transactions a day, the median ticket and its spread, then shares of transactions.
TRADES = pl.DataFrame(
    [
        ("5411", 16.0, 28.0, 0.8, 0.02, 0.02, 0.010, 0.03, 0.05, 0.02, 0.60, 0.0003),  # grocer
        ("5812", 12.0, 35.0, 0.6, 0.05, 0.06, 0.005, 0.03, 0.15, 0.08, 0.35, 0.0006),  # restaurant
        ("5813", 10.0, 18.0, 0.7, 0.35, 0.15, 0.005, 0.05, 0.02, 0.10, 0.40, 0.0010),  # bar
        ("5541", 14.0, 45.0, 0.5, 0.10, 0.35, 0.003, 0.04, 0.01, 0.06, 0.45, 0.0006),  # fuel
        ("5651", 6.0, 60.0, 0.8, 0.04, 0.03, 0.090, 0.06, 0.60, 0.10, 0.20, 0.0030),  # clothes
        ("5732", 4.0, 160.0, 1.1, 0.05, 0.05, 0.050, 0.09, 0.70, 0.12, 0.10, 0.0050),  # electronics
        ("5816", 12.0, 7.0, 0.9, 0.22, 0.12, 0.020, 0.13, 1.00, 0.45, 0.30, 0.0060),  # digital
        ("7230", 4.0, 45.0, 0.4, 0.00, 0.45, 0.005, 0.02, 0.05, 0.01, 0.70, 0.0005),  # salon
    ],
    [
        *("mcc", "rate", "ticket", "spread", "night", "round", "refund", "decline"),
        *("online", "foreign", "regular", "dispute"),
    ],
    orient="row",
)
SHARES = ("night", "round", "refund", "decline", "online", "foreign", "regular", "dispute")
# Made-up rates: what one unit is worth in the first currency.
RATES = {"EUR": 1.0, "USD": 0.9, "GBP": 1.2, "JPY": 0.006}
CURRENCY_SHARES = (0.7, 0.15, 0.1, 0.05)


@dataclass(frozen=True)
class Episode:
    """Transactions on top of a merchant's usual ones, at full strength, for a range of `days`.

    `rate` and `ticket` multiply the merchant's own, and `shares` replace its own. The share `ring`
    comes from a few payers. With `hours`, a day's transactions fall within that span. It comes
    again after `repeats` days. A merchant that `opens` with it has no earlier trade, and one that
    `cashes_out` takes a payout within hours.
    """

    days: tuple[int, int]
    rate: float
    ticket: float = 1.0
    shares: dict[str, float] = field(default_factory=dict)
    hours: float | None = None
    repeats: int | None = None
    opens: bool = False
    cashes_out: bool = False


ONE_DAY = (1, 2)
STRANGERS = {"regular": 0.0, "online": 0.9}
TESTED_CARDS = {"regular": 0.0, "online": 1.0, "decline": 0.5, "foreign": 0.5, "dispute": 0.05}

FRAUDS = {
    "bust_out": Episode(
        (4, 10), 1.6, 3.0, STRANGERS | {"decline": 0.15, "dispute": 0.25}, cashes_out=True
    ),
    "card_testing": Episode((2, 6), 2.0, 0.08, TESTED_CARDS | {"night": 0.4}),
    "fake_shop": Episode(
        (5, 25),
        1.5,
        2.5,
        STRANGERS | {"decline": 0.2, "foreign": 0.3, "refund": 0.0, "dispute": 0.25},
        opens=True,
        cashes_out=True,
    ),
    "testing_burst": Episode(ONE_DAY, 8.0, 0.08, TESTED_CARDS | {"decline": 0.7}, hours=1),
    "laundering": Episode(
        (8, 20), 0.9, 1.6, {"night": 0.35, "foreign": 0.5, "online": 1, "round": 0.4, "refund": 0}
    ),
    "collusive_cash_out": Episode(
        (6, 16), 0.5, 5.0, {"round": 0.75, "refund": 0.0, "ring": 0.9}, cashes_out=True
    ),
    "takeover": Episode(
        ONE_DAY, 1.2, 15.0, STRANGERS | {"decline": 0.3, "dispute": 0.5}, hours=1, cashes_out=True
    ),
    "refund_abuse": Episode((6, 16), 0.4, 1.8, {"refund": 0.75, "ring": 0.6}),
    "shell": Episode(
        (2, 10),
        0.6,
        8.0,
        {"round": 0.6, "refund": 0.0, "decline": 0.15, "ring": 0.7},
        opens=True,
        cashes_out=True,
    ),
    # Little but its disputes tells it from a good month.
    "non_delivery": Episode((15, 30), 1.0, 1.3, {"regular": 0.0, "refund": 0.0, "dispute": 0.2}),
}
LOOKALIKES = {
    "seasonal": Episode((5, 20), 2.5),
    "campaign": Episode((3, 10), 1.5, 1.2, STRANGERS | {"foreign": 0.3, "decline": 0.12}),
    "launch": Episode((3, 15), 2.0, 1.5, STRANGERS | {"decline": 0.1}, opens=True, cashes_out=True),
    "flash_sale": Episode(ONE_DAY, 6.0, 0.5, STRANGERS | {"decline": 0.15}, hours=1, repeats=75),
    "billing_run": Episode(
        ONE_DAY, 5.0, 0.3, {"regular": 1, "online": 1, "decline": 0.3}, hours=1, repeats=30
    ),
    "invoices": Episode(
        ONE_DAY, 0.3, 15.0, {"round": 0.6, "ring": 0.7}, repeats=45, cashes_out=True
    ),
    "late_delivery": Episode((5, 15), 0.8, 1.0, {"refund": 0.25, "dispute": 0.06}),
}
HONEST_KINDS = {"ordinary": 0.72, "high_ticket": 0.05, "growing": 0.05} | {
    name: 0.18 / len(LOOKALIKES) for name in LOOKALIKES
}
