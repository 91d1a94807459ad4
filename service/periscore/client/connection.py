"""A connection to a service that tries again when a failure may pass."""

from http import HTTPStatus
from typing import Any

import httpx
import orjson
import tenacity

from periscore.errors import PeriscoreError

PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
TIMEOUT_SECONDS = 60
LONGEST_RETRY_AFTER_SECONDS = 120
backoff = tenacity.wait_exponential(multiplier=0.25, max=15)


class PassingError(PeriscoreError):
    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.seconds = int(retry_after) if retry_after.isdecimal() else 0


def wait(state: tenacity.RetryCallState) -> float:
    """Longer each time, and at least as long as the service asked for."""
    error = state.outcome.exception() if state.outcome else None
    asked = error.seconds if isinstance(error, PassingError) else 0
    return max(backoff(state), min(asked, LONGEST_RETRY_AFTER_SECONDS))


class Service(httpx.Client):
    def __init__(self, url: str, key: str, retries: int) -> None:
        headers = {"authorization": f"Bearer {key.strip()}"}
        try:
            super().__init__(base_url=url, headers=headers, timeout=TIMEOUT_SECONDS)
        except httpx.InvalidURL, UnicodeError:
            raise PeriscoreError("--url or --key has characters that it cannot have.") from None
        self.retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PassingError),
            stop=tenacity.stop_after_attempt(retries + 1),
            wait=wait,
            reraise=True,
        )

    def call(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        media_type: str = "application/json",
    ) -> Any:
        """The decoded answer. The request must be safe to repeat."""
        return self.retrying(self._call_once, method, path, body, media_type)

    def _call_once(self, method: str, path: str, body: bytes | None, media_type: str) -> Any:
        place = self.base_url.copy_with(userinfo=b"")
        try:
            response = self.request(
                method, path, content=body, headers={"content-type": media_type}
            )
        except httpx.UnsupportedProtocol:
            raise PeriscoreError("--url must start with http:// or https://") from None
        except httpx.TransportError as error:
            raise PassingError(f"{place} cannot be reached ({type(error).__name__})") from None
        is_json = "json" in response.headers.get("content-type", "")
        if response.status_code == HTTPStatus.OK and is_json:
            return orjson.loads(response.content)
        detail = response.json().get("detail", "") if is_json else "Is this a Periscore service?"
        message = f"{place} answered {response.status_code}. {detail}"
        if response.status_code in PASSING_STATUSES:
            raise PassingError(message, response.headers.get("retry-after", ""))
        raise PeriscoreError(message)
