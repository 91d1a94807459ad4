"""Building the ONNX graph, and checking it against the trained model."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from periscore.errors import PeriscoreError
from periscore.inference.graph import Graph
from periscore.inference.values import Matrix
from periscore_training.bundling.calibration import Curve

OPSET, TREE_OPSET = 18, 3
BATCH_SIZES = (1, 2, 7, 64, 300)
TOLERANCE = 2e-3
NEGLIGIBLE = 1e-20

CALIBRATION = f"""
<ir_version: 10, opset_import: ["": {OPSET}]>
calibration (float[rows] uncalibrated) => (float[rows] score) {{
    column = Unsqueeze(uncalibrated, knot_axis)
    past_knots = Sub(column, knot_starts)
    along = Mul(past_knots, knot_steepness)
    climbed = Clip(along, knot_zero, knot_one)
    rise = MatMul(climbed, knot_rises)
    within = Reshape(rise, knot_flat)
    past_last = Sub(uncalibrated, knot_last)
    excess = Relu(past_last)
    stretched = Mul(excess, knot_slope)
    from_one = Add(stretched, knot_one)
    wide = Cast<to = 11>(from_one)
    wide_log = Log(wide)
    beyond = Cast<to = 1>(wide_log)
    above_first = Add(within, beyond)
    score = Add(above_first, knot_first)
}}
"""


class ExportError(PeriscoreError):
    """The graph does not score as the trained model does. Nothing is written."""


def export_detector(detector: nn.Module, features: int) -> onnx.ModelProto:
    """By tracing, which takes a tenth of a second where `torch.export` takes five."""
    for weights in detector.parameters():
        # Weight decay leaves some so small that many processors multiply them a hundred times slower.
        weights.data[weights.abs() < NEGLIGIBLE] = 0
    written = io.BytesIO()
    with warnings.catch_warnings():
        # They say that tracing may miss a branch, which `check_export` would find.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            detector.cpu().eval(),
            (torch.zeros(3, features),),
            written,  # type: ignore[arg-type]
            input_names=["features"],
            output_names=["uncalibrated"],
            dynamic_axes={"features": {0: "rows"}, "uncalibrated": {0: "rows"}},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(written.getvalue())
    for opset in model.opset_import:
        if opset.domain == "ai.onnx.ml":
            opset.version = TREE_OPSET
    return model


def with_calibration(model: onnx.ModelProto, curve: Curve) -> bytes:
    tail = onnx.parser.parse_model(CALIBRATION).graph
    # The curve starts with a piece that does not rise, so that a single knot is a curve too.
    starts = np.append(curve.raw[0] - 1, curve.raw)
    constants = {
        "starts": starts[:-1],
        "steepness": 1 / np.diff(starts),
        "rises": np.diff(curve.score, prepend=curve.score[0])[:, None],
        "first": curve.score[0],
        "last": curve.raw[-1],
        "slope": curve.slope,
        "zero": 0,
        "one": 1,
    }
    arrays = {name: np.asarray(value, np.float32) for name, value in constants.items()}
    whole = onnx.ModelProto()
    whole.CopyFrom(model)
    whole.graph.node.extend(tail.node)
    whole.graph.initializer.extend(
        numpy_helper.from_array(array, f"knot_{name}")
        for name, array in {**arrays, "axis": np.array([1]), "flat": np.array([-1])}.items()
    )
    whole.graph.output[0].CopyFrom(tail.output[0])
    onnx.checker.check_model(whole)
    return bytes(whole.SerializeToString())


def check_export(graph: Graph, detector: nn.Module, rows: Matrix) -> None:
    with torch.no_grad():
        expected = detector(torch.from_numpy(rows)).numpy()
    for size in BATCH_SIZES:
        got = np.concatenate([graph(rows[i : i + size]) for i in range(0, len(rows), size)])
        if not np.allclose(got, expected, rtol=TOLERANCE, atol=TOLERANCE):
            raise ExportError(
                f"The ONNX graph differs from the trained model by up to "
                f"{np.abs(got - expected).max():.3g} in batches of {size}. No bundle was written."
            )
