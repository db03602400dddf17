"""Runs an exported network on a CPU, with no need of PyTorch."""

import os

import onnxruntime

from cmner.batch import Ints
from cmner.decoding import Floats
from cmner_neural.pieces import Forward


def forward_of(graph: bytes) -> Forward:
    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 3
    settings.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)  # as PyTorch and BLAS take it
    settings.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores to decoding between runs
    session = onnxruntime.InferenceSession(graph, settings, providers=["CPUExecutionProvider"])

    def forward(ids: Ints, lengths: Ints) -> Floats:
        emissions: Floats = session.run(None, {"ids": ids, "lengths": lengths})[0]
        return emissions

    return forward
