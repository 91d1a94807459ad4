"""Training from end to end: tables in, a checked bundle out."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256

import numpy as np
import torch

from periscore import __version__
from periscore.errors import PeriscoreError
from periscore.inference.bundle import Bundle
from periscore.inference.manifest import Feature, Manifest, Training
from periscore.progress import Report, silent
from periscore.tables.reader import Table
from periscore.tables.roles import LABEL
from periscore_training.bundling.advice import precision_to_expect, warnings_for
from periscore_training.bundling.calibrated import calibrate, set_threshold
from periscore_training.bundling.validation import self_check, under_gaps, validate
from periscore_training.data.dataset import Rows, Schema, read_dataset
from periscore_training.data.descriptions import with_descriptions
from periscore_training.data.fingerprints import fingerprints
from periscore_training.data.fraud_days import with_fraud_days
from periscore_training.data.measured import is_measured
from periscore_training.data.profile import describe
from periscore_training.data.split import FOLDS, Split, split_rows
from periscore_training.detectors.choice import PRESETS, Detector, Preset, train_detector
from periscore_training.detectors.gaps import Guarded
from periscore_training.detectors.merchant.detector import train_merchant_detector
from periscore_training.detectors.merchant.settings import MerchantSettings
from periscore_training.detectors.run import TrainingRun, choose_device, processor
from periscore_training.options import Options
from periscore_training.promise import choose_promise

PROFILE_ROWS = 50_000


def train_bundle(
    tables: Sequence[Table], options: Options, report: Report = silent, preset: Preset | None = None
) -> Bundle:
    choose_device(options.device)
    preset = preset or PRESETS[options.preset]
    schema, rows = read_dataset(tables, options, report)
    with processor(options.preset):
        run = prepare(schema, rows, options, preset, report)
        del rows
        if options.model == "auto" and is_measured(schema.features):
            detector = train_merchant_detector(options, run, preset, MerchantSettings())
        else:
            detector = train_detector(options, run, preset)
        return finish(schema, run, detector, options, preset)


def prepare(
    schema: Schema, rows: Rows, options: Options, preset: Preset, report: Report
) -> TrainingRun:
    """Split the rows and train ImAD, which every model needs."""
    schema.features = with_descriptions(schema, options.descriptions)
    schema.fingerprints = fingerprints(rows)
    promise = choose_promise(options, schema, rows)
    lots = np.random.default_rng(options.seed)
    split = split_rows(schema, with_fraud_days(rows, lots), promise, lots)
    if options.model == "pia-wal" and not len(split.frauds):
        raise PeriscoreError("--model pia-wal needs rows labelled as fraud. Without any, use imad.")
    if options.hidden_fraud and split.frauds.merchants < FOLDS:
        raise PeriscoreError(f"--hidden-fraud needs confirmed fraud at {FOLDS} merchants or more.")
    rng = torch.Generator(choose_device(options.device)).manual_seed(options.seed)
    return TrainingRun(schema.features, split, preset.imad, rng, report)


def described(features: Sequence[Feature], split: Split) -> list[Feature]:
    """Calibration rows are the latest, so they are the reference for drift."""
    sample = split.calibration[np.arange(min(len(split.calibration), PROFILE_ROWS))]
    return [
        describe(f, column, sample.weight)
        for f, column in zip(features, sample.values.T, strict=True)
    ]


def finish(
    schema: Schema, run: TrainingRun, detector: Detector, options: Options, preset: Preset
) -> Bundle:
    """Export, calibrate, validate, and describe."""
    split, rng, hidden = run.split, np.random.default_rng(options.seed), options.hidden_fraud
    ordinary, measured = split.calibration, is_measured(schema.features)
    detector = Guarded(detector, run).cpu()
    run.report("Exporting and calibrating", 0, None)
    model = calibrate(detector, split, hidden, rng)
    threshold = set_threshold(model, split, hidden)
    fpr, scores = threshold.fpr, model.scores
    checked = validate(ordinary, scores.flagged(fpr), model.frauds, fpr, threshold.honest_alerted)
    blanked_rates, max_missing = under_gaps(model.graph, ordinary, fpr, hidden, rng)
    if measured:
        # A merchant's first row lacks most measures, and is no less valid for that.
        max_missing = max(max_missing, 1 - int(scores.known.min()) / len(schema.features))
    features = described(schema.features, split)
    score = describe(
        Feature(name="score", kind="number"), scores.score.astype(np.float32), ordinary.weight
    )
    precision = precision_to_expect(checked.recall, split, fpr, hidden)
    settings = asdict(preset)
    if measured and options.model == "auto":
        settings["merchant"] = asdict(MerchantSettings())
    manifest = Manifest(
        sha256=sha256(model.onnx).hexdigest(),
        name=options.name,
        features=features,
        recipe=schema.recipe,
        fpr=fpr,
        alert_rate=split.promise.rate if split.promise.per_merchant else None,
        alert_curve=threshold.curve,
        extrapolated_above=float(scores.score.max()),
        max_missing_share=max_missing,
        self_check=self_check(model.graph, features, rng),
        score_histogram=score.histogram,
        validation=checked.model_copy(
            update={"precision": precision, "fpr_by_blanked_share": blanked_rates}
        ),
        training=Training(
            model=options.model if detector.supervised or measured else "imad",
            preset=options.preset,
            seed=options.seed,
            device=run.rng.device.type,
            version=__version__,
            rows=split.rows,
            frauds=len(split.every_fraud),
            hidden_fraud=hidden,
            simulated=options.simulated,
            columns=schema.columns,
            label_column=schema.roles.label or LABEL,
            id_column=schema.roles.id,
            time_column=schema.roles.time,
            left_out=schema.left_out,
            warnings=warnings_for(schema, split, checked),
            settings=json.loads(json.dumps(settings)),
            fingerprints=schema.fingerprints,
        ),
    )
    return Bundle(model.onnx, manifest.model_dump_json(indent=1).encode(), "The new model")
