"""Which column of a transactions file holds what."""

import re
from dataclasses import dataclass, field

from periscore.inference.frames import fold
from periscore.tables.reader import Table

# In order of preference.
USUAL_NAMES = {
    "id": ("id", "transaction_id", "psp_reference", "balance_transaction_id"),
    "type": ("reporting_category", "type", "transaction_type", "record_type"),
    "status": ("status", "transaction_status"),
    "refund": ("amount_refunded", "refunded_amount", "refund", "is_refund", "refunded"),
    "currency": ("currency", "currency_code", "currency_iso_code"),
    "payer": ("payer", "payer_id"),
    "channel": ("channel",),
    "country": ("country",),
    "mcc": ("mcc",),
    "label": ("label",),
}


@dataclass(frozen=True)
class FileLayout:
    """An optional column that is not named is looked for by its usual name, and "" leaves it out.

    Days begin at midnight in `timezone`. Times that name no zone are in `clock`, or else in
    `timezone`. See `Vocabulary` for `means`, `approved` and `declined`.
    """

    merchant: str = "merchant_id"
    time: tuple[str, ...] = ("time",)
    amount: str = "amount"
    optional: dict[str, str | None] = field(default_factory=dict)
    timezone: str = "UTC"
    clock: str | None = None
    minor_units: bool = False
    means: tuple[str, ...] = ()
    approved: tuple[str, ...] = ()
    declined: tuple[str, ...] = ()


USUAL_LAYOUT = FileLayout()


def find_roles(table: Table, layout: FileLayout) -> dict[str, str]:
    """The column for each role but time, which may have several."""
    roles = {"merchant": table.require(layout.merchant), "amount": table.require(layout.amount)}
    # A column that has one role by name gets no second, except that refunds may be among types.
    chosen = [name for role, name in layout.optional.items() if name and role != "refund"]
    named = {fold(name) for name in (*roles.values(), *chosen)}
    # "Main Amount" goes with "Main Currency".
    sibling = re.sub("amount", "currency", fold(roles["amount"]))
    for role, usual in USUAL_NAMES.items():
        if (given := layout.optional.get(role)) != "":
            names = (sibling, *usual) if role == "currency" else usual
            if column := table.choose(given, *(name for name in names if fold(name) not in named)):
                roles[role] = column
    return roles
