"""What became of a file's rows, in totals that can be checked against the processor's own."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

import polars as pl

from periscore.features.record import AMOUNT_UNITS, TYPES

FAILED = "failed, of refunds, disputes and payouts"
KINDS = ("payments", "declines", "refunds", "disputes", "payouts", FAILED)


@dataclass
class Account:
    """Rows, less those skipped, plus `refunded_parts`, are the transactions."""

    notes: list[str] = field(default_factory=list)
    rows: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    refunded_parts: int = 0
    merchants: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    # By kind and currency, in `AMOUNT_UNITS`.
    volumes: Counter[tuple[str, str]] = field(default_factory=Counter)
    without_amount: int = 0
    without_hour: int = 0

    @property
    def transactions(self) -> int:
        return self.counts.total()

    def skip(self, reason: str, rows: int) -> None:
        if rows:
            self.skipped[reason] += rows

    def add(self, records: pl.DataFrame) -> None:
        units = (pl.col("amount") * AMOUNT_UNITS).round().cast(pl.Int128)
        keys = [name for name in ("type", "status", "currency") if name in records.columns]
        for total in records.group_by(keys).agg(pl.len(), units.sum()).iter_rows(named=True):
            kind = f"{total['type']}s"
            if total["status"] == "declined":
                kind = "declines" if total["type"] == TYPES[0] else FAILED
            self.counts[kind] += total["len"]
            self.volumes[kind, total.get("currency") or ""] += total["amount"]
        self.without_amount += records["amount"].null_count()
        self.without_hour += int((~records["timed"]).sum())

    def lines(self) -> list[str]:
        entries = [(self.rows, f"{named('rows', self.rows)} read")]
        entries += [(rows, f"skipped: {why}") for why, rows in sorted(self.skipped.items())]
        if self.refunded_parts:
            entries.append((self.refunded_parts, "added: refunded parts of sales"))
        entries += [
            (self.counts[kind], named(kind, self.counts[kind]) + self._volumes_of(kind))
            for kind in KINDS
            if self.counts[kind] or kind != FAILED
        ]
        gaps = {"no amount": self.without_amount, "a date but no time": self.without_hour}
        entries += [(count, f"of these with {gap}") for gap, count in gaps.items() if count]
        width = max(len(f"{count:,}") for count, _ in entries)
        return [*self.notes, *(f"  {count:>{width},} {text}" for count, text in entries)]

    def _volumes_of(self, kind: str) -> str:
        volumes = [
            f"{in_figures(units)} {currency}".strip()
            for (own_kind, currency), units in sorted(self.volumes.items())
            if own_kind == kind
        ]
        return f": {'; '.join(volumes)}" if volumes else ""


def named(plural: str, count: int) -> str:
    return plural.removesuffix("s") if count == 1 and plural != FAILED else plural


def in_figures(units: int) -> str:
    """With two decimals, or more where they are not zero."""
    return f"{Decimal(units) / AMOUNT_UNITS:,.4f}".removesuffix("0").removesuffix("0")
