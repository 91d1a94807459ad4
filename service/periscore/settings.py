"""Settings, read from `PERISCORE_*` environment variables, or from files of those names."""

import base64
import os
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from periscore.errors import PeriscoreError

Days = Annotated[float, Field(ge=0, le=36_500)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PERISCORE_", env_ignore_empty=True, frozen=True)

    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    data_dir: Path = Path(".periscore")
    api_key: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    cache_hours: PositiveFloat = 48
    cache_timeout_seconds: PositiveFloat = 0.25
    memory_cache_mib: PositiveInt = 64
    database_timeout_seconds: PositiveFloat = 2
    max_requests: PositiveInt = 512
    read_timeout_seconds: PositiveFloat = 10
    drain_seconds: Annotated[int, Field(ge=0)] = 0

    quiet_days: Days = 7
    label_window_days: Days = 30
    label_delay_days: Days = 60
    audit_sample: Annotated[float, Field(ge=0)] = 1
    retention_days: Days = 180
    closed_retention_days: Days | None = None
    ledger_retention_days: Days = 400
    payer_key: SecretStr | None = None
    session_hours: PositiveFloat = 12

    webhook_url: HttpUrl | None = None
    webhook_secret: SecretStr | None = None

    @model_validator(mode="after")
    def webhook_is_signed(self) -> Self:
        if self.webhook_url and not self.webhook_secret:
            raise ValueError("PERISCORE_WEBHOOK_URL needs PERISCORE_WEBHOOK_SECRET")
        if self.webhook_secret and not self.webhook_key:
            raise ValueError("PERISCORE_WEBHOOK_SECRET must be whsec_ and base64")
        return self

    @property
    def webhook_key(self) -> bytes:
        """Empty if the secret is unset or malformed."""
        secret = self.webhook_secret.get_secret_value() if self.webhook_secret else ""
        encoded = secret.strip().removeprefix("whsec_").rstrip("=")
        try:
            return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except ValueError:
            return b""

    @property
    def label_window(self) -> timedelta:
        return timedelta(days=self.label_window_days)

    def data_path(self, name: str) -> Path:
        """A path in the data folder, which only its owner can enter if it is made here."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data_dir / name


def read_settings() -> Settings:
    try:
        return Settings(_secrets_dir=os.environ.get("PERISCORE_SECRETS_DIR") or None)
    except ValidationError as error:
        first = error.errors()[0]
        name = "".join(f"PERISCORE_{part}: ".upper() for part in first["loc"][:1])
        raise PeriscoreError(name + first["msg"].removeprefix("Value error, ")) from None
