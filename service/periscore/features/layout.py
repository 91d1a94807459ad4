"""Which column of a transactions file holds what."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from periscore.features.currencies import CODES
from periscore.inference.frames import fold
from periscore.tables.reader import Table, TableError

# In order of preference.
USUAL_NAMES = {
    "id": ("id", "transaction_id", "txn_id", "tx_id", "psp_reference", "balance_transaction_id"),
    "refund_id": ("refund_id", "modification_psp_reference", "modification_reference"),
    "type": (
        "reporting_category",
        "type",
        "transaction_type",
        "txn_type",
        "tx_type",
        "record_type",
    ),
    "status": ("status", "transaction_status", "txn_status", "tx_status", "payment_status"),
    "refund": (
        *("amount_refunded", "refunded_amount", "refund", "is_refund", "refunded"),
        *("refund_amount", "refunded_money"),
    ),
    "currency": ("currency", "currency_code", "currency_iso_code"),
    "payer": ("payer", "payer_id"),
    "channel": ("channel",),
    "country": ("country",),
    "mcc": ("mcc",),
    "label": ("label",),
}
CURRENCY_HEADER = re.compile(r"(currency|ccy)(code)?$|^(cur|curr|währung|devise|moneda|valuta)$")
YES_OR_NO_HEADER = re.compile(r"(?i:is|has)[ _A-Z]")
# Too loose to act on, so they only give a warning.
LIKELY_HEADERS = {
    "status": re.compile(r"^(result|outcome|response(code)?)$"),
    "type": re.compile(r"^(typ|kind|(event|action|entry)type)$"),
}
MINOR_UNITS_HEADER = re.compile(r"cents|pence|minor")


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
    amount = fold(roles["amount"])
    # "Converted Amount" goes with "Converted Currency" and "Converted Amount Refunded".
    siblings = {"currency": amount.replace("amount", "currency"), "refund": f"{amount}refunded"}
    for role, usual in USUAL_NAMES.items():
        given = layout.optional.get(role)
        if given == "" or (role == "currency" and not given and names_currency(roles["amount"])):
            continue
        names = [name for name in (siblings.get(role), *usual) if name and fold(name) not in named]
        column = table.choose(given, *names)
        if role == "currency" and not column:
            column = other_currency_column(table, amount, named)
        if column:
            roles[role] = column
    return roles


def names_currency(header: str) -> bool:
    """`amount_usd` is in dollars, whichever currency the payer used."""
    return not CODES.isdisjoint(re.findall(r"[A-Z]+", header.upper())[1:][-1:])


def other_currency_column(table: Table, amount: str, named: set[str]) -> str | None:
    """Of several, "Gross Credit" goes with "Gross Currency"."""
    found = [c for c in table.columns if CURRENCY_HEADER.search(fold(c)) and fold(c) not in named]
    found = [column for column in found if not YES_OR_NO_HEADER.match(column)]
    related = [c for c in found if amount.startswith(CURRENCY_HEADER.sub("", fold(c)))]
    if len(related or found) > 1:
        raise TableError(
            f"{table.name}: has the currency columns {', '.join(map(repr, found))}. Name the "
            "amount's with --currency, or none with --currency ''."
        )
    return next(iter(related or found), None)


def overlooked(table: Table, layout: FileLayout, roles: dict[str, str]) -> Iterator[str]:
    """Warnings of headers that suggest an option that was not given."""
    for role, header in LIKELY_HEADERS.items():
        if role not in roles and layout.optional.get(role) is None:
            for column in table.columns:
                if header.search(fold(column)) and column not in roles.values():
                    yield f"if {column} is the {role}, add --{role} {column!r}"
    zones = table.find("timezone")
    if zones and fold(zones) not in map(fold, layout.time) and not layout.clock:
        yield f"if {zones} is the zone of the times, add --time {zones!r}"
    if MINOR_UNITS_HEADER.search(fold(roles["amount"])) and not layout.minor_units:
        yield f"if {roles['amount']} is in cents or the like, add --minor-units"
