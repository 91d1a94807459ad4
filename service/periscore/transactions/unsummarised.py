"""Merchants' transactions after their newest checkpoints. The two together give the features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from sqlalchemy import Connection

from periscore.features.prepared import PreparedArrays
from periscore.features.rows import HISTORY_DAYS
from periscore.features.summary import FORMAT, MeasuredRows, rows_since, summarise
from periscore.inference.recipe import Recipe
from periscore.transactions import progress, store
from periscore.transactions.progress import Checkpoint, Progress
from periscore.transactions.store import Cells, Span
from periscore.transactions.times import END, HISTORY_AFTER, START
from periscore.zones import DAY, SECOND

# What the features of a merchant's last 48 hours rest on, in any zone, beside its first transaction.
NEEDED = (HISTORY_DAYS + 2) * DAY + HISTORY_AFTER
FEW_UNSUMMARISED, PART = 100, 25_000
# Ordinary disorder falls after the cut, and spoils no checkpoint.
UNSETTLED, FEWEST_LEFT, MOST_LEFT = 60 * SECOND, 3, 1000
# A summary is made again when that saves more reading than it costs writing.
FOLDED_AT_LEAST, SUMMARY_BYTES_A_ROW = 8, 2048


def made_with(recipe: Recipe) -> int:
    """Summaries with the same number can stand in for each other."""
    return progress.number_for(FORMAT, recipe.timezone, recipe.rates)


@dataclass
class Unsummarised:
    """`merchant` in `records` is a place in `merchants`. Unless `whole`, later records follow."""

    merchants: list[Progress]
    records: Cells
    whole: bool = True

    def prepared(self, recipe: Recipe) -> PreparedArrays:
        return PreparedArrays.of_cells(self.records, recipe)

    def advance(self, recipe: Recipe, begins: int, since: Sequence[int]) -> MeasuredRows:
        """Each merchant's rows from its `since` on, and its latest. Some get new checkpoints."""
        prepared = self.prepared(recipe)
        summaries = [merchant.base.summary for merchant in self.merchants]
        rows = rows_since(summaries, prepared, begins, np.array(since), recipe.live)
        self.fold(prepared)
        return rows

    def fold(self, prepared: PreparedArrays) -> None:
        times = prepared.time
        ends = prepared.merchant.searchsorted(range(len(self.merchants)), "right")
        start, folding, parts = 0, list[Progress](), []
        for merchant, end in zip(self.merchants, ends.tolist(), strict=True):
            merchant.last_time = int(times[end - 1])
            if count := settled(times[start:end], merchant.base) if self.whole else end - start:
                folding.append(merchant)
                parts.append(np.arange(start, start + count))
            start = end
        if not folding:
            return
        numbers = np.arange(len(parts)).repeat([len(part) for part in parts])
        folded = prepared.take(np.concatenate(parts))._replace(merchant=numbers)
        summaries = summarise([merchant.base.summary for merchant in folding], folded)
        for merchant, part, summary in zip(folding, parts, summaries, strict=True):
            covers = merchant.base.covers + len(part)
            merchant.add(Checkpoint(int(times[part[-1]]), covers, len(summary), summary))


def settled(times: np.ndarray, base: Checkpoint) -> int:
    """How many of these transactions to put into a new checkpoint. No instant is split."""
    worthwhile = FOLDED_AT_LEAST + base.size // SUMMARY_BYTES_A_ROW
    if len(times) < worthwhile + FEWEST_LEFT:
        return 0
    recent = max(times[-1] - UNSETTLED, times[-min(MOST_LEFT, len(times))])
    count = int(times.searchsorted(min(recent, times[-FEWEST_LEFT])))
    return count if count >= worthwhile else 0


def kept(merchants: Sequence[Progress], records: Cells, most: int) -> Unsummarised:
    """Without the merchants that have over `most` records, or none since they were just erased."""
    numbers = np.array(records["merchant"], np.int64)
    counts = np.bincount(numbers, minlength=len(merchants))
    fits = (counts > 0) & (counts <= most)
    if not fits.all():
        renumbered = records | {"merchant": (fits.cumsum() - 1)[numbers].tolist()}
        wanted = fits[numbers].tolist()
        records = {name: list(compress(cells, wanted)) for name, cells in renumbered.items()}
    return Unsummarised([m for m, fit in zip(merchants, fits, strict=True) if fit], records)


def read_few(connection: Connection, merchants: Sequence[Progress]) -> Unsummarised:
    """The usual case in one query: those of the merchants that turn out to have few."""
    ready = [m for m in merchants if m.base.size <= progress.SMALL_SUMMARY]
    spans = [Span(i, m.merchant_id, m.base.cut) for i, m in enumerate(ready)]
    return kept(ready, store.read_cells(connection, spans, FEW_UNSUMMARISED + 1), FEW_UNSUMMARISED)


def spans_of(number: int, merchant: Progress, first: int, last: int) -> list[Span]:
    """Without a checkpoint, only what the features need is read."""
    span = Span(number, merchant.merchant_id, merchant.base.cut)
    if span.after != START or first >= last - NEEDED:
        return [span]
    return [span._replace(until=first), span._replace(after=last - NEEDED)]


def lengths(connection: Connection, merchants: Sequence[Progress], most: int) -> list[int]:
    """About how many each merchant has, counted up to `most`."""
    found = store.extents(connection, [merchant.merchant_id for merchant in merchants])
    spans = [
        spans_of(0, m, *(extent or (0, 0)))[-1] for m, extent in zip(merchants, found, strict=True)
    ]
    return store.counts(connection, spans, most)


def read_all(connection: Connection, merchants: Sequence[Progress], made_with: int) -> Unsummarised:
    spans = []
    found = store.extents(connection, [merchant.merchant_id for merchant in merchants])
    for number, (merchant, extent) in enumerate(zip(merchants, found, strict=True)):
        progress.read_base(connection, merchant, made_with)
        spans += spans_of(number, merchant, *extent) if extent else []
    return kept(merchants, store.read_cells(connection, spans), END)


def read_part(
    connection: Connection, merchant: Progress, made_with: int, until: int = END
) -> Unsummarised:
    """The next part of however many there are up to `until`."""
    if (extent := store.extents(connection, [merchant.merchant_id], until)[0]) is None:
        return Unsummarised([], {})
    first, last = extent
    merchant.go_back_before(last)
    progress.read_base(connection, merchant, made_with)
    *opening, rest = spans_of(0, merchant, first, last)
    part = store.first_part(connection, rest._replace(until=last), PART)
    found = kept([merchant], store.read_cells(connection, [*opening, part]), END)
    found.whole = part.until == last or not found.merchants
    return found


def read_last(
    connection: Connection, merchant_id: str, recipe: Recipe, until: int = END
) -> Unsummarised:
    """The last part, with any before it folded into a checkpoint that is not saved."""
    maker = made_with(recipe)
    for merchant in progress.load(connection, [merchant_id], maker):
        while not (part := read_part(connection, merchant, maker, until)).whole:
            part.fold(part.prepared(recipe))
        return part
    return Unsummarised([], {})


def in_groups(merchants: Sequence[Progress], sizes: Sequence[int]) -> Iterator[list[Progress]]:
    """Groups of about one part's transactions, with the quickest first."""
    group, total = list[Progress](), 0
    for size, merchant in sorted(zip(sizes, merchants, strict=True), key=lambda pair: pair[0]):
        if group and total + size > PART:
            yield group
            group, total = [], 0
        group.append(merchant)
        total += size + merchant.base.size // SUMMARY_BYTES_A_ROW
    if group:
        yield group
