import pytest
import torch
from scipy.optimize import linear_sum_assignment

from periscore_training.detectors.imad.losses import gaussian_between, inner_radius, sinkhorn_loss
from periscore_training.detectors.imad.networks import Imad
from periscore_training.detectors.imad.training import objective
from periscore_training.nn.sampling import gaussian
from tests.support.models import QUICK

pytestmark = pytest.mark.slow

EVERYTHING = {"imputer", "projector", "reconstructor"}
MOVED = {
    "sinkhorn": {"imputer", "projector"},
    "imputation": {"imputer"},
    "recovery": {"imputer"},
    "reconstruction": EVERYTHING,
    "pseudo_abnormal": EVERYTHING,
    "pseudo_imputation": {"imputer", "reconstructor"},
}


def test_every_term_moves_the_networks_that_it_passes_through(run, rng):
    model = Imad(run.imputer.encoder, QUICK.imad, rng)
    moved = {}
    for name, term in objective(model, run.ordinary[:64], QUICK.imad, rng).items():
        model.zero_grad()
        term.backward(retain_graph=True)
        moved[name] = {
            n.split(".")[0]
            for n, p in model.named_parameters()
            if p.grad is not None and p.grad.any()
        }
    assert moved == MOVED


def test_the_imputer_recovers_hidden_cells_and_leaves_known_ones(run):
    truth = run.calibration
    gappy = truth.clone()
    gappy[:, 0] = torch.nan
    filled, whole = run.imputer(gappy), run.imputer(truth)
    assert torch.equal(filled[:, 1:6], whole[:, 1:6])
    assert (filled[:, 0] - whole[:, 0]).square().mean().sqrt() < 0.5 * whole[:, 0].std()
    decoded = run.imputer.encoder.decode_numbers(whole)
    assert torch.allclose(decoded[:, 1], truth[:, 1], rtol=1e-3)


def test_the_latent_regions_are_the_authors(rng):
    radius = inner_radius(128, 0.5)
    inside = gaussian_between(2000, 128, 0.5, 0, radius, rng)
    shell = gaussian_between(2000, 128, 1.0, radius, 2 * radius, rng).norm(dim=1)
    assert radius == pytest.approx(8.45, abs=0.01)
    assert float(inside.std()) == pytest.approx(0.5, abs=0.01)
    assert inside.norm(dim=1).max() < radius <= shell.min() + 1e-4 < shell.max() <= 2 * radius


def test_the_sinkhorn_loss_is_near_the_exact_transport_cost(rng):
    points, targets = gaussian(rng, 128, 16) + 1, gaussian(rng, 128, 16) / 2
    cost = torch.cdist(points, targets).square()
    exact = float(cost[linear_sum_assignment(cost)].mean())
    assert float(sinkhorn_loss(points, targets, 0.01)) == pytest.approx(exact, rel=0.05)
    assert float(sinkhorn_loss(targets, targets.flip(0), 0.01)) == pytest.approx(0, abs=1e-3)
