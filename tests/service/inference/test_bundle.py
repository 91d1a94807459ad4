import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

import periscore
from periscore.inference.bundle import BundleError
from periscore.inference.scorer import run_graph
from tests.support.servers import free_port
from tests.support.service import cli


@pytest.fixture
def copy(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "copy")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_any_runtime_gets_the_calibrated_score_from_raw_values(bundle, model):
    session = onnxruntime.InferenceSession(bundle / "model.onnx")
    (only,) = session.get_inputs()
    assert (only.type, only.shape[1], session.get_outputs()[0].name) == (
        "tensor(float)",
        9,
        "score",
    )
    rows = np.array(model.manifest.self_check.rows, np.float32)
    assert session.run(None, {only.name: rows})[0] == pytest.approx(
        model.scores(rows).score, abs=1e-5
    )


def test_it_holds_no_merchant_and_no_path(bundle):
    assert sorted(path.name for path in bundle.iterdir()) == ["manifest.json", "model.onnx"]
    for path in bundle.iterdir():
        assert b"shop-0" not in path.read_bytes()
        assert b"site-packages" not in path.read_bytes()


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda folder: (folder / "model.onnx").write_bytes(b"junk"), "model.onnx does not match"),
        (lambda folder: (folder / "model.onnx").unlink(), "cannot read"),
        (lambda folder: (folder / "manifest.json").write_text("[1"), "manifest.json is damaged"),
        (lambda folder: edit_manifest(folder, fpr="x"), "damaged at fpr"),
        (lambda folder: edit_manifest(folder, format_version=99), "format 99"),
        (
            lambda folder: edit_manifest(folder, self_check={"rows": [[1] * 9], "scores": [77]}),
            "does not give the manifest's scores",
        ),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused_by_name(copy, damage, said):
    damage(copy)
    with pytest.raises(BundleError, match=said) as refusal:
        periscore.load(copy)
    assert str(copy) in str(refusal.value)


def test_serve_refuses_it_too(copy, tmp_path):
    edit_manifest(copy, format_version=99)
    assert "format 99" in cli("serve", copy, "--port", free_port(), ok=False, data_dir=tmp_path)


def test_writing_replaces_a_bundle_but_no_other_folder(copy, model):
    model.save(copy)
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(BundleError, match="not just a model bundle"):
        model.save(copy)
    assert (copy / "notes.txt").read_text() == "mine"


def test_a_score_that_is_not_finite_is_an_error_and_not_a_pass():
    with pytest.raises(BundleError, match="not finite"):
        run_graph(lambda rows, threads: np.float32([0, np.nan]), np.ones((2, 1), np.float32))


def test_the_runtime_has_one_thread_and_does_not_spin(model):
    options = model.graph.session.get_session_options()
    assert (options.intra_op_num_threads, options.inter_op_num_threads) == (1, 1)
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


@pytest.mark.slow
def test_serving_turns_telemetry_off_first_and_imports_no_training_code():
    program = """
import os, sys
seen = []
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        seen.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
import periscore.cli, periscore.web.server
print(seen[0], sorted({"torch", "periscore_training"} & sys.modules.keys()))
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=clean, text=True) == "1 []\n"
    )
