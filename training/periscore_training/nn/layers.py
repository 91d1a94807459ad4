"""Building blocks that both methods' networks use."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

CHUNK_ROWS, CHUNK_CELLS = 2048, 250_000
# A step costs in proportion to the encoded columns, so a table wider than this gets fewer.
WIDE = 500


def uniform_parameter(*shape: int, fan_in: int, rng: torch.Generator) -> nn.Parameter:
    """PyTorch's default initial weights, drawn from `rng` and not from global state."""
    weights = torch.empty(shape, device=rng.device)
    return nn.Parameter(weights.uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=rng))


def perceptron(
    widths: Sequence[int],
    activation: Callable[[], nn.Module],
    rng: torch.Generator,
    *,
    bias: bool = True,
) -> nn.Sequential:
    """Linear layers with an activation between each pair."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        linear = nn.Linear(inputs, outputs, bias=bias, device="meta")
        linear.weight = uniform_parameter(outputs, inputs, fan_in=inputs, rng=rng)
        if bias:
            linear.bias = uniform_parameter(outputs, fan_in=inputs, rng=rng)
        layers += [linear, activation()]
    return nn.Sequential(*layers[:-1])


def descend(optimizer: torch.optim.Optimizer, loss: Tensor, max_norm: float | None = None) -> None:
    """One gradient step on `loss`, for the optimizer's own parameters only."""
    parameters = [p for group in optimizer.param_groups for p in group["params"]]
    optimizer.zero_grad()
    torch.autograd.backward(loss, inputs=parameters)
    if max_norm is not None:
        nn.utils.clip_grad_norm_(parameters, max_norm)
    optimizer.step()


def anneal(optimizer: torch.optim.Optimizer, rate: float, progress: float) -> None:
    """Hold the learning rate for half the run, then let it fall to zero."""
    optimizer.param_groups[0]["lr"] = rate * min(1.0, 2 * (1 - progress))


@torch.no_grad()
def in_chunks(function: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """The result is filled in place: parts kept between large temporaries fragment the heap."""
    size = min(CHUNK_ROWS, CHUNK_CELLS // math.prod(rows.shape[1:]) + 1)
    first = function(rows[:size])
    result = first.new_empty(len(rows), *first.shape[1:])
    for start in range(0, len(rows), size):
        result[start : start + size] = function(rows[start : start + size]) if start else first
    return result


def steady_log1p(values: Tensor) -> Tensor:
    """In float32, onnxruntime's logarithm rounds by a row's position, which later layers amplify."""
    return values.double().log1p().float()


def column_quantiles(rows: Tensor, levels: Sequence[float]) -> Tensor:
    """A row for each level. NumPy sorts far faster than PyTorch, and in place."""
    ordered = rows.cpu().numpy().T.copy()
    ordered.sort()
    places = np.round(np.multiply(levels, len(rows) - 1)).astype(int)
    return torch.from_numpy(ordered[:, places].T.copy()).to(rows.device)


class Polyline(nn.Module):
    """A piecewise-linear function through some points, flat beyond them."""

    starts: Tensor
    widths: Tensor
    rises: Tensor

    def __init__(self, x: Tensor, y: Tensor) -> None:
        super().__init__()
        self.first = float(y[0])
        self.register_buffer("starts", x[:-1].clone())
        self.register_buffer("widths", x.diff().clamp_min(1e-3))
        self.register_buffer("rises", y.diff())

    def forward(self, x: Tensor) -> Tensor:
        return self.first + (
            ((x[:, None] - self.starts) / self.widths).clamp(0, 1) * self.rises
        ).sum(1)
