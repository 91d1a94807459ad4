"""The schema, its migrations, and transactions on Postgres or SQLite."""
