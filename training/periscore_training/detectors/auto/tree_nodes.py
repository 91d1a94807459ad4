"""LightGBM's trees as one ONNX tree ensemble."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np
import torch
from torch import Tensor

from periscore.inference.values import LARGEST

# The exporter reads an attribute's type from the end of its name. The others are integers.
TYPES = {"nodes_modes": "s", "nodes_values": "f", "target_weights": "f"}


def comparison(node: dict[str, Any]) -> tuple[float, bool]:
    """The bound of a test that no missing value passes, and whether it is of the negated value.

    Passing leads left, or right if negated. onnxruntime walks trees a quarter faster when none of
    their nodes has a rule for missing values.
    """
    threshold = min(max(node["threshold"], -LARGEST), LARGEST)
    negated = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
    value = np.float32(-threshold if negated else threshold)
    if (-float(value) <= threshold) if negated else (float(value) > threshold):
        with np.errstate(over="ignore"):
            value = np.nextafter(value, np.float32("-inf"))
    return float(value), negated


def tree_attributes(
    boosters: Sequence[lightgbm.Booster], columns: Sequence[int], width: int
) -> dict[str, Any]:
    """The attributes of a `TreeEnsembleRegressor` that gives the boosters' mean.

    Its input is `width` columns and then their negations. `columns` has the places of the boosters'.
    """
    lists: dict[str, list[Any]] = defaultdict(list)

    def add(prefix: str, **values: object) -> None:
        for name, value in values.items():
            lists[f"{prefix}_{name}"].append(value)

    roots = [
        tree["tree_structure"] for booster in boosters for tree in booster.dump_model()["tree_info"]
    ]
    for tree, root in enumerate(roots):
        nodes = [root]
        for number, node in enumerate(nodes):  # the list grows as children are found
            column, mode, value, passed, failed = 0, "LEAF", 0.0, 0, 0
            if "leaf_value" in node:
                add(
                    "target",
                    treeids=tree,
                    nodeids=number,
                    ids=0,
                    weights=node["leaf_value"] / len(boosters),
                )
            else:
                value, negated = comparison(node)
                column, mode = columns[node["split_feature"]] + width * negated, "BRANCH_LEQ"
                passed, failed = len(nodes) + negated, len(nodes) + 1 - negated
                nodes += [node["left_child"], node["right_child"]]
            add("nodes", treeids=tree, nodeids=number, featureids=column, modes=mode, values=value)
            add("nodes", truenodeids=passed, falsenodeids=failed)
    return {**lists, "n_targets": 1}


class TreeEnsemble(torch.autograd.Function):
    """Stands for the trees while a model is traced, and becomes their node in the graph."""

    @staticmethod
    def forward(_context: Any, raw: Tensor, _attributes: dict[str, Any]) -> Tensor:
        return raw[:, :1].clone()

    @staticmethod
    def symbolic(graph: Any, raw: Any, attributes: dict[str, Any]) -> Any:
        typed = {f"{name}_{TYPES.get(name, 'i')}": value for name, value in attributes.items()}
        node = graph.op("ai.onnx.ml::TreeEnsembleRegressor", raw, **typed)
        return node.setType(raw.type().with_sizes([None, 1]))
