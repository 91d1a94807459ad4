"""The currency that a model without rates is taken to count in.

Such a model learned from amounts in one currency, which its files did not name. Like
`periscore features`, the ledger adds no other currency to that one.
"""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import Connection, update

from periscore.database.tables.transactions import ledger
from periscore.features.money import MINOR_UNITS


def most_usual(named: Iterable[str | None]) -> str | None:
    """Made-up codes, and those for tests and metals, are passed over."""
    return next((code for code, _ in Counter(named).most_common() if code in MINOR_UNITS), None)


def adopt(connection: Connection, code: str) -> None:
    """The first stays."""
    connection.execute(update(ledger).filter_by(currency=None).values(currency=code))


def rates_of(adopted: str | None) -> dict[str, float]:
    """Until one is adopted, it could be any."""
    return dict.fromkeys([adopted] if adopted else sorted(MINOR_UNITS), 1.0)
