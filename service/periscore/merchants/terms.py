"""The forms in which ids and names are searched."""

import unicodedata

MAX_WORDS = 8


def fold(text: str) -> str:
    """Without case, accents or runs of spaces. Done here, as the databases disagree on all three."""
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return " ".join("".join(c for c in parts if not unicodedata.combining(c)).split())[:256]


def terms_of(merchant_id: str, name: str | None = None) -> set[str]:
    words = fold(name or "").split()
    return {fold(merchant_id), *(" ".join(words[i:]) for i in range(min(len(words), MAX_WORDS)))}
