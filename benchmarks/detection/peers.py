"""The peers. Each takes one-hot rows and labels, and gives a function from rows to scores."""

import contextlib
import io

import numpy as np
import polars as pl
import torch
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from pyod.models.devnet import DevNet
from sklearn.ensemble import IsolationForest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from xgboost import XGBClassifier

from benchmarks.workloads import FEW_LABELS

DEEP_ROWS = 20_000


class OneHot:
    """A missing category is missing in all of its columns."""

    def __init__(self, train):
        train = train.drop("label")
        self.source, self.columns = [], []
        for i, cells in enumerate(train):
            levels = cells.drop_nulls().unique().sort() if cells.dtype == pl.String else None
            own = [pl.nth(i)] if levels is None else [pl.nth(i) == level for level in levels]
            self.source += [i] * len(own)
            self.columns += own

    def __call__(self, frame):
        frame = frame.drop("label", strict=False)
        named = (column.cast(pl.Float32).alias(str(i)) for i, column in enumerate(self.columns))
        return frame.select(named).to_numpy(order="c", writable=True)


def probability(model):
    return lambda rows: model.predict_proba(rows)[:, 1]


def xgboost(rows, labels, seed, _source):
    return probability(XGBClassifier(random_state=seed, n_jobs=1).fit(rows, labels))


def catboost(rows, labels, seed, _source):
    model = CatBoostClassifier(
        iterations=300,
        learning_rate=0.05,
        random_seed=seed,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    return probability(model.fit(rows, labels))


def lightgbm(rows, labels, seed, _source, weight=None):
    model = LGBMClassifier(**FEW_LABELS, random_state=seed, n_jobs=1, verbosity=-1)
    return model.fit(rows, labels, sample_weight=weight).booster_.predict


def masked_lightgbm(rows, labels, seed, source):
    """Each fraud 30 times at weight 0.1, and each row with up to 70% of its features blanked."""
    rng = np.random.default_rng(seed)
    chosen = np.repeat(np.arange(len(rows)), np.where(labels, 30, 1))
    rows, labels = rows[chosen], labels[chosen]
    gone = rng.random((len(rows), max(source) + 1)) < rng.uniform(0, 0.7, (len(rows), 1))
    rows[gone[:, source]] = np.nan
    return lightgbm(rows, labels, seed, source, np.where(labels, 0.1, 1))


def scaled(rows):
    steps = SimpleImputer(keep_empty_features=True), MinMaxScaler()
    return make_pipeline(*steps).fit(rows).transform


def balanced(rows, labels):
    """As many frauds as normal rows, which is how both deep peers' authors sample."""
    normal = rows[labels == 0][:DEEP_ROWS]
    return normal, np.resize(rows[labels == 1], normal.shape)


def devnet(rows, labels, seed, _source):
    scale = scaled(rows[:50_000])
    normal, frauds = map(scale, balanced(rows, labels))
    model = DevNet(epochs=max(1000 * 256 // len(normal), 1), random_seed=seed, device="cpu")
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(np.vstack([normal, frauds]), np.repeat([0, 1], len(normal)))
    return lambda rows: model.decision_function(scale(rows))


def deep_sad(rows, labels, seed, _source):
    """Ruff et al.'s loss, without pre-training: no library that has it runs on this PyTorch."""
    torch.manual_seed(seed)
    scale = scaled(rows[:50_000])
    normal, frauds = (torch.from_numpy(scale(part)) for part in balanced(rows, labels))
    network = torch.nn.Sequential(
        torch.nn.Linear(rows.shape[1], 100, bias=False),
        torch.nn.LeakyReLU(),
        torch.nn.Linear(100, 50, bias=False),
        torch.nn.LeakyReLU(),
        torch.nn.Linear(50, 32, bias=False),
    )
    centre = network(normal).detach().mean(0)
    centre = centre.sign() * centre.abs().clamp_min(0.1)

    def distance(batch):
        return (network(batch) - centre).square().sum(1)

    optimizer = torch.optim.Adam(network.parameters(), 1e-3, weight_decay=1e-6)
    for chosen in torch.randint(len(normal), (2000, 64)):
        optimizer.zero_grad()
        (distance(normal[chosen]) + 1 / (distance(frauds[chosen]) + 1e-6)).mean().backward()
        optimizer.step()
    return lambda rows: distance(torch.from_numpy(scale(rows))).detach().numpy()


def isolation_forest(rows, labels, seed, _source, imputer=SimpleImputer):
    model = make_pipeline(imputer(), IsolationForest(random_state=seed))
    model.fit(rows[labels == 0][:50_000])
    return lambda rows: -model.score_samples(rows)


def neighbours_then_forest(*arguments):
    return isolation_forest(*arguments, imputer=KNNImputer)


TREES = {"XGBoost": xgboost, "CatBoost": catboost, "LightGBM": lightgbm}
NATIVE_GAPS = {**TREES, "LightGBM, masked": masked_lightgbm}
PEERS = {
    **NATIVE_GAPS,
    "DevNet": devnet,
    "Deep SAD": deep_sad,
    "Isolation Forest": isolation_forest,
}
IMPUTE_THEN_DETECT = {
    "Mean fill, Isolation Forest": isolation_forest,
    "Neighbours fill, Isolation Forest": neighbours_then_forest,
}


def run_peers(case, peers, views):
    """Trees get the better of their own handling of gaps and mean fill, on each measure."""
    encode = OneHot(case.train)
    rows, labels = encode(case.train), case.train["label"].to_numpy()
    means = np.nan_to_num(np.nanmean(rows, axis=0))
    tests = {view: encode(frame) for view, frame in case.views().items() if view in views}
    results = {}
    for name, fit in peers.items():
        score = fit(rows, labels, case.seed, encode.source)
        for view, test in tests.items():
            tries = [case.measure(score(test))]
            if name in NATIVE_GAPS and view != "complete":
                tries.append(case.measure(score(np.where(np.isnan(test), means, test))))
            for measure in tries[0]:
                best = min if measure == "fp80" else max
                results[f"{name}|{view}|{measure}"] = best(found[measure] for found in tries)
    return results
