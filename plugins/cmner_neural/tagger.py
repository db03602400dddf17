"""The recognizer behind all six names. It imports PyTorch only to train, or to tag on a GPU."""

from collections.abc import Mapping, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from cmner import Batch, Document, Entity, Recognizer
from cmner.decoding import Chain, Decoder, Floats
from cmner.errors import missing_extra, unknown
from cmner.tagging import TagSet, labels_of, learnable
from cmner_neural import presets
from cmner_neural.inputs import Inputs
from cmner_neural.options import NeuralOptions

WEIGHTS = "weights.safetensors"
GRAPH = "network.onnx"
CHAIN = "chain.npz"
CONFIG = "encoder.json"

TO_TRAIN = ("torch", "transformers", "safetensors", "gensim", "onnx", "onnxruntime")


class Tagger(Recognizer):
    Options: ClassVar[type] = NeuralOptions
    needs_training = needs_dev = True
    libraries = (*TO_TRAIN, "jieba", "xmnlp")
    options: NeuralOptions

    name: ClassVar[str]
    encoder: ClassVar[str] = "bilstm"
    crf: ClassVar[bool] = True
    PRESETS: ClassVar[presets.Presets] = presets.RECURRENT
    BATCH_SIZE = 16

    @classmethod
    def configure(cls, values: Mapping[str, Any], device: str = "auto") -> Any:
        preset = values.get("preset") or cls.default_preset(device)
        if preset not in cls.PRESETS:
            raise unknown("preset", preset, cls.PRESETS)
        exact = {"min_steps": 0} if "epochs" in values else {}
        return cls.Options(**{**cls.PRESETS[preset], **exact, **values, "preset": preset})

    @classmethod
    def default_preset(cls, device: str) -> str:
        return "default"

    def fit(self, train: Sequence[Document], dev: Sequence[Document]) -> None:
        self._require(TO_TRAIN, "neural")
        import safetensors.torch

        from cmner_neural import fitting

        notes = learnable(train)
        self.labels = labels_of(notes)
        self._prepare()
        network = fitting.train(self, notes, dev)
        self._chain = network.chain()
        files = {
            WEIGHTS: safetensors.torch.save(network.state_dict()),
            GRAPH: fitting.compile_graph(self, network, dev),
        }
        if network.bert:
            files[CONFIG] = network.bert.config.to_json_string().encode()
        self._start(files)

    def predict(self, batch: Batch) -> list[list[Entity]]:
        # Each note is decoded whole, so an entity may run across a cut.
        return self._decoder.decode(batch, self._emissions(batch))

    def propose(self, batch: Batch) -> list[list[Entity]]:
        return self._decoder.propose(batch, self._emissions(batch))

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        np.savez(folder / CHAIN, *self._chain)
        self.inputs.save(folder)

    def load(self, folder: Path) -> None:
        self._prepare()
        self.inputs.load(folder)
        with np.load(folder / CHAIN) as arrays:
            self._chain = Chain(*(arrays[name] for name in arrays.files))
        self._start(
            {name: (folder / name).read_bytes() for name in (WEIGHTS, GRAPH, CONFIG) if (folder / name).exists()}
        )

    def _emissions(self, batch: Batch) -> Floats:
        return self.inputs.score(self._forward, batch, len(self.tags), self._batch_size)

    def _prepare(self) -> None:
        self.tags = TagSet(self.labels, self.options.scheme)
        self.inputs = Inputs(self.options)

    def _start(self, files: dict[str, bytes]) -> None:
        self.files = files
        self._decoder = Decoder(self.tags, self._chain)
        if wants_gpu(self.device):
            self._require(TO_TRAIN, "neural")
            from cmner_neural import fitting, torch_backend

            network = fitting.restore(self)
            self._forward = torch_backend.forward_of(network.to(torch_backend.choose_device(self.device)))
            self._batch_size = 8 * self.BATCH_SIZE
        else:
            self._require(("onnxruntime",), "onnx")
            from cmner_neural import onnx_backend

            self._forward = onnx_backend.forward_of(files[GRAPH])
            # int8 scales a whole batch alike, so a note's result would depend on the others. BERT is no slower singly.
            singly = CONFIG in files or self.details.get("int8", {}).get("used")
            self._batch_size = 1 if singly else self.BATCH_SIZE

    def _require(self, modules: Sequence[str], extra: str) -> None:
        if not all(map(find_spec, modules)):
            raise missing_extra(self.name, extra)


def wants_gpu(device: str) -> bool:
    """For `auto`, whether there is a CUDA device. PyTorch is slow to import, so a CPU build isn't asked."""
    if device != "auto":
        return device != "cpu"
    if not find_spec("torch") or metadata.version("torch").endswith("+cpu"):
        return False
    import torch

    return torch.cuda.is_available()
