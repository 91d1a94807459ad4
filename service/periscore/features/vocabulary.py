"""What the words in a row's type and status columns say of it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from periscore.errors import PeriscoreError, suggestion
from periscore.features.processors import WORDS
from periscore.features.record import STATUS, STATUSES, TYPE, TYPES
from periscore.inference.frames import refuse

MEANINGS = (*TYPES, *STATUSES, "skip")
# Of two rows of one payment, that of the later stage has the outcome.
UNFINISHED, PENDING, FINAL = 0, 1, 2
STAGES = {"unfinished": UNFINISHED, "pending": PENDING}
MOST_WORDS = 1000
WORD_PARTS = r"[\s_,]+|(?<=[^\W\d])-"


def plain(word: str) -> str:
    return re.sub(WORD_PARTS, "", unicodedata.normalize("NFKC", word).casefold())


def words_of(processor: str) -> dict[str, str]:
    listed = WORDS[processor].items()
    return {plain(word): meaning for meaning, words in listed for word in words.split(",")}


KNOWN = {word: meaning for processor in WORDS for word, meaning in words_of(processor).items()}
ADYEN, PAYPAL = words_of("Adyen"), words_of("PayPal")


class RowMeaning(NamedTuple):
    """`step` numbers the words for the steps of a payment, and is 0 for the record's own.

    `either_way` says that a negative amount was paid by the merchant, and is no refund.
    `has_payments_id` says that the type is a refund's step, in a report of payments' steps.
    """

    type: str | None
    status: str
    stage: int
    step: int
    either_way: bool
    has_payments_id: bool
    typed_by_status: bool
    skipped: str | None


ROW_MEANING = pl.Schema(
    zip(
        RowMeaning._fields,
        (TYPE, STATUS, pl.UInt8, pl.UInt16, pl.Boolean, pl.Boolean, pl.Boolean, pl.String),
        strict=True,
    )
)


class Vocabulary:
    """The known words and the user's. `means` holds `WORD=MEANING`.

    Statuses that `approved` does not list are declined, unless they name a type. Those that
    `declined` does not list are approved, unless they are known to be otherwise.
    """

    def __init__(
        self, means: Sequence[str] = (), approved: Sequence[str] = (), declined: Sequence[str] = ()
    ) -> None:
        self._options = [("--approved", words, "approved") for words in approved]
        self._options += [("--declined", words, "declined") for words in declined]
        for given in means:
            words, _, meaning = given.rpartition("=")
            if not words or plain(meaning) not in MEANINGS:
                raise PeriscoreError(
                    f"--means {given!r} must be WORD=MEANING, with one of {', '.join(MEANINGS)}."
                )
            self._options.append(("--means", words, plain(meaning)))
        self._given: dict[str, str] = {}
        for _, words, meaning in self._options:
            for word in filter(plain, (words, *words.split(","))):
                if self._given.setdefault(plain(word), meaning) != meaning:
                    raise PeriscoreError(f"The options give {word!r} two meanings.")
        self._other_statuses = (
            None if bool(approved) == bool(declined) else "declined" if approved else "approved"
        )
        self._seen: dict[str, str] = {}
        self._steps: dict[str, int] = {}

    def _meaning(self, word: str, *, is_status: bool) -> str | None:
        known = KNOWN.get(plain(word))
        if is_status and self._other_statuses:
            is_outcome = known in ("approved", *STAGES) and self._other_statuses == "declined"
            known = self._other_statuses if known is None or is_outcome else known
        return self._given.get(plain(word), known)

    def _read_pair(self, type_word: str, status_word: str) -> RowMeaning:
        first = self._meaning(type_word, is_status=False) if type_word else None
        second = self._meaning(status_word, is_status=True) if status_word else None
        types = [m.removeprefix("failed ") for m in (first, second) if m]
        kind = next((meaning for meaning in types if meaning in TYPES), None)
        bounced = (first, second) == ("payout", "refund")
        failed = bounced or bool({first, second} & {"declined", "failed refund"})
        type_step = plain(type_word) in ADYEN or first in (*STATUSES, *STAGES)
        status_step = plain(status_word) not in STATUSES
        step = plain(type_word) * type_step + plain(status_word) * status_step
        return RowMeaning(
            type=kind,
            status="declined" if failed else "approved",
            stage=min(STAGES.get(meaning or "", FINAL) for meaning in (first, second)),
            step=self._steps.setdefault(step, len(self._steps) + 1) if step else 0,
            either_way=PAYPAL.get(plain(type_word)) == "payment",
            has_payments_id=kind == "refund" and plain(type_word) in ADYEN,
            typed_by_status=kind is not None and first is None,
            skipped=type_word if first == "skip" else status_word if second == "skip" else None,
        )

    def _check(self, words: pl.Series, *, is_status: bool) -> None:
        distinct = words.drop_nulls().unique(maintain_order=True).to_list()
        self._seen |= {plain(word): word for word in distinct}
        unknown = [word for word in distinct if not self._meaning(word, is_status=is_status)]
        if unknown:
            role, example = ("status", "declined") if is_status else ("type", "payment")
            others = f" Also unknown: {', '.join(map(repr, unknown[1:10]))}." * bool(unknown[1:])
            reason = (
                f"is not a known {role}.{others} Say what it means with --means "
                f"{unknown[0] + '=' + example!r} ({', '.join(MEANINGS)}), or leave the column out "
                f"with --{role} ''."
            )
            refuse(words, words == unknown[0], reason)
        if len(self._seen) > MOST_WORDS:
            raise PeriscoreError(f"has more than {MOST_WORDS:,} different types and statuses.")

    def read(self, types: pl.Series, statuses: pl.Series) -> pl.DataFrame:
        """A `RowMeaning` for each row."""
        self._check(types, is_status=False)
        bookkeeping = [
            word
            for word in types.drop_nulls().unique()
            if self._meaning(word, is_status=False) == "skip"
        ]
        # A fee's own status may be any word.
        self._seen |= {plain(word): word for word in statuses.drop_nulls().unique()}
        statuses = statuses.set(types.is_in(bookkeeping).fill_null(False), None)
        self._check(statuses, is_status=True)
        words = pl.DataFrame({"a": types, "b": statuses}).fill_null("")
        pairs = words.unique(maintain_order=True)
        meanings = pl.DataFrame(
            [self._read_pair(*p) for p in pairs.rows()], ROW_MEANING, orient="row"
        )
        return words.join(pairs.hstack(meanings), ["a", "b"], maintain_order="left").drop("a", "b")

    @property
    def has_step_rows(self) -> bool:
        """Whether the words seen are those of a report with a row for each step of a payment."""
        return (
            bool(self._seen.keys() & {"received", "sentforsettle"}) and "authorised" in self._seen
        )

    def check_options(self) -> None:
        """After the last row: a word that matched none is a slip."""
        for option, words, _ in self._options:
            absent = [word for word in words.split(",") if plain(word) not in {"", *self._seen}]
            if absent and plain(words) not in self._seen:
                hint = suggestion(absent[0], self._seen.values())
                raise PeriscoreError(
                    f"no row has the type or status {absent[0].strip()!r}, which {option} names.{hint}"
                )
