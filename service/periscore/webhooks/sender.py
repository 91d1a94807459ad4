"""Delivering the outbox, at least once, as Standard Webhooks."""

import asyncio
import logging
from datetime import datetime, timedelta

import anyio
import httpx
from standardwebhooks import Webhook

from periscore.clock import now
from periscore.database.engine import Database
from periscore.errors import PeriscoreError
from periscore.settings import Settings
from periscore.webhooks import store

log = logging.getLogger(__name__)

BATCH = 16
TIMEOUT_SECONDS = 10
# Waits double from two seconds to six hours, and end after about three days.
LONGEST_WAIT = timedelta(hours=6)
MAX_ATTEMPTS = 25


def signer(secret: str) -> Webhook:
    try:
        return Webhook(secret)
    except (ValueError, RuntimeError):
        raise PeriscoreError("PERISCORE_WEBHOOK_SECRET must be whsec_ and base64") from None


def next_try(attempts: int) -> datetime | None:
    if attempts >= MAX_ATTEMPTS:
        return None
    return now() + min(timedelta(seconds=2**attempts), LONGEST_WAIT)


class Sender:
    def __init__(self, database: Database, settings: Settings) -> None:
        secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""
        self._database, self._url, self._signer = (
            database,
            str(settings.webhook_url),
            signer(secret),
        )
        self.client = httpx.AsyncClient(timeout=TIMEOUT_SECONDS)

    async def __aenter__(self) -> "Sender":
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.client.aclose()

    async def send_due(self) -> None:
        while await self._send_batch() == BATCH:
            pass

    async def _send_batch(self) -> int:
        messages = await self._database.write(lambda connection: store.lease(connection, BATCH))
        if messages:
            delivered = await asyncio.gather(*(self._send(m.id, m.payload) for m in messages))
            sent = [message.id for message, ok in zip(messages, delivered, strict=True) if ok]
            retries = {m.id: next_try(m.attempts) for m in messages if m.id not in sent}
            await self._database.write(lambda connection: store.settle(connection, sent, retries))
        return len(messages)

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
                request = self.client.stream("POST", self._url, content=payload, headers=headers)
                async with request as response:
                    if response.is_success:
                        return True
                    cause = str(response.status_code)
        except (httpx.HTTPError, TimeoutError) as error:
            cause = type(error).__name__
        log.warning("A webhook was not delivered", extra={"id": message_id, "cause": cause})
        return False
