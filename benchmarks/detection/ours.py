"""Periscore's models. The three shipped ones are measured through their ONNX bundles."""

from copy import copy
from dataclasses import replace

import numpy as np
import torch

from periscore.inference.frames import match, to_matrix
from periscore.inference.model import Model
from periscore.inference.rows import Columns
from periscore.progress import silent
from periscore.tables.reader import Table
from periscore_training.blanking import blanked
from periscore_training.data.dataset import read_dataset
from periscore_training.detectors.choice import PRESETS, ImadDetector, train_detector
from periscore_training.detectors.gaps import Guarded
from periscore_training.nn.layers import in_chunks
from periscore_training.options import Options
from periscore_training.trainer import finish, prepare

DEFAULT = PRESETS["default"]
WITHOUT_PARTS = {
    "auto, no trees": {"network_weight": 1.0, "network_weight_in_gaps": 0.0},
    "auto, no network": {"network_weight": 0.0, "network_weight_in_gaps": 0.0},
    "auto, no novelty": {"novelty_weight": 0.0},
}
PAPER_ABLATIONS = {
    "pia-wal, no peripheral weights": {"peripheral": False},
    "pia-wal, no quality weight": {"quality": False},
    "pia-wal, no generator": {"gan": replace(DEFAULT.pia_wal.gan, steps=0)},
}


class Trial:
    """One case, with ImAD trained once for all the models on top of it."""

    def __init__(
        self, case, preset=DEFAULT, views=("complete", "20%", "50%", "columns"), **options
    ):
        self.case, self.preset, self.results = case, preset, {}
        self.options = Options(seed=case.seed, device="cpu", **options)
        self.schema, rows = read_dataset([Table(case.train)], self.options)
        self.run = prepare(self.schema, rows, self.options, preset, silent)
        self._state = self.run.rng.get_state()
        columns = Columns(self.schema.features)
        found = match(columns.names, case.test.columns, allow_absent=False)
        self.tests = {
            view: to_matrix(frame, columns, found)
            for view, frame in case.views().items()
            if view in views
        }

    def train(self, model, preset=None):
        self.run.rng.set_state(self._state)
        return train_detector(replace(self.options, model=model), self.run, preset or self.preset)

    def _note(self, name, view, found):
        self.results |= {f"{name}|{view}|{measure}": value for measure, value in found.items()}

    def shipped(self, name, model):
        detector = self.train(model)
        options = replace(self.options, model=model)
        scorer = Model(finish(self.schema, self.run, detector, options, self.preset))
        for view, test in self.tests.items():
            scores, fraud = scorer.scores(test), self.case.fraud
            flagged = 100 * scores.flagged(scorer.manifest.fpr)
            rates = {"fpr": flagged[~fraud].mean(), "recall": flagged[fraud].mean()}
            self._note(name, view, self.case.measure(scores.score) | rates)

    def variant(self, name, detector, views=("complete", "50%")):
        if "50%" in self.tests.keys() & views:
            detector = Guarded(detector, self.run)
        for view in self.tests.keys() & views:
            scores = in_chunks(detector, torch.from_numpy(self.tests[view])).numpy()
            self._note(name, view, self.case.measure(scores))

    def auto_without_parts(self):
        whole = self.train("auto")
        for name, change in WITHOUT_PARTS.items():
            part = copy(whole)
            part.settings = replace(whole.settings, **change)
            self.variant(name, part)

    def pia_wal_without_parts(self):
        for name, change in PAPER_ABLATIONS.items():
            preset = replace(self.preset, pia_wal=replace(self.preset.pia_wal, **change))
            self.variant(name, self.train("pia-wal", preset), ["complete"])

    def imputer(self):
        """RMSE on a fifth of the number cells, in training deviations, against mean fill's."""
        imputer, truth = self.run.imputer, self.tests["complete"]
        numbers = imputer.encoder.source[: imputer.encoder.numbers].numpy()
        gappy = blanked(truth, 0.2, np.random.default_rng(self.case.seed))
        filled = imputer.encoder.decode_numbers(in_chunks(imputer, torch.from_numpy(gappy))).numpy()
        fitted = self.run.split.ordinary.values[:, numbers].astype(float)
        deviation = np.nanstd(fitted, axis=0)
        cells = (np.isnan(gappy) & ~np.isnan(truth))[:, numbers] & (deviation > 0)
        for name, guess in (("ImAD imputer", filled), ("Mean fill", np.nanmean(fitted, axis=0))):
            error = (guess - truth[:, numbers]) / np.where(deviation > 0, deviation, 1)
            self._note(name, "20%", {"rmse": float(np.sqrt(np.mean(error[cells] ** 2)))})


def imad_without_parts(case):
    trial = Trial(case, views=["complete"])
    trial.variant("imad, projection alone", ImadDetector(trial.run, local=0))
    preset = replace(DEFAULT, imad=replace(DEFAULT.imad, pseudo_abnormal=False))
    without = Trial(case, preset, views=["complete"])
    without.variant("imad, no pseudo-abnormal rows", without.train("imad"))
    without.variant(
        "imad, projection alone, no pseudo-abnormal rows", ImadDetector(without.run, local=0)
    )
    return trial.results | without.results
