"""The three forms of a batch: named rows, columns named once, and an Arrow table."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import msgspec
import polars as pl

from periscore.engine.job import Binder, id_from
from periscore.engine.live import Live
from periscore.errors import FieldError
from periscore.inference import frames
from periscore.web.api import arrow, bodies
from periscore.web.api.schemas import MAX_BATCH_ROWS, MAX_MEMBERS, BatchItem, TableItem
from periscore.web.api.whole_rows import decode_request

# Items may hold more values than the model reads. Until they are parsed, only their size tells.
BYTES_A_VALUE = 20


class SentBatch(NamedTuple):
    """`item` reads the item at a place, or raises its fault. An item holds about `width` values."""

    size: int
    width: int
    cache_only: bool
    item: Callable[[int], tuple[BatchItem, Binder]]


class Envelope(msgspec.Struct, forbid_unknown_fields=True):
    items: msgspec.Raw
    columns: msgspec.Raw = msgspec.Raw(b"null")
    cache_only: bool = False


envelope_decoder = msgspec.json.Decoder(Envelope)
ColumnNames = Annotated[list[str], msgspec.Meta(max_length=MAX_MEMBERS)] | None


def column_names(envelope: Envelope) -> list[str] | None:
    try:
        return msgspec.convert(bodies.decode_item(envelope.columns), ColumnNames)  # type: ignore[no-any-return]
    except msgspec.ValidationError:
        raise FieldError("columns", f"must be at most {MAX_MEMBERS:,} feature names") from None


def from_json(live: Live, body: bytes) -> SentBatch:
    envelope = bodies.decode(body, envelope_decoder)
    items, names = bodies.split_items(envelope.items, MAX_BATCH_ROWS), column_names(envelope)
    in_order = None if names is None else live.scorer.columns.positional(names, live.tolerated)

    def item(place: int) -> tuple[BatchItem, Binder]:
        if in_order:
            return TableItem.model_validate(bodies.decode_item(items[place])), in_order
        fields, binder = decode_request(live, bytes(bodies.within_limit(items[place])))
        return BatchItem.model_validate(fields), binder

    width = sum(map(len, items)) // BYTES_A_VALUE // max(len(items), 1)
    return SentBatch(len(items), width, envelope.cache_only, item)


def contents_of(features: pl.DataFrame) -> list[list[object]]:
    """For each row, what tells a repeated request from a changed one, whichever model is live."""
    names, is_text = id_from(features.columns), pl.selectors.string()
    numbers = features.select((~is_text).cast(pl.Float64)).to_numpy(order="c")
    texts = features.select(is_text).rows()
    return [[names, numbers[i : i + 1].tobytes(), texts[i : i + 1]] for i in range(len(features))]


def from_arrow(live: Live, body: bytes) -> SentBatch:
    """A row is an item. A bad feature value refuses the table, as it does a file."""
    table = arrow.read_stream(body, MAX_BATCH_ROWS, 2 * bodies.MAX_BATCH_BYTES)
    if strangers := set(table.columns) - BatchItem.model_fields.keys():
        raise FieldError(min(strangers), "is no field of an item. Put features in `features`.")
    if not isinstance(table.schema.get("features"), pl.Struct):
        raise FieldError("features", "must be a struct column, with a field for each feature")
    features = table["features"].struct.unnest()
    bound = frames.to_rows(features, live.scorer.columns, live.tolerated)
    items = table.with_columns(features=None).to_dicts()
    is_named = {"request_id", "day"} & set(table.columns)
    contents = contents_of(features) if is_named else [[]] * len(items)

    def item(place: int) -> tuple[BatchItem, Binder]:
        fields = {name: value for name, value in items[place].items() if value is not None}
        fields["features"] = contents[place]
        return TableItem.model_validate(fields), lambda _: bound[place]

    return SentBatch(len(items), features.width, False, item)
