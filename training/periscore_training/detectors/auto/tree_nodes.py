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
    """The largest float32 that goes left at a split, and whether a missing value does."""
    threshold = min(max(node["threshold"], -LARGEST), LARGEST)
    value = np.float32(threshold)
    value = value if float(value) <= threshold else np.nextafter(value, np.float32("-inf"))
    return float(value), node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0


def tree_attributes(boosters: Sequence[lightgbm.Booster], columns: Sequence[int]) -> dict[str, Any]:
    """The attributes of a `TreeEnsembleRegressor` that gives the boosters' mean.

    `columns` gives, for each of the boosters' columns, its place in the node's input.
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
            column, mode, value, missing_passes, passed, failed = 0, "LEAF", 0.0, False, 0, 0
            if "leaf_value" in node:
                add(
                    "target",
                    treeids=tree,
                    nodeids=number,
                    ids=0,
                    weights=node["leaf_value"] / len(boosters),
                )
            else:
                column, mode = columns[node["split_feature"]], "BRANCH_LEQ"
                value, missing_passes = comparison(node)
                passed, failed = len(nodes), len(nodes) + 1
                nodes += [node["left_child"], node["right_child"]]
            add("nodes", treeids=tree, nodeids=number, featureids=column, modes=mode, values=value)
            add(
                "nodes",
                truenodeids=passed,
                falsenodeids=failed,
                missing_value_tracks_true=int(missing_passes),
            )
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
