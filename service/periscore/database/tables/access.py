"""API keys, users and their sessions."""

from sqlalchemy import (
    JSON,
    Column,
    ForeignKey,
    Table,
    Text,
)

from periscore.database.tables.columns import Instant, Serial, metadata

api_keys = Table(
    "api_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("scopes", JSON, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("revoked_at", Instant),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user_name", Text, ForeignKey("users.name"), nullable=False, index=True),
    Column("csrf_token", Text, nullable=False),
    Column("expires_at", Instant, nullable=False),
)

login_attempts = Table(
    "login_attempts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("user_name", Text, nullable=False, index=True),
    Column("address", Text, nullable=False, index=True),
    Column("at", Instant, nullable=False),
)
