from tests.support.stories import connection, empty_database, shop  # noqa: F401
