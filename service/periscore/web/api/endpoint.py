"""A route's endpoint from bytes to bytes, for where the framework would cost more than the work."""

import time
from collections.abc import Awaitable, Callable

from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette import types
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.routing import Route

from periscore.access.principal import Scope
from periscore.web.api.guard import authorise, needs
from periscore.web.api.problems import as_problem, documented

JSON = (b"content-type", b"application/json")


async def read_body(receive: types.Receive) -> bytes:
    chunks, more = [], True
    while more:
        try:
            message = await receive()
        except HTTPException as error:  # or the body's limit would answer in plain text
            raise as_problem(error) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        more = message.get("more_body", False)
    return b"".join(chunks)


class ScoringEndpoint:
    """It needs the `score` scope. `timed_as` is its label among the latencies."""

    def __init__(self, answer: Callable[[Request, bytes], Awaitable[bytes]], timed_as: str) -> None:
        self._answer, self._timed_as = answer, timed_as

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        started, request = time.perf_counter(), Request(scope, receive)
        await authorise(request, Scope.SCORE)
        body = await self._answer(request, await read_body(receive))
        scope["state"]["counters"].latency[self._timed_as].observe(time.perf_counter() - started)
        headers = [JSON, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def described(
    route: Route, signature: Callable[..., None], response: type[BaseModel], tag: str, *errors: int
) -> APIRoute:
    """A twin for the OpenAPI document alone, which leaves plain routes out."""
    return APIRoute(
        route.path,
        signature,
        name=route.name,
        methods=(route.methods or set()) - {"HEAD"},
        response_model=response,
        responses=documented(*errors),
        tags=[tag],
        dependencies=[needs(Scope.SCORE)],
    )
