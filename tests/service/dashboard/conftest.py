import pytest

from tests.service.dashboard.shops import burst_bundle
from tests.service.dashboard.visitors import Visitor
from tests.support.service import App, merchant


@pytest.fixture(scope="package")
def fed_bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle") / "bursts"
    burst_bundle().write(folder)
    return folder


@pytest.fixture(scope="package")
def site(fed_bundle, tmp_path_factory):
    with App(tmp_path_factory.mktemp("site"), fed_bundle) as running:
        yield running


def visitor(site, name, role):
    site.add_user(name, role)
    with site.client() as client:
        yield Visitor(client, name)


@pytest.fixture(scope="package")
def ana(site):
    yield from visitor(site, "ana", "admin")


@pytest.fixture(scope="package")
def bob(site):
    yield from visitor(site, "bob", "analyst")


@pytest.fixture
def shop():
    """A merchant id of this test's own, which also serves as the start of several."""
    return merchant()
