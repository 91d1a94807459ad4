"""SQL for users, their sessions and their attempts to sign in."""

import re
import secrets
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, RowMapping, delete, func, insert, or_, select, update

from periscore.access.principal import ROLE_SCOPES, Principal, Role, digest
from periscore.clock import now
from periscore.database.engine import lock, upsert
from periscore.database.tables.access import login_attempts, sessions, users
from periscore.errors import PeriscoreError

NAME = re.compile(r"\w[\w.@+-]{0,63}")
THROTTLE_WINDOW = timedelta(minutes=15)
# A stranger's guesses lock a user out only when they come from several addresses.
MAX_FAILURES_OF_PAIR, MAX_FAILURES_OF_USER, MAX_FAILURES_OF_ADDRESS = 5, 20, 50


def add(connection: Connection, name: str, role: Role, password_hash: str) -> None:
    if not NAME.fullmatch(name):
        raise PeriscoreError(
            f"{name!r} is no user name: use up to 64 letters, digits and . @ + - _"
        )
    row = {"name": name.lower(), "role": role, "password_hash": password_hash, "created_at": now()}
    statement = upsert(connection, users).on_conflict_do_nothing().returning(users.c.name)
    if connection.execute(statement, row).first() is None:
        raise PeriscoreError(f"A user named {name!r} exists.")


def sign_out_everywhere(connection: Connection, name: str) -> None:
    if password_hash(connection, name) is None:
        raise PeriscoreError(f"There is no user named {name!r}.")
    connection.execute(delete(sessions).where(sessions.c.user_name == name.lower()))


def set_password(connection: Connection, name: str, new_hash: str) -> None:
    sign_out_everywhere(connection, name)
    connection.execute(
        update(users).where(users.c.name == name.lower()), {"password_hash": new_hash}
    )
    connection.execute(delete(login_attempts).where(login_attempts.c.user_name == name.lower()))


def remove(connection: Connection, name: str) -> None:
    sign_out_everywhere(connection, name)
    connection.execute(delete(users).where(users.c.name == name.lower()))


def listing(connection: Connection) -> Sequence[RowMapping]:
    query = select(*users.c["name", "role", "created_at"]).order_by(users.c.name)
    return connection.execute(query).mappings().all()


def password_hash(connection: Connection, name: str) -> str | None:
    query = select(users.c.password_hash).where(users.c.name == name.lower())
    return connection.scalars(query).first()


def admit_attempt(connection: Connection, name: str, address: str) -> bool:
    """Count an attempt as failed before its password is checked, so parallel ones count too."""
    lock(connection, ["login"])
    connection.execute(delete(login_attempts).where(login_attempts.c.at < now() - THROTTLE_WINDOW))
    user, place = login_attempts.c.user_name == name.lower(), login_attempts.c.address == address
    tries = func.count()
    counts = select(tries.filter(user & place), tries.filter(user), tries.filter(place))
    of_pair, of_user, of_address = connection.execute(counts.where(or_(user, place))).one()
    if (
        of_pair >= MAX_FAILURES_OF_PAIR
        or of_user >= MAX_FAILURES_OF_USER
        or of_address >= MAX_FAILURES_OF_ADDRESS
    ):
        return False
    attempt = {"user_name": name.lower(), "address": address, "at": now()}
    connection.execute(insert(login_attempts), attempt)
    return True


def start_session(connection: Connection, name: str, address: str, lifetime: timedelta) -> str:
    token = secrets.token_urlsafe(32)
    own = (login_attempts.c.user_name == name.lower(), login_attempts.c.address == address)
    connection.execute(delete(login_attempts).where(*own))
    connection.execute(delete(sessions).where(sessions.c.expires_at < now()))
    session = {
        "digest": digest(token.encode()),
        "user_name": name.lower(),
        "csrf_token": secrets.token_urlsafe(32),
        "expires_at": now() + lifetime,
    }
    connection.execute(insert(sessions), session)
    return token


def find_session(connection: Connection, token: str) -> Principal | None:
    query = select(users.c.name, users.c.role, sessions.c.csrf_token).join_from(sessions, users)
    row = connection.execute(
        query.where(sessions.c.digest == digest(token.encode()), sessions.c.expires_at > now())
    ).first()
    return Principal(row.name, ROLE_SCOPES[row.role], row.csrf_token) if row else None


def end_session(connection: Connection, token: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.digest == digest(token.encode())))
