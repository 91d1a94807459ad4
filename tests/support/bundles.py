"""Tiny bundles built by hand, so that service tests need no training."""

import json
from hashlib import sha256
from statistics import NormalDist

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from periscore.inference.bundle import Bundle
from periscore.inference.graph import Graph
from periscore.inference.manifest import Feature
from tests.support.rows import ORDINARY, merchants

DECILES = np.arange(1, 10) / 10


def linear_graph(typical, weights, bias):
    """`bias` plus each value's weighted distance from its typical one, which a missing one takes."""
    constants = {"typical": typical, "weights": weights, "bias": bias}
    graph = helper.make_graph(
        [
            helper.make_node("IsNaN", ["rows"], ["missing"]),
            helper.make_node("Where", ["missing", "typical", "rows"], ["filled"]),
            helper.make_node("Sub", ["filled", "typical"], ["centred"]),
            helper.make_node("MatMul", ["centred", "weights"], ["sum"]),
            helper.make_node("Add", ["sum", "bias"], ["score"]),
        ],
        "linear",
        [helper.make_tensor_value_info("rows", TensorProto.FLOAT, ["n", len(typical)])],
        [helper.make_tensor_value_info("score", TensorProto.FLOAT, ["n"])],
        [numpy_helper.from_array(np.array(v, np.float32), name) for name, v in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    return model.SerializeToString()


def linear_bundle(features, weights, *, bias=0.0, fpr=0.01, **manifest):
    """`features` are `Feature`s or names, and `weights` gives some of them a weight by name.

    Other keywords are fields of the manifest, such as `recipe`.
    """
    features = [
        Feature(name=f, kind="number", typical=0.0) if isinstance(f, str) else f for f in features
    ]
    typical = [f.typical if f.kind == "number" else 0.0 for f in features]
    graph = linear_graph(typical, [weights.get(f.name, 0.0) for f in features], bias)
    edges = [NormalDist().inv_cdf(share) for share in DECILES]
    document = {
        "format_version": 1,
        "sha256": sha256(graph).hexdigest(),
        "features": [feature.model_dump() for feature in features],
        "fpr": fpr,
        "extrapolated_above": 8.0,
        "max_missing_share": 0.5,
        "self_check": {
            "rows": [typical],
            "scores": Graph(graph)(np.array([typical], np.float32)).tolist(),
        },
        "score_histogram": {"edges": edges, "shares": [0.1] * 10, "missing": 0.0},
        "validation": {"calibration_rows": 4000, "calibration_merchants": 4000},
        "training": {
            "model": "auto",
            "preset": "default",
            "seed": 0,
            "device": "cpu",
            "version": "0",
            "rows": 12_000,
            "frauds": 90,
            "hidden_fraud": 0.0,
            "simulated": False,
            "columns": ["merchant_id", *(feature.name for feature in features), "label"],
            "label_column": "label",
            "id_column": "merchant_id",
            "time_column": None,
            "left_out": {},
            "warnings": [],
            "settings": {},
        },
        **manifest,
    }
    text = json.dumps(document, default=lambda value: value.model_dump(mode="json"))
    return Bundle(graph, text.encode(), "A hand-built model")


def number(name, values):
    known = values[~np.isnan(values)]
    edges = np.unique(np.quantile(known, DECILES))
    counts = np.bincount(np.searchsorted(edges, known, "right"), minlength=len(edges) + 1)
    histogram = {"edges": edges.tolist(), "shares": (counts / len(values)).tolist()}
    return Feature(
        name=name,
        kind="number",
        typical=float(np.median(known)),
        usual_range=np.quantile(known, [0.05, 0.95]).tolist(),
        histogram=histogram | {"missing": 1 - len(known) / len(values)},
    )


def shop_bundle(*, other=False):
    """For `rows.merchants`: `ORDINARY` scores near 0, `FRAUD` near 22, and one cause is flagged.

    The other has its columns in another order, `tips` for `age`, and another rate.
    """
    table = merchants(4000, 0)
    shares = {"5812": 0.5, "5411": 0.3, "7995": 0.1, "0742": 0.1}
    codes = list(shares)[: 3 if other else 4]
    features = [
        number(name, table[name].cast(float).to_numpy()) for name in ORDINARY if name != "mcc"
    ]
    histogram = {"edges": [1, 2, 3, 4], "shares": [*shares.values(), 0.0], "missing": 0.0}
    features.append(
        Feature(name="mcc", kind="category", categories=codes, typical="5812", histogram=histogram)
    )
    weights = {"refund_rate": 10, "night_share": 9, "decline_rate": 10, "volume": 1e-5, "mcc": 0.1}
    if not other:
        return linear_bundle(features, weights | {"age": -1e-4})
    tips = number("tips", table["volume"].to_numpy() / 10)
    features = [*reversed([f for f in features if f.name != "age"]), tips]
    return linear_bundle(features, weights | {"night_share": 7, "tips": 1e-4}, fpr=0.02)
