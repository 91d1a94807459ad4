import torch

from periscore_training.detectors.novelty import Novelty
from periscore_training.nn.sampling import gaussian


def test_no_merchant_is_more_than_a_twentieth_of_any_centroid(rng):
    rows, merchant = gaussian(rng, 1000, 2), torch.arange(1000)
    rows[:300] += 100
    merchant[:300] = 0
    centroids = Novelty(rows, merchant).centroids.T / -2
    assert centroids.max() < 100 / 20 + 3
