import math
from dataclasses import replace

import pytest
import torch

from benchmarks.periphery import generated_rows
from periscore_training.detectors.choice import PRESETS, train_detector
from periscore_training.detectors.pia_wal import losses
from periscore_training.evaluation.metrics import auroc
from periscore_training.nn.learner import Batches, LearnerSettings
from periscore_training.options import Options
from tests.support.models import QUICK

pytestmark = pytest.mark.slow


def test_the_equations_on_worked_values():
    scores = torch.tensor([-1.0, 0.5, 4.0, 6.0])
    assert losses.normal_deviation(scores) == 11.5 / 4
    assert losses.fraud_deviation(scores, 5, torch.ones(4)) == (6 + 4.5 + 1) / 4
    assert losses.peripheral_weights(scores, 5).tolist() == [1, 0.5, 4, 0]
    assert losses.generator_quality(torch.tensor(-2.0)) == pytest.approx(math.exp(-2))


def test_the_critics_loss_weighs_its_penalty_too(rng):
    def critic(rows):
        return 3 * rows[:, :1]

    real, fake = torch.tensor([[1.0], [2.0]]), torch.zeros(2, 1)
    loss = losses.critic_loss(critic, real, fake, torch.tensor([2.0, 0.0]), 10, rng)
    assert float(loss.detach()) == 2 * (0 - 3 + 10 * (3 - 1) ** 2) / 2


def test_balanced_sampling_accepts_rows_by_the_tanh_of_their_weight(rng):
    weights = torch.tensor([0.0, 0.1, 1.0, 4.0])
    shares = losses.balanced_sample(weights, 50_000, rng).bincount() / 50_000
    assert shares.tolist() == pytest.approx(
        (weights.tanh() / weights.tanh().sum()).tolist(), abs=0.01
    )


@pytest.mark.slow
def test_generated_rows_lie_at_the_periphery_and_plain_ones_in_the_centre():
    normal, _, plain, weighted = generated_rows(epochs=16)
    outer = normal.norm(dim=1).quantile(0.8)
    assert (plain.norm(dim=1) > outer).float().mean() < 0.25
    assert (weighted.norm(dim=1) > outer).float().mean() > 0.5


def test_a_member_never_sees_a_cell_of_its_own_fold(run, rng):
    folds = torch.arange(20) % 5
    batches = Batches(
        run.imputer, folds[:, None].expand(20, 9).float(), folds, LearnerSettings(), rng
    )
    rows, seen_by = batches.frauds(200)
    assert torch.equal(rows, seen_by.argmin(1)[:, None].expand(200, 9).float())


@pytest.mark.slow
def test_the_paper_preset_has_the_authors_shape_and_learns(run):
    paper = PRESETS["paper"].pia_wal
    short = replace(paper, epochs=3, steps=600, gan=replace(paper.gan, steps=2))
    detector = train_detector(Options(model="pia-wal"), run, replace(QUICK, pia_wal=short))
    assert detector.learner.hidden_weight.shape == (run.imputer.encoder.width, 20)
    scores = detector(torch.cat([run.calibration, run.frauds])).numpy()
    assert auroc(torch.arange(len(scores)).numpy() >= len(run.calibration), scores) > 0.85
