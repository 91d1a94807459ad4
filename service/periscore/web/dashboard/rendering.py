"""Turning templates into responses that carry the security headers."""

from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette import types
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response

from periscore import __version__, wording
from periscore.access.principal import Scope
from periscore.inference.reasons import spelled
from periscore.web.api.guard import is_page
from periscore.web.api.problems import Problem

HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}

templates = Environment(
    loader=PackageLoader("periscore.web.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["version"] = __version__
templates.filters |= {
    function.__name__: function
    for function in (
        *(wording.percent, wording.count, wording.duration, wording.age),
        *(wording.moment, wording.odds, wording.breakable, spelled),
    )
}


def page(request: HTTPConnection, name: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    user = getattr(request.state, "principal", None)
    html = templates.get_template(f"{name}.html").render(
        user=user,
        is_admin=bool(user and user.may(Scope.ADMIN)),
        csrf=(user and user.csrf_token) or "",
        path=request.scope["path"],
        live=request.state.follower.live,
        **context,
    )
    return HTMLResponse(html, status, HEADERS)


def go_to(address: str) -> RedirectResponse:
    return RedirectResponse(address, HTTPStatus.SEE_OTHER)


def own_address(address: str) -> str:
    """The address if it is one of the dashboard's, so that a link cannot lead away from it."""
    return address if address.startswith(("/?", "/ui/")) else "/"


def refusal(scope: types.Scope, problem: Problem) -> Response:
    """A page for a person, and a problem document for a program."""
    if not is_page(scope["path"]):
        return problem.response()
    request = HTTPConnection(scope)
    if problem.status == HTTPStatus.UNAUTHORIZED:
        wanted = f"{scope['path']}?{scope['query_string'].decode('latin-1')}".rstrip("?")
        comes_back = scope["method"] == "GET" and wanted != "/"
        return go_to("/login" + f"?{urlencode({'next': wanted})}" * comes_back)
    return page(request, "error", problem.status, problem=problem.document())
