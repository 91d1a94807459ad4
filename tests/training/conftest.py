import pytest
import torch

from periscore.progress import silent
from periscore.tables.reader import Table
from periscore_training.data.dataset import read_dataset
from periscore_training.detectors.run import processor
from periscore_training.options import Options
from periscore_training.trainer import prepare
from tests.support.models import QUICK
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
    options = Options(ignore=["cause"], device="cpu")
    with processor("default"):
        return prepare(*read_dataset([Table(merchants(4000, 60))], options), options, QUICK, silent)
