"""The units of work. Each gives figures under keys of the form `method|view|measure`."""

import json
import sys
import time
import warnings

from benchmarks.detection import cases
from benchmarks.detection.ours import Trial, imad_without_parts
from benchmarks.detection.peers import IMPUTE_THEN_DETECT, NATIVE_GAPS, PEERS, run_peers
from periscore_training.detectors.run import processor


def run(job, folder, name, seed, path):
    started = time.monotonic()
    warnings.simplefilter("ignore")
    with processor("default"):
        path.write_text(json.dumps(job(folder, name, seed)))
    print(f"{path.stem}: {time.monotonic() - started:.0f} s", file=sys.stderr)


def standard_peers(folder, name, seed):
    return run_peers(cases.standard(folder, name, seed), PEERS, ["complete", "20%", "50%"])


def standard_auto(folder, name, seed):
    trial = Trial(cases.standard(folder, name, seed))
    trial.shipped("auto", "auto")
    if name in cases.NUMERIC_SETS:
        trial.imputer()
    return trial.results


def standard_pia_wal(folder, name, seed):
    trial = Trial(cases.standard(folder, name, seed), views=["complete"])
    trial.shipped("pia-wal", "pia-wal")
    return trial.results


def standard_parts(folder, name, seed):
    trial = Trial(cases.standard(folder, name, seed), views=["complete", "50%"])
    trial.auto_without_parts()
    if name in cases.PAPER_SETS:
        trial.pia_wal_without_parts()
    return trial.results


def small_peers(folder, name, seed):
    return run_peers(cases.standard(folder, name, seed), NATIVE_GAPS, ["complete", "20%", "50%"])


def small_auto(folder, name, seed):
    return standard_auto(folder, name, seed)


def unseen_peers(folder, name, seed):
    return run_peers(cases.unseen(folder, name, seed), PEERS, ["complete"])


def unseen_auto(folder, name, seed):
    trial = Trial(cases.unseen(folder, name, seed), views=["complete"])
    trial.shipped("auto", "auto")
    return trial.results


def hidden_peers(folder, name, seed):
    return run_peers(
        cases.hidden(folder, name, seed)[0], {"LightGBM": PEERS["LightGBM"]}, ["complete"]
    )


def hidden_auto(folder, name, seed):
    """Where the clean pool is the standard one, that job's result stands for it."""
    tainted, clean = cases.hidden(folder, name, seed)
    trial = Trial(tainted, views=["complete"], hidden_fraud=cases.HIDDEN_FRAUD)
    trial.shipped("auto", "auto")
    if len(clean.train) > 0.99 * len(cases.standard(folder, name, seed).train):
        return trial.results
    other = Trial(clean, views=["complete"])
    other.shipped("auto, clean pool", "auto")
    return trial.results | other.results


def imad_peers(folder, name, seed):
    return run_peers(cases.unsupervised(folder, name, seed), IMPUTE_THEN_DETECT, ["complete"])


def imad_ours(folder, name, seed):
    trial = Trial(cases.unsupervised(folder, name, seed), views=["complete"])
    trial.shipped("imad", "imad")
    return trial.results


def imad_parts(folder, name, seed):
    return imad_without_parts(cases.unsupervised(folder, name, seed))


# Each job's sets, and whether it takes ImAD's ten seeds.
JOBS = {
    standard_peers: (cases.SETS, False),
    small_peers: (cases.SMALL_SETS, False),
    unseen_peers: (["nb15"], False),
    hidden_peers: (cases.SETS, False),
    imad_peers: (cases.IMAD_SETS, True),
    standard_auto: (cases.SETS, False),
    small_auto: (cases.SMALL_SETS, False),
    standard_pia_wal: (cases.PAPER_SETS, False),
    unseen_auto: (["nb15"], False),
    hidden_auto: (cases.SETS, False),
    imad_ours: (cases.IMAD_SETS, True),
    standard_parts: (cases.SETS, False),
    imad_parts: (cases.IMAD_SETS, True),
}
