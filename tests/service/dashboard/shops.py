"""A hand-built model that transactions feed, and simulated shops for it."""

from periscore.inference.manifest import Feature
from periscore.inference.recipe import Recipe
from tests.support import ledger
from tests.support.ledger import ago, payment

TYPICAL = {
    "txn_count_1h": 1.0,
    "decline_rate_1h": 0.0,
    "volume_24h": 100.0,
    "volume_7d": 700.0,
    "volume_30d": 3000.0,
    "txn_count_30d": 90.0,
    "dispute_rate_30d": 0.0,
    "dispute_count_30d": 0.0,
    "merchant_age_days": 30.0,
}


def burst_bundle(weight=0.1):
    """Each transaction in the last hour adds `weight` to the score."""
    features = [Feature(name=name, kind="number", typical=value) for name, value in TYPICAL.items()]
    return ledger.ledger_bundle(
        features, {"txn_count_1h": weight}, Recipe(live=True, rates={"EUR": 1})
    )


def steady(merchant_id):
    """450 at risk: a sale of 50 on each of ten days, and one refund."""
    sales = [payment(merchant_id, ago(days=day), 50, payer="regular") for day in range(3, 13)]
    return [*sales, payment(merchant_id, ago(days=4, hours=2), 50, type="refund")]


def burst(merchant_id):
    """40 payments of 1 within a minute, 30 of them declined."""
    return [
        payment(
            merchant_id,
            ago(seconds=60 - i),
            amount=1,
            payer=f"card {i}",
            status="declined" if i % 4 else "approved",
        )
        for i in range(40)
    ]


def send(service, merchant_id, *groups):
    items = [item for group in groups for item in group(merchant_id)]
    assert ledger.send(service, items)["rejected"] == []
    return ledger.check(service, merchant_id)


def flag(service, merchant_id, count=50):
    """An alert through `/score`, with a score of about a tenth of `count`. Returns its id."""
    assert service.score({**TYPICAL, "txn_count_1h": count}, merchant_id)["flagged"]
    return service.alerts(merchant_id)[0]["id"]
