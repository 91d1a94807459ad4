"""Who is calling, and whether they may."""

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

SESSION_COOKIE = "periscore_session"
BEARER = HTTPBearer(auto_error=False, description="An API key from `periscore keys create`.")


def is_page(path: str) -> bool:
    return path in ("/", "/login") or path.startswith("/ui/")


def bearer_key(scope: types.Scope) -> bytes | None:
    for name, value in scope["headers"]:
        if name == b"authorization" and value[:7].lower() == b"bearer ":
            return bytes(value[7:].strip())
    return None


async def identify(scope: types.Scope) -> Principal:
    principal: Principal | None = None
    if key := bearer_key(scope):
        keyring = scope["state"]["follower"].keyring
        principal = keyring.principal(key) or await keyring.look_up(key)
    elif token := HTTPConnection(scope).cookies.get(SESSION_COOKIE):
        principal = await scope["state"]["database"].read(partial(users.find_session, token=token))
    if principal is None:
        raise Problem(401, "Send `Authorization: Bearer KEY` with a valid key, or sign in.")
    return principal


def check_csrf(expected: str, quoted: str) -> None:
    if not expected or not compare_digest(quoted.encode(), expected.encode()):
        raise Problem(403, "This page is out of date. Reload it and try again.")


async def authorise(request: Request, scope: Scope | None) -> Principal:
    """A browser's change must quote its session's token, in a header or in a form's field."""
    principal: Principal = request.scope["state"]["principal"]
    if principal.csrf_token and request.method not in ("GET", "HEAD"):
        quoted = request.headers.get("x-csrf-token")
        if quoted is None and not is_page(request.scope["path"]):
            raise Problem(403, "A login is not enough here. Send an API key: in /docs, Authorize.")
        check_csrf(principal.csrf_token, quoted or str((await request.form()).get("csrf", "")))
    if scope and not principal.may(scope):
        raise Problem(403, f"This needs the `{scope}` scope, which {principal.name} does not have.")
    return principal


def needs(scope: Scope | None) -> Any:
    """A dependency that gives the caller, who must have the scope. Every route has one."""

    async def caller(
        request: Request, _documented: Annotated[object, Security(BEARER)]
    ) -> Principal:
        return await authorise(request, scope)

    return Depends(caller)


Analyst = Annotated[Principal, needs(Scope.ALERTS)]
Labeller = Annotated[Principal, needs(Scope.LABELS)]
Admin = Annotated[Principal, needs(Scope.ADMIN)]
