"""Rules to start from."""

from collections.abc import Collection, Sequence

from periscore.inference.manifest import Feature
from periscore.rules.rule import Comparison, Condition, Draft, applies

# Visa's monitoring programme counts a merchant as excessive from 1.5% of its sales.
NEAR_DISPUTE_LIMIT = 0.012
# So that a week's volume is large in any currency, it is this many typical weeks.
LARGE_WEEK = 10


def alert_when(name: str, *conditions: tuple[str, Comparison, float]) -> Draft:
    when = [Condition(feature=feature, op=op, value=value) for feature, op, value in conditions]
    return Draft(name=name, when=when, then="alert")


def starters(features: Sequence[Feature], others: Collection[str] = ()) -> list[Draft]:
    """Those that a model with these features can apply."""
    typical = next((f.typical for f in features if f.name == "volume_7d"), None)
    large = float(f"{LARGE_WEEK * typical:.1g}") if isinstance(typical, float) and typical else 1e4
    drafts = [
        alert_when(
            "A new merchant with a large volume",
            ("merchant_age_days", "<", 30),
            ("volume_7d", ">", large),
        ),
        alert_when(
            "Disputes near the card schemes' limit",
            ("dispute_rate_30d", ">=", NEAR_DISPUTE_LIMIT),
            ("dispute_count_30d", ">=", 5),
        ),
        alert_when(
            "A burst of declined payments",
            ("declined_count_1h", ">=", 30),
            ("decline_rate_1h", ">=", 0.5),
        ),
        alert_when(
            "Half of a week's sales refunded",
            ("refund_rate_7d", ">=", 0.5),
            ("txn_count_7d", ">=", 10),
        ),
    ]
    return [draft for draft in drafts if applies(draft, features, others)]
