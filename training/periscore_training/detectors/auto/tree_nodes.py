"""LightGBM's trees as one ONNX tree ensemble that reads the graph's raw input."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import torch
from torch import Tensor

from periscore.inference.values import LARGEST, Matrix

# The exporter reads an attribute's type from the end of its name. The others are integers.
TYPES = {"nodes_modes": "s", "nodes_values": "f", "target_weights": "f"}


@dataclass(frozen=True)
class TreeColumns:
    """The trees learn from the numbers, then from a 0/1 column for each category's code."""

    numbers: list[int]
    levels: list[tuple[int, int]]

    def table(self, raw: Matrix) -> Matrix:
        if not self.levels:
            return raw
        source, codes = np.array(self.levels).T
        cells = raw[:, source]
        return np.hstack([raw[:, self.numbers], np.where(np.isnan(cells), cells, cells == codes)])

    def test(self, node: dict[str, Any]) -> tuple[int, str, float, bool, bool]:
        """A split's raw column, comparison and value; whether missing passes it; whether that is left."""
        column, threshold = node["split_feature"], min(max(node["threshold"], -LARGEST), LARGEST)
        missing_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
        if column < len(self.numbers):
            # Rounded down, a float32 is at most this exactly when it is at most the double.
            value = np.float32(threshold)
            value = value if float(value) <= threshold else np.nextafter(value, np.float32("-inf"))
            return self.numbers[column], "BRANCH_LEQ", float(value), missing_left, True
        source, code = self.levels[column - len(self.numbers)]
        if not 0 <= threshold < 1:  # it parts the known from the missing
            return source, "BRANCH_LEQ", LARGEST if threshold > 0 else -1.0, missing_left, True
        return source, "BRANCH_EQ", float(code), not missing_left, False


def tree_attributes(boosters: Sequence[lightgbm.Booster], columns: TreeColumns) -> dict[str, Any]:
    """The attributes of a `TreeEnsembleRegressor` that gives the boosters' mean."""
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
                column, mode, value, missing_passes, passing_is_left = columns.test(node)
                passed, failed = len(nodes), len(nodes) + 1
                nodes += [node["left_child"], node["right_child"]][:: 1 if passing_is_left else -1]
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
