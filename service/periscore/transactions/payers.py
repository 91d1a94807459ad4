"""Payers are stored only as keyed hashes, since people will send card numbers."""

from hashlib import blake2b

from sqlalchemy import Connection, select, update

from periscore.database.tables.transactions import ledger
from periscore.errors import UnavailableError
from periscore.settings import Settings

WRONG_KEY = (
    "PERISCORE_PAYER_KEY is not the key with which the ledger's payers were hashed. "
    "Set the same key on every replica."
)


class PayerKey:
    def __init__(self, key: str) -> None:
        self._keyed = blake2b(key=blake2b(key.encode()).digest(), digest_size=8)
        self.check = self.hash("")

    def hash(self, payer: str) -> int:
        digest = self._keyed.copy()
        digest.update(payer.encode())
        return int.from_bytes(digest.digest(), signed=True)


def shown(payer: int) -> str:
    return payer.to_bytes(8, signed=True).hex()[:10]


def agree_on_key(connection: Connection, settings: Settings) -> PayerKey:
    """The setting's key, or else the one that was made with the database.

    Under another key every returning payer would look new, so the first one to be used stays.
    Once the setting holds it, the database keeps no copy.
    """
    stored = connection.scalar(select(ledger.c.payer_key))
    own = settings.payer_key.get_secret_value() if settings.payer_key else None
    if (text := own or stored) is None:
        raise UnavailableError(WRONG_KEY)
    key = PayerKey(text)
    connection.execute(update(ledger).filter_by(key_check=None).values(key_check=key.check))
    if connection.scalar(select(ledger.c.key_check)) != key.check:
        raise UnavailableError(WRONG_KEY)
    if own and stored:
        connection.execute(update(ledger).values(payer_key=None))
    return key
