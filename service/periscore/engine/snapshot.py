"""What a worker needs from the database, and the copy that lets it restart during an outage."""

from hashlib import sha256
from typing import Self

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection

from periscore.access import keys
from periscore.access.principal import Scope
from periscore.database.engine import database_url
from periscore.files import replacing
from periscore.registry import store as registry
from periscore.registry.rollout import Rollout
from periscore.rules import store as rule_store
from periscore.rules.rule import Rule
from periscore.settings import Settings


class Snapshot(BaseModel):
    keys: dict[str, tuple[str, list[Scope]]]
    rollout: Rollout
    models: list[str]
    columns: list[str]
    rules: list[Rule] = []

    @classmethod
    def read(cls, connection: Connection, last: Self | None = None) -> Self:
        models = registry.ids(connection)
        unchanged = last is not None and last.models == models
        return cls(
            keys=keys.active(connection),
            rollout=registry.rollout(connection),
            models=models,
            rules=rule_store.active(connection),
            columns=last.columns if last and unchanged else registry.column_names(connection),
        )


class SnapshotFile:
    """Named for the database, so that one system's keys never open another."""

    def __init__(self, settings: Settings) -> None:
        url = database_url(settings)
        place = f"{url.host or url.query.get('host')}:{url.port}/{url.database}"
        self._path = settings.data_path(f"snapshot-{sha256(place.encode()).hexdigest()[:12]}.json")
        self._saved: Snapshot | None = None

    def load(self) -> Snapshot | None:
        try:
            return Snapshot.model_validate_json(self._path.read_bytes())
        except OSError, ValidationError:
            return None

    def save(self, snapshot: Snapshot) -> None:
        """On a full disk the old copy goes, or a restart would revive what has been revoked."""
        if snapshot == self._saved and self._path.exists():
            return
        try:
            with replacing(self._path) as draft:
                draft.write_text(snapshot.model_dump_json(), "utf-8")
        except OSError:
            if self.load() != snapshot:
                self._path.unlink(missing_ok=True)
        else:
            self._saved = snapshot
