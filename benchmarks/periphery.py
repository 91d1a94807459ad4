"""The PIA-WAL paper's Figure 1 on simulated points: python -m benchmarks.periphery OUT.png"""

import sys
from pathlib import Path

import torch

from periscore_training.detectors.pia_wal import losses
from periscore_training.detectors.pia_wal.gan import WeightedGan
from periscore_training.detectors.pia_wal.settings import PAPER, GanSettings
from periscore_training.detectors.pia_wal.training import score_loss
from periscore_training.nn.layers import anneal, descend
from periscore_training.nn.learner import Learner
from periscore_training.nn.sampling import draw, gaussian


def generated_rows(epochs):
    """Normal rows, anomalies around them, and what the plain and the weighted GAN generate."""
    rng = torch.Generator().manual_seed(0)
    normal = gaussian(rng, 3000, 2)
    anomalies = 4 * torch.nn.functional.normalize(gaussian(rng, 70, 2)) + gaussian(rng, 70, 2) / 4
    learner = Learner(normal, 2, PAPER.learner, rng)
    optimizer = torch.optim.RMSprop(learner.parameters(), 3e-3)
    for step in range(1000):
        anneal(optimizer, 3e-3, step / 1000)
        rows = torch.cat([draw(anomalies, PAPER.batch, rng), draw(normal, PAPER.batch, rng)])
        descend(optimizer, score_loss(learner, rows, torch.ones(PAPER.batch, 1), None, PAPER))
    peripheral = losses.peripheral_weights(learner(normal)[:, 0].detach(), PAPER.margin)
    generated = []
    for weights in (torch.ones_like(peripheral), peripheral):
        gan = WeightedGan(normal, GanSettings(steps=50, penalty=0.1, learning_rate=2e-4), rng)
        drawn = []
        for _ in range(epochs):
            gan.fit(weights)
            drawn.append(gan.generate(1200 // epochs))
        # A GAN circles its target, and the learner meets what every epoch generates.
        generated.append(torch.cat(drawn[epochs // 2 :]))
    return normal, anomalies, *generated


def main():
    from matplotlib.figure import Figure

    torch.set_num_threads(1)
    normal, anomalies, *generated = generated_rows(epochs=40)
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    titles = ["Plain WGAN-GP", "With peripheral weights"]
    for axes, title, rows in zip(figure.subplots(1, 2), titles, generated, strict=True):
        axes.scatter(*normal.T, s=4, c="#c3c9d4", label="Normal (simulated)")
        axes.scatter(*rows.T, s=6, c="#2a53c4", label="Generated")
        axes.scatter(*anomalies.T, s=16, c="#d1493f", marker="x", label="Labelled anomaly")
        axes.set(title=title, xlim=(-5, 5), ylim=(-5, 5), xticks=[], yticks=[], aspect="equal")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(Path(sys.argv[1]), dpi=100)


if __name__ == "__main__":
    main()
