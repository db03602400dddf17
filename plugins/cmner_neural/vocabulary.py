"""Numbers the values of the input columns: characters, features, then character pairs."""

from pathlib import Path

import numpy as np

from cmner.batch import Ints
from cmner_neural.pieces import STOP, UNKNOWN

FIRST = STOP + 1


class Vocabulary:
    """`values[column]` is sorted, and its item `i` has the id `FIRST + i`."""

    def __init__(self, values: list[Ints]) -> None:
        self.values = values

    @classmethod
    def of(cls, columns: Ints) -> "Vocabulary":
        """Leaves out values seen once, so that training also teaches the unknown id."""
        counted = (np.unique(column, return_counts=True) for column in columns)
        return cls([values[counts > 1] for values, counts in counted])

    @property
    def sizes(self) -> list[int]:
        return [FIRST + len(values) for values in self.values]

    def ids(self, columns: Ints) -> Ints:
        """A row a character."""
        ids = np.full(columns.T.shape, UNKNOWN, np.int64)
        for index, (known, column) in enumerate(zip(self.values, columns, strict=True)):
            if len(known):
                places = np.searchsorted(known, column)
                ids[:, index] = np.where(known.take(places, mode="clip") == column, FIRST + places, UNKNOWN)
        return ids

    def save(self, path: Path) -> None:
        np.savez_compressed(path, *self.values)

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        with np.load(path) as arrays:
            return cls([arrays[name] for name in arrays.files])


def with_bigrams(columns: Ints, offsets: Ints) -> Ints:
    """Adds a column of each character paired with the next one in its note."""
    following = np.roll(columns[0], -1)
    following[offsets[offsets > 0] - 1] = 0
    return np.vstack([columns, columns[0] << 21 | following])
