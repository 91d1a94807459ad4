"""How far a row lies from every group of ordinary rows."""

import torch
from torch import Tensor, nn

# A centroid is kept in the bundle, so it must stand for a crowd.
MIN_MERCHANTS = 20
MIN_CENTROIDS, MAX_CENTROIDS = 32, 256
# Every request pays for each cell of the centroids.
MAX_CELLS = 30_000
ROUNDS = 12


class Novelty(nn.Module):
    """The root mean squared distance from a row to the members of its nearest cluster."""

    centroids: Tensor
    offsets: Tensor

    def __init__(self, rows: Tensor, merchant: Tensor) -> None:
        """k-means on rows in random order. Clusters with too few merchants are merged away.

        Within a cluster all merchants weigh the same, so that no centroid is mostly one merchant's.
        """
        super().__init__()
        merchant = merchant.unique(return_inverse=True)[1]
        member, weight = torch.zeros_like(merchant), torch.ones_like(rows[:, 0])
        most = min(max(MAX_CELLS // rows.shape[1], MIN_CENTROIDS), MAX_CENTROIDS)
        centroids = rows[: min(most, len(rows) // MIN_MERCHANTS + 1)]
        for round_ in range(ROUNDS + MAX_CENTROIDS):
            nearest = torch.addmm(centroids.square().sum(1), rows, centroids.T, alpha=-2).argmin(1)
            member = nearest.unique(return_inverse=True)[1]
            pairs, pair, sizes = (member * len(rows) + merchant).unique(
                return_inverse=True, return_counts=True
            )
            weight = 1 / sizes[pair]
            centroids = self._means(rows, member, weight)
            crowds = pairs.div(len(rows), rounding_mode="floor").bincount()
            small = int((crowds < MIN_MERCHANTS).sum())
            if round_ >= ROUNDS // 2 and small and len(crowds) > 1:
                centroids = centroids[crowds.argsort(stable=True)[(small + 2) // 3 :]]
            elif round_ >= ROUNDS:
                break
        distances = (rows - centroids[member]).square().sum(1, keepdim=True)
        scatter = self._means(distances, member, weight)[:, 0]
        self.register_buffer("centroids", -2 * centroids.T.contiguous())
        self.register_buffer("offsets", centroids.square().sum(1) + scatter)

    @staticmethod
    def _means(rows: Tensor, member: Tensor, weight: Tensor) -> Tensor:
        # A product, because adding by index is not repeatable on a GPU.
        clusters = torch.arange(int(member.max()) + 1, device=rows.device)
        belongs = (clusters[:, None] == member) * weight
        return belongs @ rows / belongs.sum(1, keepdim=True)

    def forward(self, rows: Tensor) -> Tensor:
        nearest = torch.addmm(self.offsets, rows, self.centroids).amin(1)
        return (nearest + (rows * rows).sum(1)).clamp_min(1e-6).sqrt()
