"""Pages, redirects and refusals, for a browser and for the script that sends its forms."""

from http import HTTPStatus
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette import types
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response

from periscore import __version__, wording
from periscore.access.principal import Scope
from periscore.inference.reasons import spelled
from periscore.web.api.guard import is_page
from periscore.web.api.problems import Problem
from periscore.web.dashboard import notices, phrases
from periscore.web.dashboard.addresses import address, merchant_address, reason_address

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
templates.globals |= {
    "version": __version__,
    "address": address,
    "merchant_address": merchant_address,
    "reason_address": reason_address,
}
templates.filters |= {
    function.__name__: function
    for function in (
        *(wording.percent, wording.count, wording.plural, wording.money, wording.duration),
        *(wording.age, wording.moment, wording.day, spelled),
        *(phrases.odds, phrases.breakable, phrases.subject, phrases.limit),
    )
}


def from_script(request: HTTPConnection) -> bool:
    return request.headers.get("x-requested-with") == "fetch"


def page(request: HTTPConnection, name: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    user = getattr(request.state, "principal", None)
    # A queue that refreshes itself in another tab must not use up the notice.
    notice = None if from_script(request) or not user else notices.waiting(request)
    html = templates.get_template(f"{name}.html").render(
        {
            "user": user,
            "is_admin": bool(user and user.may(Scope.ADMIN)),
            "csrf": (user and user.csrf_token) or "",
            "path": request.scope["path"],
            "live": request.state.follower.live,
            "currency": wording.currency_of(request.state.ledger.recipe.rates),
            "notice": notice,
            "query": "",
            **context,
        }
    )
    response = HTMLResponse(html, status, HEADERS)
    if notice:
        response.delete_cookie(notices.COOKIE)
    return response


class Redirect(RedirectResponse):
    """The script is only told the address: `fetch` would follow it, and the page load twice."""

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        if from_script(HTTPConnection(scope)):
            self.status_code = HTTPStatus.OK
        await super().__call__(scope, receive, send)


def go_to(target: str) -> Response:
    return Redirect(target, HTTPStatus.SEE_OTHER)


def done(target: str, text: str = "", **details: Any) -> Response:
    """Go to a page, which says what has just been done. `details` are a `Notice`'s."""
    response = go_to(target)
    notice = notices.Notice(text=text, **details)
    response.set_cookie(notices.COOKIE, notices.encode(notice), max_age=60, httponly=True)
    return response


def own_address(target: str) -> str:
    """The address if it is one of the dashboard's, so that a link cannot lead away from it."""
    return target if target.startswith(("/?", "/ui/")) else "/"


def refusal(scope: types.Scope, problem: Problem) -> Response:
    """A page for a person, and a problem document for a program or the script."""
    if not is_page(scope["path"]):
        return problem.response()
    request, changing = HTTPConnection(scope), scope["method"] == "POST"
    problem.detail = phrases.complaint(problem)
    if from_script(request):
        return problem.response()
    if problem.status == HTTPStatus.UNAUTHORIZED and not changing:
        wanted = f"{scope['path']}?{scope['query_string'].decode('latin-1')}".rstrip("?")
        return go_to("/login" if wanted == "/" else address("/login", next=wanted))
    return page(request, "error", problem.status, problem=problem.document(), changing=changing)
