"""Prepared records as the arrays that the measures read."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from periscore.features.arrays import Flags, Whole
from periscore.features.measure import PARTIES
from periscore.features.record import UNKNOWN, converted, local_clock
from periscore.inference.recipe import Recipe

FROM_FRAME = {
    "merchant": pl.col("merchant").cast(pl.Int64),
    "time": pl.col("time").to_physical(),
    "day": pl.col("day").cast(pl.Int64),
    "hour": pl.col("hour").cast(pl.Int64).fill_null(UNKNOWN),
    "amount": pl.col("amount").fill_null(UNKNOWN),
    "round": pl.col("round").fill_null(False),
    "type": pl.col("type").to_physical(),
    "declined": pl.col("declined"),
    "mcc_rank": pl.col("mcc").rank("dense").fill_null(0).cast(pl.Int64),
    **{party: pl.col(party).hash().reinterpret(signed=True) for party in PARTIES},
    **{f"has_{party}": pl.col(party).is_not_null() for party in PARTIES},
}


@lru_cache(maxsize=4096)
def lasting_hash(word: str) -> int:
    """Summaries are stored, and Polars may change its hashes between versions."""
    return int.from_bytes(blake2b(word.encode(), digest_size=8).digest(), signed=True)


def ranked(cells: Sequence[str | None]) -> tuple[Whole, list[str]]:
    """Each cell's place among the different words, counted from 1, or else 0; and those words."""
    words = sorted(word for word in set(cells) if word is not None)
    ranks = {word: rank for rank, word in enumerate((None, *words))}
    return np.fromiter(map(ranks.__getitem__, cells), np.int64, len(cells)), words


class PreparedArrays(NamedTuple):
    """The columns of `record.prepare`, with `UNKNOWN` for a missing hour or amount.

    `parties` and `has_party` have a row for each of `PARTIES`. The two ways to make them number
    parties differently, so all of one merchant's records must come the same way.
    """

    merchant: Whole
    time: Whole
    day: Whole
    hour: Whole
    amount: Whole
    round: Flags
    type: Whole
    declined: Flags
    parties: Whole
    has_party: Flags
    # A place in `mcc_codes`, which are in alphabetical order, counted from 1. 0 is none.
    mcc_rank: Whole
    mcc_codes: list[str]

    @classmethod
    def of_frame(cls, prepared: pl.DataFrame) -> Self:
        cells = {column.name: column.to_numpy() for column in prepared.select(**FROM_FRAME)}
        return cls(
            parties=np.array([cells.pop(party) for party in PARTIES]),
            has_party=np.array([cells.pop(f"has_{party}") for party in PARTIES]),
            mcc_codes=prepared["mcc"].drop_nulls().unique().sort().to_list(),
            **cells,
        )

    @classmethod
    def of_cells(cls, cells: Mapping[str, Sequence[Any]], recipe: Recipe) -> Self:
        """From the ledger's columns. For a few records, a frame costs more than their features."""
        time = np.array(cells["time"], np.int64)
        day, hour = local_clock(time, np.array(cells["timed"], np.bool_), recipe)
        amount, is_round = converted(
            np.array(cells["amount"], np.float64), *ranked(cells["currency"]), recipe
        )
        parties = {"payer": np.array([payer or 0 for payer in cells["payer"]], np.int64)}
        has_party = {"payer": np.array([payer is not None for payer in cells["payer"]])}
        for party in ("channel", "country"):
            ranks, words = ranked(cells[party])
            parties[party] = np.array([0, *map(lasting_hash, words)])[ranks]
            has_party[party] = ranks > 0
        mcc_rank, mcc_codes = ranked(cells["mcc"])
        return cls(
            merchant=np.array(cells["merchant"], np.int64),
            time=time,
            day=day,
            hour=hour,
            amount=amount,
            round=is_round,
            type=np.array(cells["type"], np.int64),
            declined=np.array(cells["declined"], np.bool_),
            parties=np.array([parties[party] for party in PARTIES]),
            has_party=np.array([has_party[party] for party in PARTIES]),
            mcc_rank=mcc_rank,
            mcc_codes=mcc_codes,
        )

    def take(self, which: Whole) -> Self:
        arrays = {name: getattr(self, name)[..., which] for name in self._fields[:-1]}
        return self._replace(**arrays)
