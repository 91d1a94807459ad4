"""A merchant's cached features as one packed value, and how writes merge into it.

A packed value is a 16-byte header (the layout's tag and the newest time in it) and a MessagePack
body. Features are filed under a hash of their name, so a model with other columns finds its own.
"""

import struct
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b

import msgspec
import numpy as np

from periscore.inference.rows import Columns, Row
from periscore.inference.values import category, number, readable

HEADER = struct.Struct(">8sd")
# The tag of a value that also holds other models' features. No row supersedes it whole.
MIXED = bytes(8)

encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(tuple[bytes, bytes, bytes, dict[int, str]]).decode


def digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=8).digest()


class Layout:
    """How one model's rows are packed."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.keys = b"".join(map(digest, columns.names))
        self.tag = digest(repr([(f.name, f.kind, f.categories) for f in columns.features]))
        self.places = {key: i for i, key in enumerate(np.frombuffer(self.keys, "<u8").tolist())}

    def pack_whole(self, row: Row, time: float) -> bytes:
        """A row that names every feature. Its values share one time, which is kept once."""
        return HEADER.pack(self.tag, time) + encode((self.keys, row.values, b"", row.texts))


class CachedFeatures:
    """One merchant's features: the layout's own first, then any that other models wrote.

    A NaN with a time is a value that was cleared then; a time of minus infinity is never written.
    """

    def __init__(self, layout: Layout, packed: bytes | None, window: float) -> None:
        self.layout, self.window, self.keys = layout, window, layout.keys
        self.width = len(layout.places)
        if not packed:
            self._clear(self.width)
            return
        tag, newest = HEADER.unpack_from(packed)
        keys, values, times, self.texts = decode(memoryview(packed)[HEADER.size :])
        self.values = np.frombuffer(values, np.float32).copy()
        self.times = np.frombuffer(times).copy() if times else np.full(len(self.values), newest)
        if tag != layout.tag:
            self._realign(np.frombuffer(keys, "<u8").tolist(), newest)

    def _clear(self, width: int) -> None:
        self.values = np.full(width, np.nan, np.float32)
        self.times = np.full(width, -np.inf)
        self.texts = {}

    def _realign(self, keys: Sequence[int], newest: float) -> None:
        """Move values written under another layout to this one's places, by name."""
        columns, places = self.layout.columns, dict(self.layout.places)
        stored = zip(keys, readable(self.values), self.times.tolist(), strict=True)
        entries = [
            (places.setdefault(key, len(places)), self.texts.get(i, value), time)
            for i, (key, value, time) in enumerate(stored)
            if key in places or time >= newest - self.window
        ]
        self.keys = np.array(list(places), "<u8").tobytes()
        self._clear(len(places))
        for place, value, time in entries:
            self.times[place] = time
            if place >= self.width and isinstance(value, str):
                self.texts[place] = value
            elif place not in columns.codes:
                with suppress(ValueError):
                    self.values[place] = number(value)
            elif text := category(value):
                self.texts[place], self.values[place] = text, columns.code(place, text)

    def complete(self, row: Row, earliest: float, latest: float) -> Row:
        """The row, with the features that it does not name filled from this span of time."""
        if row.named is None:
            return row
        times = self.times[: self.width]
        usable = (times >= earliest) & (times <= latest) & ~row.named
        texts = {i: text for i, text in self.texts.items() if i < self.width and usable[i]}
        values = np.where(usable, self.values[: self.width], row.array)
        return Row(values.tobytes(), texts | row.texts, row.named)

    def write(self, row: Row, time: float) -> bool:
        """Keep each named value unless a newer one is here. Says whether any was kept."""
        newer = self.times[: self.width] <= time
        if row.named is not None:
            newer &= row.named
        np.copyto(self.values[: self.width], row.array, where=newer)
        np.copyto(self.times[: self.width], time, where=newer)
        self.texts = {i: text for i, text in self.texts.items() if i >= self.width or not newer[i]}
        self.texts |= {i: text for i, text in row.texts.items() if newer[i]}
        return bool(newer.any())

    def pack(self) -> bytes:
        tag = self.layout.tag if len(self.values) == self.width else MIXED
        body = (self.keys, self.values.tobytes(), self.times.tobytes(), self.texts)
        return HEADER.pack(tag, self.times.max()) + encode(body)
