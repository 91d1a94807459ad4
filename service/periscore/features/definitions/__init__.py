"""Every measure: what it means, how it is said to an analyst, and which totals make it."""

from periscore.features.definitions.declines import OF_DECLINES_AND_REFUNDS
from periscore.features.definitions.parties import OF_PARTIES
from periscore.features.definitions.sales import OF_SALES
from periscore.features.definitions.settlement import OF_DISPUTES_AND_PAYOUTS

MEASURES = (*OF_SALES, *OF_DECLINES_AND_REFUNDS, *OF_PARTIES, *OF_DISPUTES_AND_PAYOUTS)

# These have no window.
AGES = {
    "merchant_age_days": "Days since the day of the merchant's first transaction, up to 30",
    "merchant_age_hours": "Hours since the merchant's first transaction, up to 720",
}
