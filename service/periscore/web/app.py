"""Assembling the ASGI app."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from periscore import __version__, worker
from periscore.settings import Settings
from periscore.web import dashboard
from periscore.web.admission import Admission
from periscore.web.api import (
    alerts,
    holds,
    merchants,
    metrics,
    operations,
    rules,
    scoring,
    transactions,
)
from periscore.web.api.bodies import MAX_BATCH_BYTES, MAX_BODY_BYTES
from periscore.web.api.problems import as_problem

DESCRIPTION = "Merchant-fraud scoring. Errors are RFC 9457 problem documents."


async def leave_to_admission(_request: Request, error: Exception) -> Response:
    raise as_problem(error)


def create_app(settings: Settings, deferred_model: str | None = None) -> FastAPI:
    """The database must have been prepared: see `periscore.startup.prepare`."""

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with worker.running(settings, deferred_model) as parts:
            yield parts

    app: FastAPI = FastAPIOffline(
        title="Periscore",
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/assets",
        # Logs stay free of feature values, which an exception's message may quote.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError), leave_to_admission
        ),
    )
    app.state.draining = False
    # The last one added is the first to be passed.
    proxies = os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1")
    app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=proxies)
    app.add_middleware(Admission, refusal=dashboard.refusal, busiest=scoring.ROUTES)
    app.routes[:0] = [*scoring.ROUTES, merchants.CHECK]  # first, as routes are tried in order
    app.include_router(transactions.router, max_body_size=MAX_BATCH_BYTES)
    # A merchant's id may hold slashes, so the routes that end in one come last.
    for module in (scoring, holds, merchants, alerts, rules, operations, metrics):
        app.include_router(module.router, max_body_size=MAX_BODY_BYTES)
    dashboard.mount(app)

    def openapi() -> dict[str, Any]:
        app.openapi_schema = app.openapi_schema or get_openapi(
            title=app.title,
            version=__version__,
            description=DESCRIPTION,
            routes=[*scoring.DOCUMENTED_ROUTES, merchants.DOCUMENTED_CHECK, *app.routes],
        )
        return app.openapi_schema

    app.openapi = openapi  # type: ignore[method-assign]
    return app
