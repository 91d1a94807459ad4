"""The list that an analyst is working through. Its filters travel in every address on the way."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from pydantic import ValidationError

from periscore.alerts.search import Filters
from periscore.web.dashboard.addresses import query_string

# The notice of a bulk verdict carries each alert for its undo, and must fit in a cookie.
MAX_ROWS = 100
A_DATE = "needs a date between 1970 and 9000, such as 2027-01-31."
MISTAKES = {
    "since": f"“Opened from” {A_DATE}",
    "until": f"“Opened until” {A_DATE}",
    "min_score": "“Score from” needs a number, such as 3.5.",
}


@dataclass
class QueueView:
    """`given` is the filters as they were typed. Those in `mistakes` are missing from `filters`."""

    given: dict[str, str]
    filters: Filters
    mistakes: dict[str, str]

    def query(self, **changes: object) -> str:
        return query_string({**self.given, **changes})

    @property
    def narrowed(self) -> bool:
        return bool(self.given.keys() - {"status", "order", "cursor", "limit"})


async def read_view(request: Request) -> QueueView:
    given = {k: v for k, v in request.query_params.items() if k in Filters.model_fields and v}
    wanted, mistakes = {"status": "open", **given}, {}
    try:
        filters = Filters.model_validate(wanted)
    except ValidationError as error:
        for name in (str(fault["loc"][0]) for fault in error.errors()):
            mistakes[name] = MISTAKES.get(name, f"This address has a wrong “{name}”.")
        filters = Filters.model_validate({k: v for k, v in wanted.items() if k not in mistakes})
    if filters.since and filters.until and filters.since > filters.until:
        mistakes["until"] = "“Opened until” is before “Opened from”."
    filters.limit = min(filters.limit, MAX_ROWS)
    return QueueView(given, filters, mistakes)


View = Annotated[QueueView, Depends(read_view)]
