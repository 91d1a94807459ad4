"""The route that takes transactions."""

import asyncio
import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from periscore.access.principal import Scope
from periscore.errors import FieldError, suggestion
from periscore.transactions.pending import Lane
from periscore.transactions.sent import RowMaker, Transaction
from periscore.web.api import bodies
from periscore.web.api.guard import needs
from periscore.web.api.problems import Problem, ProblemDocument, as_problem, documented
from periscore.web.dependencies import AppCounters, AppLedger

MAX_ITEMS, MAX_LIVE_ITEMS = 10_000, 1000
# Other requests are let in after this many.
CHECKED_AT_ONCE = 500
router = APIRouter(tags=["Transactions"], dependencies=[needs(Scope.SCORE)])


class SentTransactions(msgspec.Struct, forbid_unknown_fields=True):
    items: msgspec.Raw = msgspec.Raw()
    columns: msgspec.Raw = msgspec.Raw()
    rows: msgspec.Raw = msgspec.Raw()


class Rejected(ProblemDocument):
    index: int = Field(description="The item's place in the request, from 0.")


class Receipt(BaseModel):
    accepted: int = Field(description="New or corrected, and now on disk.")
    duplicates: int = Field(description="Already there, or replaced later in the same request.")
    rejected: list[Rejected]
    notice: str | None = Field(description="Why transactions are not scored, or what is assumed.")


SENT, ITEM = msgspec.json.Decoder(SentTransactions), msgspec.json.Decoder(Transaction, strict=False)
NAMED_FIELD = re.compile(r"^Object (?:contains|missing) (\w+) field `(.*)`", re.DOTALL)
FIELDS = {field.name: field for field in msgspec.structs.fields(Transaction)}
TRANSACTION = msgspec.json.schema(Transaction)["$defs"]["Transaction"]
LIST = {"type": "array", "maxItems": MAX_ITEMS}
FORMS: list[dict[str, Any]] = [
    {"items": {**LIST, "items": TRANSACTION}},
    {
        "columns": {"type": "array", "items": {"enum": [*FIELDS]}},
        "rows": {**LIST, "items": {"type": "array"}},
    },
]
SCHEMA = {
    "anyOf": [{"type": "object", "properties": form, "required": list(form)} for form in FORMS]
}
EXAMPLE = {
    "items": [{"id": "t-1", "merchant_id": "m-17", "time": "2027-01-02T15:04:05Z", "amount": 12.5}]
}
BODY = {"required": True, "content": {"application/json": {"schema": SCHEMA, "example": EXAMPLE}}}


def read_item(item: bytes | msgspec.Raw) -> Transaction:
    try:
        transaction: Transaction = bodies.decode(item, ITEM)
    except FieldError as error:
        if named := NAMED_FIELD.match(error.reason):
            unknown = f"is not a field of a transaction.{suggestion(named[2], FIELDS)}"
            raise FieldError(named[2], unknown if named[1] == "unknown" else "is needed") from None
        raise
    return transaction


def split(field: str, array: msgspec.Raw, limit: int) -> list[msgspec.Raw]:
    try:
        return bodies.split_items(array, limit)
    except FieldError as error:
        raise FieldError(field, error.reason) from None


@lru_cache(maxsize=32)
def row_decoder(columns: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    """It gives objects with a transaction's attributes, straight from arrays in this order."""
    row = msgspec.defstruct(
        "Row",
        [(name, FIELDS[name].type) for name in columns],
        namespace=dict.fromkeys(FIELDS.keys() - set(columns)),
        array_like=True,
        forbid_unknown_fields=True,
        gc=False,
    )
    return msgspec.json.Decoder(row, strict=False)


def row_reader(sent: SentTransactions) -> Callable[[msgspec.Raw], Transaction]:
    columns = [bodies.decode_item(name) for name in split("columns", sent.columns, len(FIELDS))]
    if not all(isinstance(name, str) and name in FIELDS for name in columns) or len(
        {*columns}
    ) < len(columns):
        raise FieldError("columns", f"must be different names among {', '.join(FIELDS)}")
    if absent := [name for name, field in FIELDS.items() if field.required and name not in columns]:
        raise FieldError("columns", f"must include {absent[0]}")

    decode: Callable[[msgspec.Raw], Transaction] = row_decoder(tuple(columns)).decode

    def read(row: msgspec.Raw) -> Transaction:
        try:
            return decode(row)
        except msgspec.DecodeError, UnicodeDecodeError:
            return read_by_name(row)

    def read_by_name(row: msgspec.Raw) -> Transaction:
        """Slower, and its errors name their field."""
        cells = bodies.decode_item(row)
        if not isinstance(cells, list) or len(cells) != len(columns):
            raise FieldError("rows", f"each must be an array of {len(columns)} values")
        return read_item(bodies.encode(dict(zip(columns, cells, strict=True))))

    return read


@router.post(
    "/transactions",
    response_model=Receipt,
    responses=documented(400, 413, 422),
    openapi_extra={"requestBody": BODY},
)
async def add_transactions(request: Request, ledger: AppLedger, counters: AppCounters) -> Response:
    """Store up to 10,000 transactions, as `items` or as a table's `columns` and `rows`.

    A bad one is named, and the rest are kept. Sending any again does no harm. A table, or over
    1,000 items, is taken for a file, and is scored apart from live traffic.
    """
    started, sent = time.perf_counter(), bodies.decode(await request.body(), SENT)
    read: Callable[[msgspec.Raw], Transaction]
    if sent.items and not (sent.columns or sent.rows):
        items, read = split("items", sent.items, MAX_ITEMS), read_item
    elif sent.columns and sent.rows and not sent.items:
        items, read = split("rows", sent.rows, MAX_ITEMS), row_reader(sent)
    else:
        raise FieldError("body", "must have either `items`, or `columns` and `rows`")
    maker = RowMaker(await ledger.writer.payer_key(), ledger.recipe.timezone)
    rows, rejected = [], list[dict[str, Any]]()
    for index, item in enumerate(items):
        try:
            rows.append(maker.row(read(item)))
        except (FieldError, Problem) as error:
            rejected.append({"index": index, **as_problem(error).document()})
        if not (index + 1) % CHECKED_AT_ONCE:
            await asyncio.sleep(0)
    lane = Lane.BULK if sent.rows or len(items) > MAX_LIVE_ITEMS else Lane.LIVE
    accepted = await ledger.writer.append(rows, lane, adopting=ledger.setup.awaits_currency)
    duplicates = len(rows) - accepted
    counters.transactions["accepted"].inc(accepted)
    counters.transactions["duplicate"].inc(duplicates)
    counters.transactions["rejected"].inc(len(rejected))
    counters.latency["/transactions"].observe(time.perf_counter() - started)
    receipt = {
        "accepted": accepted,
        "duplicates": duplicates,
        "rejected": rejected,
        "notice": ledger.notice,
    }
    return Response(bodies.encode(receipt), media_type="application/json")
