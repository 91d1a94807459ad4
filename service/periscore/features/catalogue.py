"""Every measure: how it is computed, what it means, and how it is said to an analyst."""

from dataclasses import dataclass
from typing import Literal

from periscore.features.windows import COMPARED, SURPRISED

PARTIES = ("payer", "channel", "country")
SMALL_AMOUNT = 5

# A total grows with its window, a size does not, and a share lies between 0 and 1.
Kind = Literal["total", "size", "share", "spread"]
Form = Literal["value", "vs_past", "surprise"]


@dataclass(frozen=True)
class Measure:
    """The total `part`, divided by the total `whole` if there is one.

    It is a feature in each of `windows`, and in `COMPARED` too, with its `_vs_past`, if `compared`.
    If `surprising`, it is one in `SURPRISED`, with its `_surprise`, and as `_usual`.
    `needs` is the field without which a table leaves it out.
    """

    name: str
    kind: Kind
    part: str
    whole: str = "one"
    needs: str | None = None
    windows: tuple[str, ...] = ()
    compared: bool = False
    surprising: bool = False


def party_measures(p):
    return [
        Measure(f"{p}_count", "size", f"{p}_distinct", needs=p, compared=True),
        Measure(
            f"{p}_concentration",
            "share",
            f"{p}_pairs",
            f"{p}_possible_pairs",
            needs=p,
            compared=True,
        ),
        Measure(
            f"new_{p}_share",
            "share",
            f"{p}_new",
            f"{p}_seen",
            needs=p,
            compared=True,
            surprising=p == "payer",
            windows=("1h",) if p == "payer" else (),
        ),
    ]


R = ("1h", "24h")
MEASURES = (
    Measure("txn_count", "total", "txns", compared=True, surprising=True, windows=R),
    Measure("volume", "total", "volume", compared=True, surprising=True, windows=R),
    Measure("avg_ticket", "size", "volume", "priced_sales", compared=True, surprising=True),
    Measure("max_ticket", "size", "largest", compared=True, surprising=True, windows=R),
    Measure("ticket_spread", "spread", "spread", compared=True, surprising=True),
    Measure("round_amount_share", "share", "round", "priced_sales", compared=True, surprising=True),
    Measure("night_share", "share", "night", "timed_txns", compared=True, surprising=True),
    Measure(
        "decline_rate",
        "share",
        "declines",
        "txns",
        needs="status",
        compared=True,
        surprising=True,
        windows=R,
    ),
    Measure("refund_rate", "share", "refunds", "txns", compared=True, surprising=True),
    Measure("refund_volume_share", "share", "refunded", "turnover", compared=True),
    *(m for p in PARTIES for m in party_measures(p)),
    Measure(
        "repeat_payer_share",
        "share",
        "payer_repeats_in_7",
        "payer_seen",
        needs="payer",
        surprising=True,
    ),
    Measure(
        "other_channel_share",
        "share",
        "channel_minor",
        "channel_placed",
        needs="channel",
        surprising=True,
    ),
    Measure(
        "other_country_share",
        "share",
        "country_minor",
        "country_placed",
        needs="country",
        surprising=True,
    ),
    Measure("declined_count", "total", "declines", needs="status", windows=R),
    Measure("small_declined_count", "total", "small_declines", needs="status", windows=R),
    Measure("dispute_count", "total", "disputes", needs="type", windows=("7d", "30d")),
    Measure("dispute_rate", "size", "disputes", "sales", needs="type", windows=("7d", "30d")),
    Measure("dispute_volume_share", "size", "disputed", "volume", needs="type", windows=("30d",)),
    Measure("payout_count", "total", "payouts", needs="type", windows=("24h", "7d", "30d")),
    Measure("payout_volume", "total", "paid_out", needs="type", windows=("24h", "7d", "30d")),
    Measure(
        "payout_share", "size", "paid_out", "volume", needs="type", windows=("24h", "7d", "30d")
    ),
    Measure("active_days", "total", "active_days", windows=("30d",)),
)
OF_THE_MOMENT = ("merchant_age_days", "merchant_age_hours", "hours_since_previous")


@dataclass(frozen=True)
class Feature:
    measure: Measure
    window: str
    form: Form = "value"

    @property
    def name(self) -> str:
        suffix = "" if self.form == "value" else f"_{self.form}"
        return f"{self.measure.name}_{self.window}{suffix}"


def list_features() -> list[Feature]:
    forms: tuple[Form, ...] = ("value", "vs_past")
    features = [
        Feature(measure, window, form)
        for window in COMPARED
        for measure in MEASURES
        if measure.compared
        for form in forms
    ]
    for measure in MEASURES:
        features += [Feature(measure, window) for window in measure.windows]
        if measure.surprising:
            features += [Feature(measure, window) for window in (*SURPRISED, "usual")]
            features += [Feature(measure, window, "surprise") for window in SURPRISED]
    return features


WINDOWED = {feature.name: feature for feature in list_features()}
FEATURES = (*OF_THE_MOMENT, *WINDOWED)
