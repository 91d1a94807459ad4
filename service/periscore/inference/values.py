"""What a single feature value means, wherever it comes from."""

import math
import re

import numpy as np
import orjson
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Value = float | str

MAX_TEXT = 256
LARGEST = 3.4028235e38  # float32's, in its shortest spelling
MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?", "\\n"})
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """The text itself, if Postgres can store it."""
    if UNSTORABLE.search(text):
        raise ValueError("must not contain NUL or a lone surrogate")
    return text


def number(value: object) -> float:
    """A finite number that fits float32, from a number, a boolean or a plain string."""
    if isinstance(value, str) and len(value) <= MAX_TEXT and PLAIN_NUMBER.fullmatch(value.strip()):
        value = float(value)
    if not isinstance(value, int | float):
        raise ValueError("must be a number, or null for missing")
    if not abs(value) <= LARGEST:
        raise ValueError("must be finite and within ±3.4e38; send null for missing")
    return float(value)


def category(value: object) -> str | None:
    """A category's text, or None for missing. 5812, 5812.0 and "5812" are one; "0742" stays."""
    if isinstance(value, str):
        if len(value) > MAX_TEXT:
            raise ValueError(f"must have at most {MAX_TEXT} characters")
        text = storable(value).strip()
        if text.lower() in MISSING_WORDS:
            return None
        return whole[1] if (whole := WHOLE_NUMBER.fullmatch(text)) else text
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        number(value)
        return str(int(value) if value == math.floor(value) else value)
    if value is None:
        return None
    raise ValueError("must be text or a number, or null for missing")


def readable(values: Matrix) -> list[float | None]:
    """float32 values in their shortest spelling (0.1, not 0.10000000149), with None for NaN."""
    spelled = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return orjson.loads(spelled)  # type: ignore[no-any-return]
