"""A merchant's cached features as one packed value, and how writes merge into it.

A packed value is a 16-byte header (the layout's tag and the newest time in it) and a MessagePack
body. Features are filed under a hash of their name, so a model with other columns finds its own.
"""

import struct
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from periscore.inference.rows import Columns, Row
from periscore.inference.values import category, number, readable

HEADER = struct.Struct(">8sd")
# The tag of a value that also holds other models' features. No row supersedes it whole.
MIXED = bytes(8)
# `cache`: a value may have been superseded. `features`: an absent one may have been lost.
Doubt = Literal["cache", "features"]


class PackedBody(msgspec.Struct, array_like=True):
    """`times` and `doubts` are empty for a row that was written whole.

    `last_loss` is the cache's latest loss of writes, as far as the writer knew.
    """

    keys: bytes
    values: bytes
    times: bytes
    texts: dict[int, str]
    last_loss: float = 0.0
    doubts: bytes = b""


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(PackedBody).decode


def digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=8).digest()


def unpack_times(packed: bytes, width: int, default: float) -> NDArray[np.float64]:
    return np.frombuffer(packed).copy() if packed else np.full(width, default)


class Layout:
    """How one model's rows are packed."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.keys = b"".join(map(digest, columns.names))
        self.tag = digest(repr([(f.name, f.kind, f.categories) for f in columns.features]))
        self.places = {key: i for i, key in enumerate(np.frombuffer(self.keys, "<u8").tolist())}

    def pack_whole(self, row: Row, time: float, last_loss: float) -> bytes:
        """A row that names every feature. Its values share one time, which is kept once."""
        body = PackedBody(self.keys, row.values, b"", row.texts, last_loss)
        return HEADER.pack(self.tag, time) + encode(body)


class CachedFeatures:
    """One merchant's features: the layout's own first, then any that other models wrote.

    A NaN with a time is a value that was cleared then; a time of minus infinity is never written.
    `doubts` has, for each, the latest time at which a value may have been sent and not kept.
    """

    def __init__(self, layout: Layout, packed: bytes, window: float, last_loss: float) -> None:
        self.layout, self.window, self.last_loss = layout, window, last_loss
        self.keys, self.width = layout.keys, len(layout.places)
        if not packed:
            self._clear(self.width, last_loss or -np.inf)
            return
        tag, newest = HEADER.unpack_from(packed)
        body = decode(memoryview(packed)[HEADER.size :])
        self.values, self.texts = np.frombuffer(body.values, np.float32).copy(), body.texts
        self.times = unpack_times(body.times, len(self.values), newest)
        self.doubts = unpack_times(body.doubts, len(self.values), -np.inf)
        if tag != layout.tag:
            self._realign(np.frombuffer(body.keys, "<u8").tolist(), newest)
        if body.last_loss != last_loss:
            self.doubts = np.maximum(self.doubts, last_loss)

    def _clear(self, width: int, doubt: float) -> None:
        self.values = np.full(width, np.nan, np.float32)
        self.times, self.doubts = np.full(width, -np.inf), np.full(width, doubt)
        self.texts = {}

    def _realign(self, keys: Sequence[int], newest: float) -> None:
        """Move values written under another layout to this one's places, by name."""
        columns, places = self.layout.columns, dict(self.layout.places)
        stored = zip(keys, readable(self.values), self.times, self.doubts, strict=True)
        entries = [
            (places.setdefault(key, len(places)), self.texts.get(i, value), time, doubt)
            for i, (key, value, time, doubt) in enumerate(stored)
            if key in places or time >= newest - self.window
        ]
        self.keys = np.array(list(places), "<u8").tobytes()
        self._clear(len(places), newest)  # the writer's model had no place for the others
        for place, value, time, doubt in entries:
            self.times[place], self.doubts[place] = time, doubt
            if place >= self.width and isinstance(value, str):
                self.texts[place] = value
            elif place not in columns.codes:
                with suppress(ValueError):
                    self.values[place] = number(value)
            elif text := category(value):
                self.texts[place], self.values[place] = text, columns.code(place, text)

    def complete(self, row: Row, earliest: float, latest: float) -> tuple[Row, Doubt | None]:
        """The row, with the features that it does not name filled from this span of time."""
        if row.named is None:
            return row, None
        times, wanted = self.times[: self.width], ~row.named
        overtaken = (times > latest) & wanted
        usable = (times >= earliest) & wanted & ~overtaken
        texts = {i: text for i, text in self.texts.items() if i < self.width and usable[i]}
        values = np.where(usable, self.values[: self.width], row.array)
        completed = Row(values.tobytes(), texts | row.texts, row.named)
        doubted = (self.doubts[: self.width] >= earliest) & wanted
        if not (doubted | overtaken).any():
            return completed, None
        return completed, "cache" if ((doubted & usable) | overtaken).any() else "features"

    def write(self, row: Row, time: float) -> bool:
        """Keep each named value unless a newer one is here. Says whether any was kept."""
        newer = self.times[: self.width] <= time
        if row.named is not None:
            newer &= row.named
        if not newer.any():
            return False
        np.copyto(self.values[: self.width], row.array, where=newer)
        np.copyto(self.times[: self.width], time, where=newer)
        np.copyto(self.doubts[: self.width], -np.inf, where=newer)
        self.doubts[self.width :].clip(min=time, out=self.doubts[self.width :])
        self.texts = {i: text for i, text in self.texts.items() if i >= self.width or not newer[i]}
        self.texts |= {i: text for i, text in row.texts.items() if newer[i]}
        return True

    def pack(self) -> bytes:
        tag = self.layout.tag if len(self.values) == self.width else MIXED
        newest = self.times.max()
        doubts = self.doubts.tobytes() if self.doubts.max() >= newest - self.window else b""
        values, times = self.values.tobytes(), self.times.tobytes()
        body = PackedBody(self.keys, values, times, self.texts, self.last_loss, doubts)
        return HEADER.pack(tag, newest) + encode(body)
