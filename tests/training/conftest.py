import pytest
import torch

from tests.support.models import prepare_quickly
from tests.support.rows import merchants


@pytest.fixture(scope="package", autouse=True)
def _one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def rng():
    return torch.Generator().manual_seed(0)


@pytest.fixture(scope="package")
def run():
    return prepare_quickly(merchants(4000, 60))
