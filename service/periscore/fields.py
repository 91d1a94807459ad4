"""Field types that every interface validates alike."""

import re
import time
from datetime import UTC, date, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, WithJsonSchema

from periscore.inference.values import MAX_TEXT, storable

MAX_SECONDS_AHEAD = 300
MAX_NOTE = 10_000
STARTS_WITH_A_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def trimmed(name: str) -> str:
    """As ids in files are, so that a merchant is the same one whichever way it comes in."""
    if not (name := storable(name).strip()):
        raise ValueError("must not be blank")
    return name


def spelled_out(value: object) -> object:
    if isinstance(value, datetime) or (isinstance(value, str) and STARTS_WITH_A_DATE.match(value)):
        return value
    raise ValueError("must be an RFC 3339 time, such as 2027-01-02T15:04:05Z")


def spelled_day(value: object) -> object:
    if isinstance(value, date) or (isinstance(value, str) and STARTS_WITH_A_DATE.fullmatch(value)):
        return value
    raise ValueError("must be a date, such as 2027-01-02")


def not_far_ahead(moment: datetime) -> datetime:
    if not 0 <= moment.timestamp() <= time.time() + MAX_SECONDS_AHEAD:
        raise ValueError("must be after 1970 and at most five minutes ahead")
    return moment.astimezone(UTC)


Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(storable)]
Note = Annotated[str, Field(max_length=MAX_NOTE), AfterValidator(storable)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_TEXT), AfterValidator(trimmed)]
Id = Annotated[
    Name,
    BeforeValidator(whole_number_as_text),
    WithJsonSchema(
        {"anyOf": [{"type": "string", "minLength": 1, "maxLength": MAX_TEXT}, {"type": "integer"}]}
    ),
]
AsOf = Annotated[AwareDatetime, BeforeValidator(spelled_out), AfterValidator(not_far_ahead)]
Day = Annotated[date, BeforeValidator(spelled_day)]
