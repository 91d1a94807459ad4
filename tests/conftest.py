import os

import pytest
from hypothesis import HealthCheck, settings

from periscore.database.migrate import open_database
from periscore.inference.model import Model
from periscore.settings import Settings
from tests.support.bundles import shop_bundle
from tests.support.rows import merchants
from tests.support.servers import Postgres, Redis, find_program
from tests.support.service import App

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A developer's own settings must never point a test at a real database.
for name in [name for name in os.environ if name.startswith("PERISCORE_")]:
    del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail where a program is absent")


@pytest.fixture(scope="session")
def program(request):
    def find(name, how):
        if path := find_program(name):
            return path
        give_up = pytest.fail if request.config.getoption("--no-skips") else pytest.skip
        return give_up(f"{name} is not installed. Get it with: {how}")

    return find


@pytest.fixture(scope="session")
def postgres(program):
    program("initdb", "apt-get install postgresql, or brew install postgresql")
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(program):
    program("redis-server", "apt-get install redis-server, or brew install redis")
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def model():
    return Model(shop_bundle())


@pytest.fixture(scope="session")
def bundle(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle") / "model"
    model.save(folder)
    return folder


@pytest.fixture(scope="session")
def other_bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle") / "other"
    shop_bundle(other=True).write(folder)
    return folder


@pytest.fixture(scope="session")
def trained_model():
    from tests.support.models import train_quickly

    return train_quickly(merchants())


@pytest.fixture(scope="session")
def trained_bundle(trained_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle") / "trained"
    trained_model.save(folder)
    return folder


@pytest.fixture
def stores(postgres, redis_server):
    return {"database_url": postgres.new_database(), "redis_url": redis_server.url}


@pytest.fixture(scope="session", params=["embedded", "external"])
def app(request, bundle, tmp_path_factory):
    """In this process, and shared, so each test uses merchants of its own."""
    urls = {}
    if request.param == "external":
        urls["database_url"] = request.getfixturevalue("postgres").new_database()
        urls["redis_url"] = request.getfixturevalue("redis_server").url
    with App(tmp_path_factory.mktemp("service"), bundle, **urls) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def database_settings(request, tmp_path):
    url = (
        request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    )
    return Settings(data_dir=tmp_path / "data", database_url=url)


@pytest.fixture
def connection(database_settings):
    with open_database(database_settings) as database, database.transaction() as opened:
        yield opened
