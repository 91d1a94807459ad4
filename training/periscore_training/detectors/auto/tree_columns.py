"""What the trees read: the raw numbers, a 0/1 column for each category, and slanted directions."""

import torch
from torch import Tensor, nn

from periscore.inference.values import Matrix
from periscore_training.nn.encoding import Encoder
from periscore_training.nn.layers import in_chunks

# In a wider table a direction mixes too many columns to mean anything.
MAX_NUMBERS_FOR_DIRECTIONS = 32


def principal_directions(numbers: Tensor, count: int) -> Tensor:
    """The axes along which encoded numbers vary most, as columns."""
    if not count or not 1 < numbers.shape[1] <= MAX_NUMBERS_FOR_DIRECTIONS:
        return numbers.new_empty(0, 0)
    axes: Tensor = torch.linalg.eigh((numbers.T @ numbers).double()).eigenvectors
    return axes.flip(1)[:, :count].contiguous()


class TreeColumns(nn.Module):
    """`forward` gives the raw columns and then the derived ones. The trees learn from `learned`.

    Categories are compared here and not in the trees, because onnxruntime merges chained tests of
    equality and forgets where all but the first send a missing value.
    """

    source: Tensor
    codes: Tensor
    directions: Tensor

    def __init__(self, encoder: Encoder, sample: Tensor, directions: int) -> None:
        super().__init__()
        self.encoder = encoder
        numbers, levels, _ = encoder.source.split(encoder.sizes)
        self.register_buffer("source", levels.clone())
        self.register_buffer("codes", encoder.codes)
        self.register_buffer("directions", principal_directions(self._numbers(sample), directions))
        self.has_levels, self.has_directions = len(levels) > 0, self.directions.shape[1] > 0
        self.width = encoder.features + len(levels) + self.directions.shape[1]
        self.learned = [*numbers.tolist(), *range(encoder.features, self.width)]

    def _numbers(self, raw: Tensor) -> Tensor:
        encoded: Tensor = self.encoder(raw)[0]
        return encoded[:, : self.encoder.numbers]

    def forward(self, raw: Tensor) -> Tensor:
        parts = [raw]
        if self.has_levels:
            cells = raw.index_select(1, self.source)
            parts.append((cells == self.codes).float() + 0 * cells)  # the product keeps gaps
        if self.has_directions:
            # In float32 a product rounds by its batch's size, which could change a tree's branch.
            parts.append((self._numbers(raw).double() @ self.directions).float())
        return torch.cat(parts, 1) if len(parts) > 1 else raw

    def table(self, raw: Tensor) -> Matrix:
        columns = in_chunks(self._learned, raw.to(self.codes.device))
        return columns.cpu().numpy()

    def _learned(self, raw: Tensor) -> Tensor:
        columns: Tensor = self(raw)
        return columns if columns.shape[1] == len(self.learned) else columns[:, self.learned]
