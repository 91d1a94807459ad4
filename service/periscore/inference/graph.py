"""Running an ONNX graph."""

import os

# onnxruntime reads this once, on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from periscore.inference.values import Matrix

# Small enough that the graph's intermediate values stay in the processor's cache.
CHUNK_ROWS = 256
MAX_THREADS = 8


class Graph:
    """One thread a call, never spinning: pools sized to the host starve a container."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.inter_op.allow_spinning", "0")
        options.log_severity_level = 4
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._input = self.session.get_inputs()[0].name
        self._outputs = [self.session.get_outputs()[0].name]

    def __call__(self, rows: Matrix, threads: int = 1) -> Matrix:
        if not len(rows):
            return np.empty(0, np.float32)
        if len(rows) <= CHUNK_ROWS:
            scores: Matrix = self.session.run(self._outputs, {self._input: rows})[0]
            return scores
        chunks = (rows[i : i + CHUNK_ROWS] for i in range(0, len(rows), CHUNK_ROWS))
        if threads == 1:
            return np.concatenate(list(map(self, chunks)))
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(self, chunks)))


def offline_threads() -> int:
    """Threads for work that has the machine to itself, such as scoring a file."""
    return min(os.cpu_count() or 1, MAX_THREADS)
