"""What every detector is built from: the rows on their device, and a trained ImAD."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import torch
from torch import Tensor

from periscore.errors import PeriscoreError
from periscore.inference.manifest import Feature
from periscore.progress import Report
from periscore_training.data.measured import is_measured
from periscore_training.data.split import Split
from periscore_training.detectors.imad.settings import ImadSettings
from periscore_training.detectors.imad.training import train_imad
from periscore_training.detectors.novelty import Novelty
from periscore_training.nn.encoding import Encoder
from periscore_training.nn.layers import in_chunks
from periscore_training.nn.learner import Learner, LearnerSettings
from periscore_training.options import DeviceName, PresetName

SAMPLE_ROWS = 20_000
# A merchant's rows of measures overlap in their windows, and teach no more than this many others.
ROWS_A_MERCHANT = 15
SAMPLE_CELLS, POOL_CELLS = 8_000_000, 20_000_000


def gpu_problem() -> str | None:
    """Why no GPU can be used. One may be there that this build of PyTorch has no kernels for."""
    if not torch.cuda.is_available():
        return "PyTorch finds no GPU here"
    try:
        torch.ones(2, device="cuda").sum().item()
    except RuntimeError as error:
        return f"PyTorch cannot run on this GPU ({str(error).splitlines()[0]})"
    return None


def choose_device(name: DeviceName) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    problem = gpu_problem()
    if problem and name == "cuda":
        raise PeriscoreError(f"--device cuda: {problem}. Use --device auto or cpu.")
    return torch.device("cpu" if problem else "cuda")


@contextmanager
def processor(preset: PresetName) -> Iterator[None]:
    """Set PyTorch up for training, and put it back afterwards.

    The default networks are too small to share among threads: a second one gains little on an idle
    machine and costs fivefold on a busy one. Vanishing weights would slow every step.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if preset == "paper" else 1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


class TrainingRun:
    """The rows are moved to the device once. The ordinary ones are in random order.

    They are `worth` so many independent rows, which sets the number of steps.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        split: Split,
        settings: ImadSettings,
        rng: torch.Generator,
        report: Report,
    ) -> None:
        self.features, self.split, self.rng, self.report = features, split, rng, report
        self.ordinary, self.frauds, self.folds, self.calibration = (
            torch.from_numpy(array).to(rng.device)
            for array in (
                split.ordinary.values,
                split.frauds.values,
                split.folds,
                split.calibration.values,
            )
        )
        sample = split.ordinary.values[: min(SAMPLE_ROWS, SAMPLE_CELLS // len(features) + 1)]
        encoder = Encoder(features, sample).to(rng.device)
        self.worth = len(self.ordinary)
        if is_measured(features):
            self.worth = min(self.worth, ROWS_A_MERCHANT * split.ordinary.merchants)
        self.imad = train_imad(encoder, self.ordinary, self.worth, settings, rng, report)
        self.imputer = self.imad.imputer

    @cached_property
    def pool(self) -> Tensor:
        """The first ordinary rows, encoded and filled: as many as are cheap to keep."""
        return in_chunks(
            self.imputer, self.ordinary[: POOL_CELLS // self.imputer.encoder.width + 1]
        )

    @cached_property
    def novelty(self) -> Novelty:
        sample = self.pool[:SAMPLE_ROWS]
        merchant = torch.from_numpy(self.split.ordinary.merchant[: len(sample)])
        return Novelty(sample, merchant.to(sample.device))

    def new_learner(self, settings: LearnerSettings) -> Learner:
        return Learner(self.pool[:SAMPLE_ROWS], self.imputer.encoder.numbers, settings, self.rng)
