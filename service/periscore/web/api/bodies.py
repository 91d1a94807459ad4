"""Decoding JSON bodies in bounded memory, so that one bad item harms no other."""

import re
from functools import cache
from typing import Any

import msgspec

from periscore.errors import FieldError
from periscore.web.api.problems import Problem

MAX_BODY_BYTES, MAX_BATCH_BYTES = 2**20, 16 * 2**20
# Python writes NaN, and Java and JavaScript half a surrogate pair, though JSON has neither.
STRING_OR_NOT_FINITE = re.compile(
    rb'"(?:[^"\\]++|\\.)*+"?|NaN|-?Infinity|(?<![\d.])[\d.]++[eE]\+?[1-9]\d\d++', re.DOTALL
)
ESCAPE = re.compile(rb"\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.", re.IGNORECASE)
decode_any = msgspec.json.Decoder()
encode = msgspec.json.Encoder().encode


def as_refusable(token: re.Match[bytes]) -> bytes:
    """A valid value in place of an invalid one, which validation will refuse by its field's name."""
    if not token[0].startswith(b'"'):
        return b"4e38"
    return ESCAPE.sub(lambda escape: rb"\u0000" if escape[1] else escape[0], token[0])


def decode(body: bytes | msgspec.Raw, decoder: msgspec.json.Decoder[Any] = decode_any) -> Any:
    try:
        try:
            return decoder.decode(body)
        except msgspec.DecodeError as error:
            if isinstance(error, msgspec.ValidationError) and decoder is not decode_any:
                raise
            return decoder.decode(STRING_OR_NOT_FINITE.sub(as_refusable, bytes(body)))
    except msgspec.ValidationError as error:
        reason, _, path = str(error).partition(" - at `$.")
        raise FieldError(path.rstrip("`") or "body", reason) from None
    except RecursionError:
        raise Problem(400, "body: is nested too deeply") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Problem(400, f"body: is not JSON ({error})") from None


def decode_item(item: msgspec.Raw) -> Any:
    return decode(within_limit(item))


def within_limit(item: msgspec.Raw) -> msgspec.Raw:
    """A parsed array or object is up to 30 times its text, so an item is no larger than a request."""
    if len(item) > MAX_BODY_BYTES:
        raise Problem(413, f"body: must be at most {MAX_BODY_BYTES:,} bytes")
    return item


@cache
def slots(limit: int) -> msgspec.json.Decoder[Any]:
    """A list's length is checked once it is built. A struct stops at the first item too many."""
    fields = [(f"item_{i}", msgspec.Raw, None) for i in range(limit)]
    return msgspec.json.Decoder(
        msgspec.defstruct("Items", fields, array_like=True, forbid_unknown_fields=True)
    )


def split_items(items: msgspec.Raw, limit: int) -> list[msgspec.Raw]:
    """Items stay text until their turn: parsed together, they fill memory and hold up others."""
    try:
        filled = msgspec.structs.astuple(slots(limit).decode(items))
    except msgspec.ValidationError:
        raise FieldError("items", f"must be an array of at most {limit:,} items") from None
    return [item for item in filled if item is not None]
