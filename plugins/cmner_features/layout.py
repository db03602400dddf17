"""Features of where a character stands."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from cmner.batch import Batch, Ints
from cmner.context.sections import section_types
from cmner.errors import warn
from cmner.features import ArrayExtractor
from cmner.folding import Codes, code_points
from cmner_features.characters import CharacterExtractor

_ENDS_CLAUSE = np.zeros(0x10000, np.bool_)
_ENDS_CLAUSE[code_points(',。;:、?!“”"\n\r')] = True


class NoteType(ArrayExtractor):
    """The note's type or, where it has none, the one that its section headings imply."""

    FILE = "types.json"

    def __init__(self) -> None:
        self._trained: list[str] = []

    def categorize(self, batch: Batch) -> tuple[Ints, Sequence[str]]:
        indices, implied = section_types(batch)
        values = {value: index for index, value in enumerate(implied)}
        given = [values.setdefault(note.type, len(values)) if note.type else -1 for note in batch]
        spread = np.repeat(np.array(given, np.int64), np.diff(batch.offsets))
        indices = np.where(spread < 0, indices, spread)
        if self._trained and "" not in self._trained and not _present(indices, list(values)) <= set(self._trained):
            known = ", ".join(self._trained)
            warn(
                f"this model was trained with note types ({known}); some notes have none of them and are tagged without"
            )
        return indices, list(values)

    def fit(self, batch: Batch) -> Ints:
        if not any(note.type for note in batch):
            warn("the training notes have no document types, so the `type` feature has only their headings to go by")
        self._trained = sorted(_present(*self.categorize(batch)))
        return self.encode(batch)

    def save(self, folder: Path) -> None:
        (folder / self.FILE).write_bytes(msgspec.json.encode(self._trained))

    def load(self, folder: Path) -> None:
        self._trained = msgspec.json.decode((folder / self.FILE).read_bytes(), type=list[str])


class Index(ArrayExtractor):
    """The character's position in its paragraph, from 0."""

    def categorize(self, batch: Batch) -> tuple[Ints, Sequence[str]]:
        positions = np.arange(len(batch.codes))
        starts = np.union1d(batch.offsets, np.flatnonzero(batch.codes == ord("\n")) + 1)
        indices = positions - starts[np.searchsorted(starts, positions, side="right") - 1]
        return indices, [str(index) for index in range(indices.max(initial=0) + 1)]


class Clause(CharacterExtractor):
    """The last character of the clause: 术 or 癌 there says much about all that comes before it."""

    def value(self, character: str) -> str:
        return character

    def characters(self, batch: Batch) -> Codes:
        last = stops(batch)
        last[:-1] |= _ENDS_CLAUSE.take(batch.codes[1:], mode="clip")
        lasts = np.flatnonzero(last)
        return np.repeat(batch.codes[lasts], np.diff(lasts, prepend=-1))


def stops(batch: Batch) -> NDArray[np.bool_]:
    """Where a clause or a note ends."""
    found = _ENDS_CLAUSE.take(batch.codes, mode="clip")
    found[batch.offsets[batch.offsets > 0] - 1] = True
    return found


def _present(indices: Ints, values: Sequence[str]) -> set[str]:
    return {values[index] for index in np.flatnonzero(np.bincount(indices)).tolist()}
