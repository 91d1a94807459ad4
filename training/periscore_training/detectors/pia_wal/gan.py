"""The weighted WGAN-GP that supplies peripheral normal rows."""

import torch
from torch import Tensor, nn

from periscore_training.detectors.pia_wal.losses import (
    balanced_sample,
    critic_loss,
    generator_loss,
    generator_quality,
)
from periscore_training.detectors.pia_wal.settings import GanSettings
from periscore_training.nn.layers import descend, perceptron
from periscore_training.nn.sampling import gaussian


class WeightedGan:
    """Learns from a fixed pool of encoded normal rows, whose weights change between epochs."""

    def __init__(self, rows: Tensor, settings: GanSettings, rng: torch.Generator) -> None:
        self._settings, self._rng, width = settings, rng, rows.shape[1]
        self._generator = perceptron((settings.noise, *settings.generator, width), nn.ReLU, rng)
        self._low, self._span = torch.zeros_like(rows[0]), torch.ones_like(rows[0])
        if settings.unit_range:
            self._low, self._span = rows.amin(0), (rows.amax(0) - rows.amin(0)).clamp_min(1e-3)
            self._generator.append(nn.LeakyReLU(0.2))
        self._rows = (rows - self._low) / self._span
        self._critic = perceptron((width, *settings.critic, 1), nn.ReLU, rng)
        self._generator_optimizer, self._critic_optimizer = (
            torch.optim.Adam(net.parameters(), settings.learning_rate, (0.5, 0.9), fused=True)
            for net in (self._generator, self._critic)
        )

    def _fake(self, count: int) -> Tensor:
        rows: Tensor = self._generator(gaussian(self._rng, count, self._settings.noise))
        return rows

    @torch.no_grad()
    def generate(self, count: int) -> Tensor:
        return self._fake(count) * self._span + self._low

    def fit(self, weights: Tensor) -> Tensor:
        """Lines 10 to 15 of Algorithm 1, given each row's weight. Returns the generator's quality."""
        settings, rng = self._settings, self._rng
        sampled = balanced_sample(
            weights, settings.steps * settings.critic_steps * settings.batch, rng
        )
        for batches in sampled.view(settings.steps, settings.critic_steps, settings.batch):
            with torch.no_grad():
                fakes = self._fake(batches.numel()).view(*batches.shape, -1)
            for chosen, fake in zip(batches, fakes, strict=True):
                real, weight = self._rows[chosen], weights[chosen]
                loss = critic_loss(self._critic, real, fake, weight, settings.penalty, rng)
                descend(self._critic_optimizer, loss)
            descend(
                self._generator_optimizer, generator_loss(self._critic(self._fake(settings.batch)))
            )
        return generator_quality(loss)
