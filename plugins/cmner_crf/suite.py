"""Trains with CRFsuite. It is given only numbers, so none of its files holds any text of a note."""

import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pycrfsuite

from cmner import progress
from cmner.batch import Ints
from cmner.errors import CmnerError
from cmner_crf.templates import Keys
from cmner_crf.weights import Weights


class _Trainer(pycrfsuite.Trainer):  # type: ignore[misc]
    advance: progress.Advance

    def message(self, message: str) -> None:
        if message.startswith("***** Iteration"):
            self.advance(1)


def _run_crfsuite(indices: Ints, tags: Ints, offsets: Ints, parameters: dict[str, Any], path: Path) -> None:
    """`indices` has a row of feature numbers for each character."""
    names = np.array([b"%d" % index for index in range(indices.max() + 1)], object)
    trainer = _Trainer("lbfgs", parameters)
    for start, end in pairwise(offsets.tolist()):
        if start < end:
            trainer.append(names[indices[start:end]].tolist(), list(map(str, tags[start:end].tolist())))
    with progress.task("Training crf", parameters["max_iterations"]) as trainer.advance:
        trainer.train(str(path))
    if not path.exists():  # CRFsuite itself says nothing
        raise CmnerError(f"CRFsuite could not write to {path.parent}; set TMPDIR to a writable folder")


def _read_weights(path: Path, keys: Keys, tag_count: int) -> Weights:
    tagger = pycrfsuite.Tagger()
    with tagger.open(str(path)):
        dump = tagger.info()
    transitions = np.zeros((tag_count, tag_count))
    for (before, after), weight in dump.transitions.items():
        transitions[int(before), int(after)] = weight
    pairs = np.array(list(dump.state_features), np.int64).reshape(-1, 2)
    used, rows = np.unique(pairs[:, 0], return_inverse=True)
    states = np.zeros((len(used), tag_count), np.float32)
    states[rows, pairs[:, 1]] = list(dump.state_features.values())
    return Weights(keys[used], states, transitions)


def train(keys: Keys, tags: Ints, offsets: Ints, tag_count: int, parameters: dict[str, Any]) -> Weights:
    distinct, indices = np.unique(keys.T, return_inverse=True)
    with tempfile.TemporaryDirectory(prefix="cmner-") as folder:
        _run_crfsuite(indices.reshape(keys.T.shape), tags, offsets, parameters, Path(folder, "model"))
        return _read_weights(Path(folder, "model"), distinct, tag_count)
