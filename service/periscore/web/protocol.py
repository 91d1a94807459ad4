"""uvicorn's HTTP protocol, with the limits on slow and endless requests that it lacks."""

import asyncio
from typing import Any, cast

import httptools
import orjson
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
)

from periscore.web.api.problems import MEDIA_TYPE, Problem

MAX_HEADER_BYTES = 64 * 1024
# A request earns a second more for each such amount, so that a large batch can use a slow link.
BYTES_A_SECOND = 256 * 1024
MAX_EARNED_SECONDS = 64
TICK_SECONDS = 1


class DecliningUpgrades(httptools.HttpRequestParser):
    """The parser skips the body of a request that offers an upgrade, as Java's client does.

    So that request is parsed again without the offer.
    """

    head_without_offer = b""

    def feed_data(self, data: Any) -> None:
        while True:
            try:
                return super().feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                if not self.head_without_offer:
                    raise
                data = self.head_without_offer + data[upgrade.args[0] :]
                self.head_without_offer = b""


class JoinedWrites:
    """A transport that sends an answer's head together with its body, to save a system call."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(STATUS_LINE[200]):
            self._head = data
        else:
            data, self._head = self._head + data, b""
            self._transport.write(data)

    def flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()


class GuardedProtocol(HttpToolsProtocol):
    """One slow timer a connection, so that a request pays for none."""

    _reading = False
    _in_headers = True
    _ticks = _bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._writes = JoinedWrites(transport)
        super().connection_made(cast(asyncio.Transport, self._writes))
        self.parser: DecliningUpgrades = DecliningUpgrades(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn's own
        self._patience = self.app_state["settings"].read_timeout_seconds
        self._timer = self.loop.call_later(TICK_SECONDS, self._tick)
        # uvicorn starts this only after a first response.
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._reading = True
        self._bytes += len(data)
        super().data_received(data)
        if self._in_headers and self._bytes > MAX_HEADER_BYTES:
            self._refuse(Problem(431, f"The headers must be at most {MAX_HEADER_BYTES:,} bytes."))

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade() and b"upgrade" in dict(self.headers):
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            lines = [b"%b %b HTTP/%b" % (method, self.url, version)]
            lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser.head_without_offer = b"\r\n".join([*lines, b"", b""])
            return
        self._in_headers = False
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        if self.parser.head_without_offer:
            return
        self._reading, self._in_headers, self._ticks, self._bytes = False, True, 0, 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._writes.flush()  # an answer to HEAD has no body
        super().on_response_complete()

    def _tick(self) -> None:
        self._timer = self.loop.call_later(TICK_SECONDS, self._tick)
        self._ticks += self._reading
        earned = min(self._bytes / BYTES_A_SECOND, MAX_EARNED_SECONDS)
        if self._ticks * TICK_SECONDS > self._patience + earned:
            self._refuse(Problem(408, "The request did not arrive in time."))

    def _refuse(self, problem: Problem) -> None:
        if self.transport.is_closing():
            return
        if self._in_headers or not self.cycle.response_started:
            body = orjson.dumps(problem.document())
            head = f"content-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\nconnection: close"
            self.transport.write(STATUS_LINE[problem.status] + head.encode() + b"\r\n\r\n" + body)
        self.transport.close()
