"""The ASGI app in front of FastAPI.

Every request passes its key check, limits and error handling. Scoring requests are then answered
here, because FastAPI's routing and dependencies cost more than scoring does.
"""

import logging
from collections.abc import Callable
from time import perf_counter

from starlette import types
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from periscore.access.principal import Scope
from periscore.web.api.guard import check_csrf, identify, quoted_csrf, require
from periscore.web.api.problems import Problem, as_problem
from periscore.web.api.scoring import score_batch, score_one
from periscore.worker import Worker

log = logging.getLogger(__name__)

MIB = 2**20
LEAN_ROUTES = {"/score": (score_one, MIB), "/score/batch": (score_batch, 16 * MIB)}
PROBES = frozenset({"/healthz", "/readyz"})
PUBLIC = PROBES | frozenset({"/docs", "/openapi.json", "/login"})
PUBLIC_FOLDERS = ("/static/", "/docs/")
MAX_PUBLIC_BODY = 4096
# The bodies that one worker holds at once.
MAX_HELD_BYTES = 48 * MIB
REFUSALS = {401: "access", 403: "access", 429: "access", 500: "bug", 503: "unavailable"}


def too_large(limit: int) -> Problem:
    return Problem(413, f"body: must be at most {limit:,} bytes")


def overloaded() -> Problem:
    return Problem(503, "The service is overloaded. Try again shortly.")


class Front:
    """`refusal` renders a problem, so that the dashboard can show its own as pages."""

    def __init__(
        self, app: types.ASGIApp, refusal: Callable[[types.Scope, Problem], Response]
    ) -> None:
        self._app, self._refusal = app, refusal
        self._requests = self._held = 0

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        if scope["type"] != "http" or (scope["path"] in PROBES and scope["method"] == "GET"):
            await self._app(scope, receive, send)
            return
        worker: Worker = scope["state"]["worker"]
        try:
            await self._handle(worker, scope, receive, send)
        except ClientDisconnect:
            return
        except Exception as error:
            problem = as_problem(error)
            if problem.status == 500:
                log.exception("A request failed", extra={"method": scope["method"]})
            worker.counters.refused[REFUSALS.get(problem.status, "input")].inc()
            await self._refusal(scope, problem)(scope, receive, send)

    async def _handle(
        self, worker: Worker, scope: types.Scope, receive: types.Receive, send: types.Send
    ) -> None:
        started, path = perf_counter(), scope["path"]
        lean, limit = LEAN_ROUTES.get(path, (None, MIB))
        principal = None
        if lean or not (path in PUBLIC or path.startswith(PUBLIC_FOLDERS)):
            principal = scope["state"]["principal"] = await identify(worker, scope)
            if lean:
                require(principal, Scope.SCORE)
                if scope["method"] != "POST":
                    raise Problem(405, "Use POST.", {"allow": "POST"})
        body = await self._read(scope, receive, limit if principal else MAX_PUBLIC_BODY)
        if principal and principal.csrf_token and scope["method"] not in ("GET", "HEAD"):
            check_csrf(principal.csrf_token, quoted_csrf(scope, body))
        # Metrics are wanted most when the service is overloaded.
        if self._requests >= worker.settings.max_requests and path != "/metrics":
            raise overloaded()
        self._requests += 1
        self._held += len(body)
        try:
            if lean is None:
                await self._app(scope, replay(body, receive), send)
                return
            reply = await lean(worker, body)
        finally:
            self._requests -= 1
            self._held -= len(body)
        if not scope["state"]["reply"](reply):
            await Response(reply, media_type="application/json")(scope, receive, send)
        worker.counters.latency[path].observe(perf_counter() - started)

    async def _read(self, scope: types.Scope, receive: types.Receive, limit: int) -> bytes:
        for name, value in scope["headers"]:
            if name == b"content-length" and int(value) > limit:
                raise too_large(limit)
        chunks, size = [], 0
        try:
            while True:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                chunks.append(chunk := message.get("body", b""))
                size += len(chunk)
                self._held += len(chunk)
                if size > limit:
                    raise too_large(limit)
                if self._held > MAX_HELD_BYTES and size > MIB // 16:
                    raise overloaded()
                if not message.get("more_body"):
                    return b"".join(chunks)
        finally:
            self._held -= size


def replay(body: bytes, receive: types.Receive) -> types.Receive:
    unread = [{"type": "http.request", "body": body, "more_body": False}]

    async def again() -> types.Message:
        return unread.pop() if unread else await receive()

    return again
