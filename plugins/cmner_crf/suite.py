"""Trains with CRFsuite. It is given only numbers, so none of its files holds any text of a note."""

import tempfile
from collections.abc import Iterator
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


def number_features(keys: Keys, tags: Ints, min_count: int) -> tuple[Keys, Ints]:
    """The distinct keys and, for each character and line, its key's index. Rare keys outside entities get -1."""
    distinct, indices, counts = np.unique(keys.T, return_inverse=True, return_counts=True)
    indices = indices.reshape(keys.T.shape)
    kept = counts >= min_count
    kept[indices[tags > 0]] = True
    return distinct[kept], np.where(kept, np.cumsum(kept) - 1, -1)[indices]


def sequences(indices: Ints, tags: Ints, offsets: Ints) -> Iterator[tuple[list[list[bytes]], list[str]]]:
    """CRFsuite's items and labels for each sequence that isn't empty."""
    names = [b"%d" % index for index in range(indices.max() + 1)]
    for start, end in pairwise(offsets.tolist()):
        if start < end:
            items = [[names[index] for index in row if index >= 0] for row in indices[start:end].tolist()]
            yield items, list(map(str, tags[start:end].tolist()))


def run_crfsuite(indices: Ints, tags: Ints, offsets: Ints, parameters: dict[str, Any], path: Path) -> None:
    trainer = _Trainer("lbfgs", parameters)
    for items, labels in sequences(indices, tags, offsets):
        trainer.append(items, labels)
    with progress.task("Training crf", parameters["max_iterations"]) as trainer.advance:
        trainer.train(str(path))
    if not path.exists():  # CRFsuite itself says nothing
        raise CmnerError(f"CRFsuite could not write to {path.parent}; set TMPDIR to a writable folder")


def read_weights(path: Path, keys: Keys, tag_count: int) -> Weights:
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


def train(keys: Keys, tags: Ints, offsets: Ints, tag_count: int, min_count: int, parameters: dict[str, Any]) -> Weights:
    distinct, indices = number_features(keys, tags, min_count)
    with tempfile.TemporaryDirectory(prefix="cmner-") as folder:
        run_crfsuite(indices, tags, offsets, parameters, Path(folder, "model"))
        return read_weights(Path(folder, "model"), distinct, tag_count)
