"""The interface of per-character features, and the integer columns that taggers make of them."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

import numpy as np

from cmner import registry
from cmner.batch import Batch, Ints
from cmner.document import Document
from cmner.errors import CmnerError


@lru_cache(maxsize=1 << 16)
def value_id(value: str) -> int:
    """The number that stands for a feature value, the same in every process and release."""
    digest = hashlib.blake2b(value.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def value_ids(values: Iterable[str]) -> Ints:
    return np.fromiter(map(value_id, values), np.int64)


class FeatureExtractor(ABC):
    """Register a subclass under the entry-point group `cmner.features`. It needs only `extract`."""

    @abstractmethod
    def extract(self, document: Document) -> Sequence[str]:
        """One value for each character of the text."""

    def encode(self, batch: Batch) -> Ints:
        """The `value_id` of every character's value."""
        columns = [self.extract(document) for document in batch]
        for document, column in zip(batch, columns, strict=True):
            if len(column) != len(document.text):
                raise CmnerError(f"{type(self).__name__} gave {len(column)} values for {len(document.text)} characters")
        return value_ids(str(value) for column in columns for value in column)

    def fit(self, batch: Batch) -> Ints:
        """Learns from the training notes, and returns the column to train on."""
        return self.encode(batch)

    @classmethod
    def learns(cls) -> bool:
        return cls.fit is not FeatureExtractor.fit

    def save(self, folder: Path) -> None:  # noqa: B027
        """Writes what it learnt into the folder that a model's extractors share."""

    def load(self, folder: Path) -> None:  # noqa: B027
        """Reads what `save` wrote."""


class ArrayExtractor(FeatureExtractor):
    """A base for extractors that work on a whole batch with array code, and so build no string per character."""

    @abstractmethod
    def categorize(self, batch: Batch) -> tuple[Ints, Sequence[str]]:
        """For each character an index, and the values that these index."""

    def extract(self, document: Document) -> Sequence[str]:
        indices, values = self.categorize(Batch([document]))
        return [values[index] for index in indices.tolist()]

    def encode(self, batch: Batch) -> Ints:
        indices, values = self.categorize(batch)
        return value_ids(values).take(indices)


Extracted = dict[str, dict[tuple[str, str | None], Ints]]

#: Columns by feature and note, made beforehand by whoever trains many models on the same notes.
extracted: ContextVar[Extracted | None] = ContextVar("extracted", default=None)


def by_note(batch: Batch, column: Ints) -> dict[tuple[str, str | None], Ints]:
    """A batch's column as an item of `Extracted`."""
    return dict(zip(map(_identity, batch), np.split(column, batch.offsets[1:-1]), strict=True))


def _identity(note: Document) -> tuple[str, str | None]:
    return note.digest(), note.type


class Columns:
    """A tagger's input: row 0 holds the folded characters, and each further row one named feature."""

    def __init__(self, names: Sequence[str]) -> None:
        self.extractors = {name: registry.extractor(name)() for name in names}

    def fit(self, batch: Batch) -> Ints:
        return _stack(batch, {name: extractor.fit for name, extractor in self.extractors.items()})

    def encode(self, batch: Batch) -> Ints:
        return _stack(batch, {name: extractor.encode for name, extractor in self.extractors.items()})

    def save(self, folder: Path) -> None:
        for extractor in self.extractors.values():
            extractor.save(folder)

    def load(self, folder: Path) -> None:
        for extractor in self.extractors.values():
            extractor.load(folder)


def _stack(batch: Batch, makers: dict[str, Callable[[Batch], Ints]]) -> Ints:
    columns = np.empty((1 + len(makers), len(batch.codes)), np.int64)
    columns[0] = batch.codes
    for row, (name, make) in enumerate(makers.items(), 1):
        known = (extracted.get() or {}).get(name)
        if known and all(_identity(note) in known for note in batch):
            columns[row] = np.concatenate([known[_identity(note)] for note in batch])
        else:
            columns[row] = make(batch)
    return columns
