"""The schema, a module a subject. A change needs a migration; a test checks that they agree."""

from periscore.database.tables import (
    access,
    alerts,
    decisions,
    labels,
    merchants,
    monitoring,
    registry,
    rules,
    transactions,
    webhooks,
)
from periscore.database.tables.columns import metadata

__all__ = [
    "access",
    "alerts",
    "decisions",
    "labels",
    "merchants",
    "metadata",
    "monitoring",
    "registry",
    "rules",
    "transactions",
    "webhooks",
]
