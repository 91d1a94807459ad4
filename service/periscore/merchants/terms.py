"""The forms in which ids and names are searched."""

import unicodedata

MAX_WORDS = 8
# Folding can lengthen a text, and Postgres limits the size of an index entry.
LONGEST_TERM = 256


def fold(text: str) -> str:
    """Without case, accents or runs of spaces. Done here, as the databases disagree on all three."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        text = "".join(c for c in parts if not unicodedata.combining(c))
    return " ".join(text.lower().split())[:LONGEST_TERM]


def terms_of(merchant_id: str, name: str | None = None) -> set[str]:
    words = fold(name or "").split()
    return {fold(merchant_id), *(" ".join(words[i:]) for i in range(min(len(words), MAX_WORDS)))}
