"""What a change did, carried by a cookie to the page that follows it."""

from base64 import urlsafe_b64decode, urlsafe_b64encode

from pydantic import BaseModel
from starlette.requests import HTTPConnection

COOKIE = "periscore_notice"
# A browser drops a cookie of over 4 KB.
MAX_TEXT_BYTES = 700


class Notice(BaseModel):
    """`warning` says what was not done. Undo takes back the verdicts on `alerts`, or the `label`."""

    text: str = ""
    warning: str = ""
    alerts: list[str] = []
    label: int | None = None


def encode(notice: Notice) -> str:
    cut = {
        name: getattr(notice, name).encode()[:MAX_TEXT_BYTES].decode(errors="ignore")
        for name in ("text", "warning")
    }
    return urlsafe_b64encode(notice.model_copy(update=cut).model_dump_json().encode()).decode()


def waiting(request: HTTPConnection) -> Notice | None:
    try:
        return Notice.model_validate_json(urlsafe_b64decode(request.cookies[COOKIE]))
    except KeyError, ValueError:
        return None
