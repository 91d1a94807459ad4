"""ImAD's imputer h, projector f and reconstructor g."""

import torch
from torch import Tensor, nn

from periscore_training.detectors.imad.settings import ImadSettings
from periscore_training.nn.encoding import Encoder
from periscore_training.nn.layers import perceptron


class Imputer(nn.Module):
    """h. It also reads the mask, since a zero may be a missing value or an average one."""

    def __init__(self, encoder: Encoder, settings: ImadSettings, rng: torch.Generator) -> None:
        super().__init__()
        self.encoder = encoder
        widths = (encoder.width + encoder.features, *settings.imputer, encoder.width)
        self.network = perceptron(widths, nn.LeakyReLU, rng, bias=settings.imputer_bias)

    def impute(self, values: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        """Encoded rows with their gaps filled, and the network's estimate of every cell."""
        kept = self.encoder.widen(known)
        values = values * kept
        estimate = self.network(torch.cat([values, 1 - known], 1))
        plausible = estimate.maximum(self.encoder.lowest).minimum(self.encoder.highest)
        return values + plausible * (1 - kept), estimate

    def forward(self, raw: Tensor) -> Tensor:
        return self.impute(*self.encoder(raw))[0]


class Imad(nn.Module):
    def __init__(self, encoder: Encoder, settings: ImadSettings, rng: torch.Generator) -> None:
        super().__init__()
        width, latent = encoder.width, settings.latent
        self.imputer = Imputer(encoder, settings, rng)
        self.projector, self.reconstructor = (
            perceptron(widths, nn.LeakyReLU, rng, bias=False)
            for widths in (
                (width, *settings.projector, latent),
                (latent, *settings.reconstructor, width),
            )
        )

    def forward(self, filled: Tensor) -> Tensor:
        """The paper's anomaly score: how far from the origin a row is projected."""
        latent: Tensor = self.projector(filled)
        return (latent * latent).sum(1).sqrt()
