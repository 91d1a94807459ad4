"""The addresses of pages that take parameters."""

from collections.abc import Mapping
from datetime import datetime
from urllib.parse import urlencode


def query_string(parameters: Mapping[str, object]) -> str:
    given = {name: value for name, value in parameters.items() if value not in (None, "")}
    return f"?{urlencode(given, doseq=True)}" if given else ""


def address(path: str, /, **parameters: object) -> str:
    return path + query_string(parameters)


def merchant_address(merchant_id: str, **parameters: object) -> str:
    """The id is a parameter because a browser would rewrite one such as `..` in a path."""
    return address("/ui/merchant", id=merchant_id, **parameters)


def reason_address(merchant_id: str, feature: str, moment: datetime) -> str:
    """The transactions behind a feature's value at a moment."""
    at = moment.isoformat()
    return address("/ui/merchant/transactions", id=merchant_id, feature=feature, at=at)
