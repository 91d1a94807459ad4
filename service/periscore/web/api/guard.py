"""Who is calling, and whether they may. The lean routes and FastAPI's share it."""

import re
from functools import partial
from hmac import compare_digest
from typing import Annotated, Any

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer
from starlette import types
from starlette.requests import HTTPConnection

from periscore.access import users
from periscore.access.principal import Principal, Scope
from periscore.web.api.problems import Problem
from periscore.worker import Worker

SESSION_COOKIE = "periscore_session"
CSRF_FIELD = re.compile(rb"(?:^|&)csrf=([\w-]+)")
BEARER = HTTPBearer(auto_error=False, description="An API key from `periscore keys create`.")


def bearer_key(scope: types.Scope) -> bytes | None:
    for name, value in scope["headers"]:
        if name == b"authorization" and value[:7].lower() == b"bearer ":
            return bytes(value[7:].strip())
    return None


async def identify(worker: Worker, scope: types.Scope) -> Principal:
    principal = None
    if key := bearer_key(scope):
        principal = worker.follower.principal(key) or await worker.follower.look_up(key)
    elif token := HTTPConnection(scope).cookies.get(SESSION_COOKIE):
        principal = await worker.database.read(partial(users.find_session, token=token))
    if principal is None:
        raise Problem(401, "Send `Authorization: Bearer KEY` with a valid key, or sign in.")
    return principal


def require(principal: Principal, scope: Scope) -> None:
    if not principal.may(scope):
        raise Problem(403, f"This needs the `{scope}` scope, which {principal.name} does not have.")


def quoted_csrf(scope: types.Scope, body: bytes) -> str:
    """A browser's change quotes its session's token, in a header or in a form's field."""
    field = CSRF_FIELD.search(body)
    return HTTPConnection(scope).headers.get("x-csrf-token", field[1].decode() if field else "")


def check_csrf(expected: str, quoted: str) -> None:
    if not expected or not compare_digest(quoted.encode(), expected.encode()):
        raise Problem(403, "This page is out of date. Reload it and try again.")


def needs(scope: Scope | None) -> Any:
    """A dependency that gives the caller, who must have the scope."""

    async def caller(
        request: Request, _documented: Annotated[object, Security(BEARER)]
    ) -> Principal:
        principal: Principal = request.state.principal
        if scope:
            require(principal, scope)
        return principal

    return Depends(caller)


async def current_worker(request: Request) -> Worker:
    worker: Worker = request.state.worker
    return worker


CurrentWorker = Annotated[Worker, Depends(current_worker)]
Analyst = Annotated[Principal, needs(Scope.ALERTS)]
Labeller = Annotated[Principal, needs(Scope.LABELS)]
Admin = Annotated[Principal, needs(Scope.ADMIN)]
