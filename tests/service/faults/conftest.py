import pytest

from tests.support.servers import Postgres, Redis
from tests.support.service import Service


@pytest.fixture(scope="package")
def own_postgres(postgres):
    """One that tests may stop without disturbing the shared services."""
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture(scope="package")
def own_redis(redis_server):
    with Redis() as server:
        yield server


@pytest.fixture
def fragile(bundle, own_postgres, own_redis, tmp_path):
    urls = {"database_url": own_postgres.new_database(), "redis_url": own_redis.url}
    with Service(
        tmp_path, bundle, cache_timeout_seconds=0.5, database_timeout_seconds=1, **urls
    ) as service:
        yield service
