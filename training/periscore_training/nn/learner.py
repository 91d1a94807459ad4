"""The small scoring networks that PIA-WAL and `auto` train, and the batches that they learn from."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from periscore_training.detectors.imad.networks import Imputer
from periscore_training.nn.layers import column_quantiles, uniform_parameter
from periscore_training.nn.sampling import indices, thin

# Bin edges are spaced on the normal scale out to here, since fraud lives in the tails.
TAIL = 3.3
SAME_EDGE = 0.01
# A wide table gets fewer bins for each number.
MAX_RAMPS, MIN_BINS = 1600, 2


@dataclass(frozen=True)
class LearnerSettings:
    """`members` networks side by side, each with one hidden layer. No `bins` means plain inputs.

    In training each row loses up to `max_hidden_share` of its cells, and each fraud takes up to
    `max_swapped_share` of its cells from another.
    """

    members: int = 5
    hidden: int = 32
    bins: int = 8
    max_hidden_share: float = 0.6
    max_swapped_share: float = 0.4


class Ramps(nn.Module):
    """Each many-valued number as steps between its quantiles, so that a small network can bend."""

    order: Tensor
    slope: Tensor
    offset: Tensor
    scale: Tensor
    mean: Tensor

    def __init__(self, sample: Tensor, numbers: int, bins: int) -> None:
        super().__init__()
        bins = min(bins, max(MAX_RAMPS // max(numbers, 1), MIN_BINS))
        levels = torch.special.ndtr(torch.linspace(-TAIL, TAIL, bins + 1))
        edges = column_quantiles(sample, levels.tolist())
        used = edges.diff(dim=0) > SAME_EDGE
        binned = (used.sum(0) > 1) & (torch.arange(sample.shape[1], device=sample.device) < numbers)
        self.sizes = (int(binned.sum()), int((~binned).sum()))
        self.in_order = bool(binned[: self.sizes[0]].all())
        self.width = self.sizes[0] * bins + self.sizes[1]
        slope = (used / edges.diff(dim=0).clamp_min(SAME_EDGE))[:, binned]
        buffers = {
            "order": (~binned).int().argsort(stable=True),
            "slope": slope,
            "offset": -edges[:-1, binned] * slope,
            "scale": 1 / (sample.amax(0) - sample.amin(0)).clamp_min(1)[~binned],
            "mean": torch.zeros(self.width, device=sample.device),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer)
        self.mean = self(sample[:5000]).mean(0)

    def forward(self, rows: Tensor) -> Tensor:
        binned, plain = (rows if self.in_order else rows.index_select(1, self.order)).split(
            self.sizes, 1
        )
        parts = [plain * self.scale] if self.sizes[1] else []
        if self.sizes[0]:
            parts.append((binned[:, None] * self.slope + self.offset).clamp(0, 1).flatten(1))
        return torch.cat(parts, 1) - self.mean


class Learner(nn.Module):
    """The anomaly score learner, with its members trained as one tensor."""

    def __init__(
        self, sample: Tensor, numbers: int, settings: LearnerSettings, rng: torch.Generator
    ) -> None:
        super().__init__()
        self.inputs = Ramps(sample, numbers, settings.bins) if settings.bins else nn.Identity()
        width, members, hidden = self.inputs(sample[:1]).shape[1], settings.members, settings.hidden
        self.hidden_weight = uniform_parameter(width, members * hidden, fan_in=width, rng=rng)
        self.hidden_bias = uniform_parameter(members * hidden, fan_in=width, rng=rng)
        self.output_weight = uniform_parameter(members, hidden, fan_in=hidden, rng=rng)
        self.output_bias = uniform_parameter(members, fan_in=hidden, rng=rng)

    def forward(self, filled: Tensor) -> Tensor:
        """One score for each row and member."""
        hidden = torch.addmm(self.hidden_bias, self.inputs(filled), self.hidden_weight).relu()
        weighted = hidden.view(-1, *self.output_weight.shape) * self.output_weight
        return weighted.sum(2) + self.output_bias


class Batches:
    """Rows for a training step, with random gaps that the imputer has filled."""

    def __init__(
        self,
        imputer: Imputer,
        frauds: Tensor,
        folds: Tensor,
        settings: LearnerSettings,
        rng: torch.Generator,
    ) -> None:
        self._imputer, self._settings, self._rng = imputer, settings, rng
        order = folds.argsort(stable=True)
        self._frauds, folds = frauds[order], folds[order]
        self._fold_start = torch.searchsorted(folds, folds)
        self._fold_size = torch.searchsorted(folds, folds, right=True) - self._fold_start
        members = torch.arange(settings.members, device=folds.device)
        self._seen_by = ((folds[:, None] != members) | (settings.members == 1)).float()

    def frauds(self, count: int) -> tuple[Tensor, Tensor]:
        """Raw frauds, and for each a 0/1 row of the members that may learn from it."""
        rng = self._rng
        chosen = indices(rng, len(self._frauds), count)
        # Cells come from the same fold, or a member would glimpse the frauds that test it.
        donor = self._fold_start[chosen] + indices(rng, 2**31, count) % self._fold_size[chosen]
        rows = self._frauds[chosen]
        own = thin(torch.ones_like(rows), self._settings.max_swapped_share, rng).bool()
        return torch.where(own, rows, self._frauds[donor]), self._seen_by[chosen]

    @torch.no_grad()
    def filled(self, raw: Tensor, generated: Tensor | None = None) -> Tensor:
        values, known = self._imputer.encoder(raw)
        if generated is not None:
            values = torch.cat([values, generated])
            known = torch.cat([known, torch.ones_like(known[: len(generated)])])
        return self._imputer.impute(
            values, thin(known, self._settings.max_hidden_share, self._rng)
        )[0]
