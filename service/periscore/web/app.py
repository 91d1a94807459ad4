"""Assembling the ASGI app."""

import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.responses import Response
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from periscore import __version__
from periscore.settings import Settings
from periscore.web import dashboard
from periscore.web.api import alerts, features, operations
from periscore.web.api.front import Front
from periscore.worker import Worker

EXIT_SECONDS = 5
DESCRIPTION = "Merchant-fraud scoring. Errors are RFC 9457 problem documents."


async def leave_to_front(_request: Request, error: Exception) -> Response:
    raise error


def create_app(settings: Settings, pinned: str | None) -> Front:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[dict[str, Worker]]:
        worker = Worker(settings, pinned)
        async with worker.running():
            yield {"worker": worker}
        # Python waits for its threads at exit, and one may be stuck on a frozen database.
        last_resort = threading.Timer(EXIT_SECONDS, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()

    app = FastAPIOffline(
        title="Periscore",
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError), leave_to_front),
    )
    for router in (features.router, alerts.router, operations.router):
        app.include_router(router)
    dashboard.mount(app)

    def openapi() -> dict[str, Any]:
        app.openapi_schema = app.openapi_schema or get_openapi(
            title=app.title,
            version=__version__,
            description=DESCRIPTION,
            routes=[*features.LEAN_ROUTE_DOCS, *app.routes],
        )
        return app.openapi_schema

    app.openapi = openapi  # type: ignore[method-assign]
    # Every error goes up to `Front`, so the layer that would answer with a bare 500 is taken off.
    stack: Any = app.build_middleware_stack()
    app.middleware_stack = stack.app if isinstance(stack, ServerErrorMiddleware) else stack
    proxies = os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1")
    return Front(ProxyHeadersMiddleware(app, proxies), dashboard.refusal)  # type: ignore[arg-type]
