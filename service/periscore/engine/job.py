"""Binding a request to the live model's columns, and naming its decision."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from hashlib import blake2b
from typing import Any, Protocol

import msgspec

from periscore.cache.merging import SentFeatures
from periscore.inference.rows import Row

# Without an `as_of`, a value that another worker received a moment later still counts as past.
CLOCK_SLACK_SECONDS = 1.0
canonical = msgspec.json.Encoder(order="sorted").encode
Binder = Callable[[Any], tuple[Row, dict[str, Any]]]


class Request(Protocol):
    merchant_id: str
    features: Any
    as_of: datetime | None
    request_id: str | None
    day: date | None


@dataclass(slots=True)
class Job(SentFeatures):
    """A row that is ready to be scored. `ignored` has the values that have no column."""

    decision_id: str
    ignored: dict[str, Any] = field(default_factory=dict)
    day: date | None = None
    digest: str = ""
    degraded: Sequence[str] = ()


def id_from(*parts: object) -> str:
    """The same id for the same parts, whichever replica or model is asked."""
    return blake2b(canonical(parts), digest_size=16).hexdigest()


def decision_id(request: Request) -> str:
    if request.day:
        return id_from(request.merchant_id, request.day)
    if request.request_id is None:
        return random.randbytes(16).hex()  # noqa: S311 - unique, not secret
    return id_from(request.merchant_id, request.request_id, request.as_of, request.features)


def bind(request: Request, binder: Binder, received: float) -> Job:
    row, ignored = binder(request.features)
    if request.as_of is None:
        as_of, reads_until = received, received + CLOCK_SLACK_SECONDS
    else:
        as_of = reads_until = request.as_of.timestamp()
    id_ = decision_id(request)
    job = Job(request.merchant_id, row, as_of, reads_until, received, id_, ignored, request.day)
    if request.day:
        job.digest = id_from(request.features)
    elif request.request_id and not request.as_of:
        job.retry_key = id_
    return job
