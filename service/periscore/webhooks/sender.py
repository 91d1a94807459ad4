"""Delivering the outbox, at least once, as Standard Webhooks."""

import asyncio
import logging
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Self

import anyio
import httpx
from standardwebhooks import Webhook

from periscore.clock import now
from periscore.database.engine import Database
from periscore.settings import Settings
from periscore.webhooks import store

log = logging.getLogger(__name__)
MAX_IN_FLIGHT = 64
TIMEOUT_SECONDS = 10
# Waits double from two seconds to six hours, and end after about three days.
LONGEST_WAIT = timedelta(hours=6)
MAX_ATTEMPTS = 25


def next_try(attempts: int) -> datetime | None:
    if attempts >= MAX_ATTEMPTS:
        return None
    return now() + min(timedelta(seconds=2**attempts), LONGEST_WAIT)


class Sender:
    """Each message is a task of its own, so one that hangs holds up no other."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._url = database, str(settings.webhook_url)
        self._signer = Webhook(settings.webhook_key)
        self._client = httpx.AsyncClient(timeout=TIMEOUT_SECONDS)
        self._in_flight: dict[asyncio.Task[bool], Any] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        for task in self._in_flight:
            task.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)
        await self._client.aclose()

    async def send_due(self) -> None:
        while True:
            await self._settle()
            lease = partial(store.lease, limit=MAX_IN_FLIGHT - len(self._in_flight))
            for message in await self._database.write(lease):
                task = asyncio.create_task(self._send(message.id, message.payload))
                self._in_flight[task] = message
            if not self._in_flight:
                return
            await asyncio.wait(self._in_flight, timeout=1, return_when=asyncio.FIRST_COMPLETED)

    async def _settle(self) -> None:
        if done := {task: message for task, message in self._in_flight.items() if task.done()}:
            failed = [task for task in done if task.exception() or not task.result()]
            retries = {done[task].id: next_try(done[task].attempts) for task in failed}
            sent = [message.id for message in done.values() if message.id not in retries]
            await self._database.write(lambda connection: store.settle(connection, sent, retries))
            for task in done:
                del self._in_flight[task]

    async def _send(self, message_id: str, payload: str) -> bool:
        moment = now()
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": self._signer.sign(message_id, moment, payload),
        }
        try:
            with anyio.fail_after(TIMEOUT_SECONDS):
                request = self._client.stream("POST", self._url, content=payload, headers=headers)
                async with request as response:
                    if response.is_success:
                        return True
                    cause = str(response.status_code)
        except (httpx.HTTPError, TimeoutError) as error:
            cause = type(error).__name__
        log.warning("A webhook was not delivered", extra={"id": message_id, "cause": cause})
        return False
