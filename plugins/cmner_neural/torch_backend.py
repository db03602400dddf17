"""Runs a network in PyTorch, and exports it for ONNX Runtime."""

import io
import logging
import tempfile
import warnings
from pathlib import Path

import torch

from cmner.batch import Ints
from cmner.decoding import Floats
from cmner.errors import CmnerError
from cmner_neural.network import Network
from cmner_neural.pieces import Forward


def choose_device(asked: str) -> str:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if asked == "auto":
        return next(name for name, there in available.items() if there)
    if not available[asked]:
        raise CmnerError(f"--device {asked}: PyTorch finds no such device here")
    return asked


def forward_of(network: Network) -> Forward:
    """In full precision, so that a GPU gives a CPU's answers."""

    def forward(ids: Ints, lengths: Ints) -> Floats:
        network.eval()
        try:
            with torch.inference_mode():
                inputs = (torch.from_numpy(array).to(network.start.device) for array in (ids, lengths))
                emissions: Floats = network(*inputs).cpu().numpy()
                return emissions
        except torch.OutOfMemoryError:
            if len(ids) == 1:
                raise CmnerError("the GPU is out of memory; try --device cpu") from None
        half = len(ids) // 2
        parts = forward(ids[:half], lengths[:half]), forward(ids[half:], lengths[half:])
        return torch.cat([torch.from_numpy(part) for part in parts]).numpy()

    return forward


def export(network: Network) -> bytes:
    """The network, which must be on the CPU, as an ONNX graph."""
    graph = io.BytesIO()
    example = torch.zeros((1, 6, len(network.tables)), dtype=torch.int64), torch.tensor([6])
    axes = {"ids": {0: "pieces", 1: "positions"}, "lengths": {0: "pieces"}, "emissions": {0: "pieces", 1: "positions"}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The tracing exporter keeps a recurrent layer as one operator of any length.
        torch.onnx.export(
            network.eval(),
            example,
            graph,  # type: ignore[arg-type]
            input_names=["ids", "lengths"],
            output_names=["emissions"],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()


def quantize(graph: bytes) -> bytes:
    """int8 weights, of 7 bits each since 8 overflow on processors without VNNI."""
    from onnxruntime.quantization import quantize_dynamic

    # It advises on the root logger, which would also give that a handler and so double every later message.
    disabled, silent = logging.root.manager.disable, logging.NullHandler()
    logging.disable(logging.WARNING)
    logging.root.addHandler(silent)
    try:
        with tempfile.TemporaryDirectory(prefix="cmner-") as folder:
            full, small = Path(folder, "full.onnx"), Path(folder, "int8.onnx")
            full.write_bytes(graph)
            quantize_dynamic(full, small, ["MatMul", "LSTM"], per_channel=True, reduce_range=True)
            return small.read_bytes()
    finally:
        logging.disable(disabled)
        logging.root.removeHandler(silent)
