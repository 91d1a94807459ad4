"""Alembic's entry point. `periscore.database.migrate` hands it the connection."""

from alembic import context

from periscore.database.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table="periscore_version",
)
with context.begin_transaction():
    context.run_migrations()
