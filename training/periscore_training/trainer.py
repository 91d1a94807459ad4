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
from periscore.inference.graph import Graph, offline_threads
from periscore.inference.manifest import Feature, Manifest, Training
from periscore.inference.scorer import run_graph
from periscore.progress import Report, silent
from periscore.tables.reader import Table
from periscore.tables.roles import LABEL
from periscore_training.blanking import blanked
from periscore_training.bundling.advice import precision_to_expect, warnings_for
from periscore_training.bundling.calibration import (
    Real,
    fit_curve,
    tail_shares,
    without_hidden_fraud,
)
from periscore_training.bundling.onnx_graph import check_export, export_detector, with_calibration
from periscore_training.bundling.validation import self_check, validate
from periscore_training.data.dataset import Rows, Schema, read_dataset
from periscore_training.data.profile import describe
from periscore_training.data.split import FOLDS, Split, split_rows
from periscore_training.detectors.choice import PRESETS, Detector, Preset, train_detector
from periscore_training.detectors.gaps import Guarded
from periscore_training.detectors.run import TrainingRun, choose_device, processor
from periscore_training.evaluation.metrics import Numbers
from periscore_training.nn.layers import in_chunks
from periscore_training.options import Options

PROFILE_ROWS = 50_000
CHECKED_ROWS = 300


def train_bundle(
    tables: Sequence[Table], options: Options, report: Report = silent, preset: Preset | None = None
) -> Bundle:
    choose_device(options.device)
    preset = preset or PRESETS[options.preset]
    schema, rows = read_dataset(tables, options, report)
    with processor(options.preset):
        run = prepare(schema, rows, options, preset, report)
        del rows
        detector = train_detector(options, run, preset)
        return finish(schema, run, detector, options, preset)


def prepare(
    schema: Schema, rows: Rows, options: Options, preset: Preset, report: Report
) -> TrainingRun:
    """Split the rows and train ImAD, which every model needs."""
    split = split_rows(rows, options.fpr, np.random.default_rng(options.seed))
    if options.model == "pia-wal" and not len(split.frauds):
        raise PeriscoreError("--model pia-wal needs rows labelled as fraud. Without any, use imad.")
    if options.hidden_fraud and split.frauds.merchants < FOLDS:
        raise PeriscoreError(f"--hidden-fraud needs confirmed fraud at {FOLDS} merchants or more.")
    rng = torch.Generator(choose_device(options.device)).manual_seed(options.seed)
    return TrainingRun(schema.features, split, preset.imad, rng, report)


def unseen_fraud_shares(detector: Detector, split: Split) -> tuple[Real, Numbers]:
    """The p-value and merchant of each fraud, from a model or member that never fitted it."""

    def members(rows: Rows) -> Real:
        return in_chunks(detector.members, torch.from_numpy(rows.values)).double().numpy()

    shares, merchants = [np.empty(0)], [np.empty(0, np.int64)]
    reference, weight = members(split.calibration), split.calibration.weight
    unseen = [split.frauds[split.folds == fold] for fold in range(FOLDS)]
    if reference.shape[1] == 1:
        unseen = [] if detector.supervised else [split.frauds]
    for member, rows in enumerate(unseen):
        if len(rows):
            shares.append(tail_shares(reference[:, member], weight, members(rows)[:, member]))
            merchants.append(rows.merchant)
    if len(rows := split.held_out_frauds):
        shares.append(tail_shares(reference.mean(1), weight, members(rows).mean(1)))
        merchants.append(rows.merchant)
    return np.concatenate(shares), np.concatenate(merchants)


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
    """Export, calibrate on the exported graph's own output, validate, and describe."""
    split, rng = run.split, np.random.default_rng(options.seed)
    ordinary = split.calibration
    detector = Guarded(detector, run, options.fpr).cpu()
    run.report("Exporting and calibrating", 0, None)
    model = export_detector(detector, len(schema.features))
    uncalibrated = Graph(model.SerializeToString())
    probes = np.vstack([ordinary.values[:CHECKED_ROWS], split.frauds.values[:CHECKED_ROWS]])
    check_export(uncalibrated, detector, np.vstack([probes, blanked(probes, 0.5, rng)]))

    fraud_shares, fraud_merchants = unseen_fraud_shares(detector, split)
    if options.hidden_fraud and not len(fraud_shares):
        raise PeriscoreError("--hidden-fraud needs an estimate of recall, which this preset lacks.")
    reference = uncalibrated(ordinary.values, offline_threads()).astype(np.float64)
    curve = fit_curve(reference, ordinary.weight, fraud_shares, options.hidden_fraud)
    onnx_bytes = with_calibration(model, curve)

    graph = Graph(onnx_bytes)
    scores = run_graph(graph, ordinary.values, offline_threads())
    if options.hidden_fraud:
        fraud_shares = without_hidden_fraud(fraud_shares, fraud_shares, options.hidden_fraud)
    caught = (fraud_shares <= options.fpr, fraud_merchants)
    validation, max_missing = validate(graph, ordinary, scores, options, caught, rng)
    features = described(schema.features, split)
    score = describe(
        Feature(name="score", kind="number"), scores.score.astype(np.float32), ordinary.weight
    )
    manifest = Manifest(
        sha256=sha256(onnx_bytes).hexdigest(),
        name=options.name,
        features=features,
        fpr=options.fpr,
        extrapolated_above=float(scores.score.max()),
        max_missing_share=max_missing,
        self_check=self_check(graph, features, rng),
        score_histogram=score.histogram,
        validation=validation.model_copy(
            update={"precision": precision_to_expect(validation.recall, split, options)}
        ),
        training=Training(
            model=options.model if detector.supervised else "imad",
            preset=options.preset,
            seed=options.seed,
            device=run.rng.device.type,
            version=__version__,
            rows=split.rows,
            frauds=len(split.frauds) + len(split.held_out_frauds),
            hidden_fraud=options.hidden_fraud,
            simulated=options.simulated,
            columns=schema.columns,
            label_column=schema.roles.label or LABEL,
            id_column=schema.roles.id,
            time_column=schema.roles.time,
            left_out=schema.left_out,
            warnings=warnings_for(features, split, options, validation),
            settings=json.loads(json.dumps(asdict(preset))),
        ),
    )
    return Bundle(onnx_bytes, manifest.model_dump_json(indent=1).encode(), "The new model")
