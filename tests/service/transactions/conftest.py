import pytest

from tests.support.ledger import ledger_bundle, saved
from tests.support.service import App


@pytest.fixture(scope="session")
def live_bundle(tmp_path_factory):
    return saved(ledger_bundle(), tmp_path_factory.mktemp("bundle") / "live")


@pytest.fixture(scope="package", params=["sqlite", "postgres"])
def fed(request, live_bundle, tmp_path_factory):
    """An app whose model the ledger feeds. It is shared, so each test uses merchants of its own."""
    external = request.param == "postgres"
    url = request.getfixturevalue("postgres").new_database() if external else None
    with App(tmp_path_factory.mktemp("service"), live_bundle, database_url=url) as running:
        yield running
