import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from periscore.database.migrate import migrate
from periscore.database.tables import metadata
from periscore.errors import PeriscoreError


@pytest.mark.filterwarnings("ignore:.*expression-based index")  # SQLite cannot describe one
def test_the_migrations_build_the_schema_that_the_code_uses(connection):
    context = MigrationContext.configure(connection, opts={"version_table": "periscore_version"})
    assert compare_metadata(context, metadata) == []


def test_a_database_from_a_newer_release_is_refused(connection):
    connection.exec_driver_sql("UPDATE periscore_version SET version_num = '9999'")
    with pytest.raises(PeriscoreError, match="newer release"):
        migrate(connection)
