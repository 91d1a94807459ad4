"""Reading a request that names every feature in the model's order, without a dict of them."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from periscore.engine.job import Binder
from periscore.engine.live import Live
from periscore.inference.rows import Columns, Row
from periscore.web.api import bodies

# Narrower rows gain too little.
MIN_FEATURES = 20
UNSPELLABLE = re.compile(r'["\\\x00-\x1f]')


class WholeRows:
    """msgspec searches a struct's fields one by one, so it is quick only for names in its order.

    Hence the glance at a body's text. A wrong guess costs time, and never changes the result.
    """

    def __init__(self, columns: Columns) -> None:
        names = {f"column_{i}": name for i, name in enumerate(columns.names)}
        row = msgspec.defstruct("Row", list(names), rename=names, forbid_unknown_fields=True)
        self._decode = msgspec.json.Decoder(dict[str, row | str | int | bool | None]).decode  # type: ignore[valid-type]
        opening = (re.escape(bodies.encode(name)) for name in columns.names[:3])
        self._opens_in_order = re.compile(rb"[^,]*+,\s*".join(opening)).search
        self._columns, self._width = columns, len(names)

    def decode(self, body: bytes) -> Any:
        """The body with a struct for its features, or None if it is of any other shape."""
        if self._opens_in_order(body, 0, 2000) and body.count(b":") > self._width:
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                sent = self._decode(body)
                return sent if isinstance(sent.get("features"), msgspec.Struct) else None
        return None

    def bind(self, features: msgspec.Struct) -> tuple[Row, dict[str, Any]]:
        return self._columns.row(list(msgspec.structs.astuple(features)), None), {}


@lru_cache(1)
def whole_rows(columns: Columns) -> WholeRows | None:
    usable = len(columns.names) >= MIN_FEATURES and not UNSPELLABLE.search("".join(columns.names))
    return WholeRows(columns) if usable else None


def decode_request(live: Live, body: bytes) -> tuple[Any, Binder]:
    """A request's fields, still to be validated, and what binds its features."""
    if (whole := whole_rows(live.scorer.columns)) and (sent := whole.decode(body)):
        return sent, whole.bind
    return bodies.decode(body), live.bind
