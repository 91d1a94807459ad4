"""Errors as RFC 9457 problem documents."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from periscore.database.engine import DatabaseUnavailableError
from periscore.errors import (
    ConflictError,
    FieldError,
    NotFoundError,
    PeriscoreError,
    UnavailableError,
)
from periscore.inference.bundle import BundleError

MEDIA_TYPE = "application/problem+json"
MAX_ERRORS = 10
HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}
MEANINGS = {
    400: "The body is not JSON.",
    401: "No valid key or login.",
    403: "The key or user lacks the scope.",
    404: "There is no such thing.",
    409: "Someone else changed it first.",
    413: "The body is too large.",
    422: "A field is not acceptable.",
    503: "Overloaded, or a store that this needs is unavailable. Retry.",
}


class BadField(BaseModel):
    field: str
    message: str


class ProblemDocument(BaseModel):
    type: str
    title: str
    status: int
    detail: str = Field(examples=["features.txn_count: must be a number, or null for missing"])
    errors: list[BadField] = []


def quotable(text: str) -> str:
    """Text that came from a caller, cut short and safe to encode."""
    return text[:500].replace("\0", "?").encode(errors="replace").decode()


class Problem(Exception):  # noqa: N818 - the RFC's word
    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        self.status, self.detail = status, quotable(detail)
        self.headers = {**HEADERS.get(status, {}), **(headers or {})}
        self.errors: list[dict[str, str]] = []

    def document(self) -> dict[str, Any]:
        title = HTTPStatus(self.status).phrase
        basics = {"type": "about:blank", "title": title, "status": self.status}
        return {**basics, "detail": self.detail, "errors": self.errors}

    def response(self) -> JSONResponse:
        return JSONResponse(self.document(), self.status, self.headers, MEDIA_TYPE)


def bad_fields(faults: Iterable[tuple[str, str]]) -> Problem:
    errors = [{"field": quotable(field), "message": quotable(text)} for field, text in faults]
    problem = Problem(422, "{field}: {message}".format_map(errors[0]))
    problem.errors = errors
    return problem


def as_problem(error: Exception) -> Problem:
    """Anything that is not recognised is a bug, and its message stays private."""
    match error:
        case Problem():
            return error
        case FieldError():
            return bad_fields([(error.field, error.reason)])
        case ValidationError() | RequestValidationError():
            skipped = isinstance(error, RequestValidationError)  # "body", "query" or "path"
            return bad_fields(
                (
                    ".".join(map(str, fault["loc"][skipped:])) or "body",
                    fault["msg"].removeprefix("Value error, "),
                )
                for fault in error.errors()[:MAX_ERRORS]
            )
        case HTTPException(status_code=413):
            return Problem(413, "body: is larger than this route takes")
        case HTTPException():
            return Problem(error.status_code, error.detail, error.headers)
        case DatabaseUnavailableError():
            return Problem(503, "The database is unavailable. Try again shortly.")
        case UnavailableError():
            return Problem(503, str(error))
        case PeriscoreError():
            statuses = {NotFoundError: 404, ConflictError: 409, BundleError: 503}
            return Problem(statuses.get(type(error), 422), str(error))
        case _:
            return Problem(500, "Something went wrong on the server. Its log says where.")


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """OpenAPI entries for a route's errors, with those that any route can give."""
    schema = {"$ref": "#/components/schemas/ProblemDocument"}
    return {
        status: {"description": MEANINGS[status], "content": {MEDIA_TYPE: {"schema": schema}}}
        for status in sorted({401, 403, 503, *statuses})
    }
