import pytest
import torch

from periscore.errors import PeriscoreError
from periscore_training.detectors.imad.settings import PAPER, ImadSettings
from periscore_training.detectors.imad.training import count_steps
from periscore_training.detectors.run import choose_device
from periscore_training.nn.learner import Ramps


def test_a_gpu_without_kernels_is_passed_over_or_refused_with_the_cause(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nMore advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(PeriscoreError, match=r"no kernel image is available\)\. Use --device"):
        choose_device("cuda")


def test_small_and_wide_tables_get_fewer_steps_but_the_paper_preset_keeps_its_epochs():
    shapes = [(100, 10), (2000, 10), (10**6, 10), (10**6, 2000)]
    assert [count_steps(*shape, ImadSettings()) for shape in shapes] == [200, 320, 1500, 375]
    assert count_steps(256_000, 2000, PAPER) == 30_000


def test_a_wide_table_gets_fewer_bins_for_each_number(rng):
    sample = torch.randn(200, 2000, generator=rng)
    assert Ramps(sample[:, :100], 100, 8).width == 800
    assert Ramps(sample, 2000, 8).width == 4000
