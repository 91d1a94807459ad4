"""The middleware that every request passes: who is calling, overload, and errors."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence

from starlette import types
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Route

from periscore.web.api.guard import identify
from periscore.web.api.problems import Problem, as_problem

log = logging.getLogger(__name__)
PROBES = frozenset({"/healthz", "/readyz"})
PUBLIC = frozenset({"/docs", "/openapi.json", "/login", "/ui/logout"})
PUBLIC_FOLDERS = ("/static/", "/docs/")
MIB = 2**20
# The bodies that one worker holds at once. Small ones are let in regardless.
MAX_HELD_BYTES, SMALL_BODY = 48 * MIB, MIB // 16
REFUSALS = {401: "access", 403: "access", 429: "access", 500: "bug", 503: "unavailable"}


def overloaded() -> Problem:
    return Problem(503, "The service is overloaded. Try again shortly.")


class Admission:
    """`refusal` renders a problem, so that the dashboard can show its own as pages.

    A POST to one of the `busiest` routes goes straight to it, past the middleware that it does not need.
    """

    def __init__(
        self,
        app: types.ASGIApp,
        refusal: Callable[[types.Scope, Problem], Response],
        busiest: Sequence[Route],
    ) -> None:
        self._app, self._refusal = app, refusal
        self._busiest = {(route.path, "POST"): route.app for route in busiest}
        # Strangers have slots of their own, so that they cannot crowd out callers with keys.
        self._requests = Counter[bool]()
        self._held = 0

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        try:
            await self._admit(scope, receive, send)
        except ClientDisconnect:
            return
        except Exception as error:
            problem = as_problem(error)
            if problem.status == 500:
                log.exception("A request failed", extra={"method": scope["method"]})
            scope["state"]["counters"].refused[REFUSALS.get(problem.status, "input")].inc()
            await self._refusal(scope, problem)(scope, receive, send)

    async def _admit(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        path, state, size = scope["path"], scope["state"], 0
        public = path in PUBLIC or path in PROBES or path.startswith(PUBLIC_FOLDERS)
        if not public:
            state["principal"] = await identify(scope)
        # Probes and metrics are wanted most when the service is overloaded.
        busy = self._requests[public] >= state["settings"].max_requests
        if busy and path != "/metrics" and path not in PROBES:
            raise overloaded()

        async def receive_within_memory() -> types.Message:
            nonlocal size
            message = await receive()
            size += (more := len(message.get("body", b"")))
            self._held += more
            if self._held > MAX_HELD_BYTES and size > SMALL_BODY:
                raise HTTPException(503, overloaded().detail)  # FastAPI lets only this kind pass
            return message

        self._requests[public] += 1
        try:
            app = self._busiest.get((path, scope["method"]), self._app)
            await app(scope, receive_within_memory, send)
        finally:
            self._requests[public] -= 1
            self._held -= size
