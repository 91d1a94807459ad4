"""A merchant's row that is ready to be scored, and the id of its decision."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from hashlib import blake2b
from typing import Any

import msgspec

from periscore.cache.merging import SentFeatures

canonical = msgspec.json.Encoder(order="sorted").encode


@dataclass(slots=True)
class Job(SentFeatures):
    """`ignored` has the values that the live model has no column for."""

    decision_id: str
    ignored: dict[str, Any] = field(default_factory=dict)
    day: date | None = None


def id_from(*parts: object) -> str:
    """The same id for the same parts, whichever replica or model is asked."""
    return blake2b(canonical(parts), digest_size=16).hexdigest()


def request_decision_id(
    merchant_id: str, request_id: str | None, as_of: datetime | None, features: Mapping[str, Any]
) -> str:
    if request_id is None:
        return random.randbytes(16).hex()  # noqa: S311 - unique, not secret
    return id_from(merchant_id, request_id, as_of, features)
