"""Entities as one integer tag a character, in BIO or BIOES."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Batch, Ints
from cmner.document import Document, Entity, outermost
from cmner.errors import CmnerError, warn

Scheme = Literal["bio", "bioes"]

BEGIN, INSIDE, END, SINGLE = range(4)
MAX_LABELS = 100


class TagSet:
    """Tag 0 is O. Then come each label's B and I, and in BIOES its E and S."""

    def __init__(self, labels: Sequence[str], scheme: Scheme) -> None:
        if len(labels) > MAX_LABELS:
            raise CmnerError(f"the notes have {len(labels):,} labels; a tagger's limit is {MAX_LABELS}")
        self.labels = list(labels)
        self._width = 2 if scheme == "bio" else 4
        self.names = ["O"] + [f"{role}-{label}" for label in labels for role in "BIES"[: self._width]]
        label, role = np.divmod(np.arange(len(self.names)) - 1, self._width)
        role[0] = -1
        self.label_of: Ints = label
        self.begins: NDArray[np.bool_] = np.isin(role, (BEGIN, SINGLE))
        self.continues: NDArray[np.bool_] = np.isin(role, (INSIDE, END))
        unfinished = np.isin(role, (BEGIN, INSIDE))
        self.may_end: NDArray[np.bool_] = ~unfinished | (scheme == "bio")
        goes_on = unfinished[:, None] & (label[:, None] == label)
        #: Whether the column's tag may follow the row's.
        self.allowed: NDArray[np.bool_] = np.where(self.continues, goes_on, self.may_end[:, None])

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, batch: Batch) -> Ints:
        """The tags of notes that `learnable` has been through."""
        tags = np.zeros(len(batch.text), np.int64)
        first = {label: 1 + index * self._width for index, label in enumerate(self.labels)}
        for offset, document in zip(batch.offsets.tolist(), batch, strict=False):
            for entity in document.entities:
                span = tags[offset + entity.start : offset + entity.end]
                span[:] = first[entity.label] + INSIDE
                span[0] = first[entity.label] + BEGIN
                if self._width == 4:
                    span[-1] = first[entity.label] + (END if len(span) > 1 else SINGLE)
        return tags

    def spans(self, tags: Ints) -> tuple[Ints, Ints]:
        """The starts and ends of the entities in valid tags."""
        continued = np.append(self.continues[tags[1:]], False)[: len(tags)]
        return np.flatnonzero(self.begins[tags]), np.flatnonzero((tags > 0) & ~continued) + 1


def labels_of(documents: Iterable[Document]) -> list[str]:
    return sorted({entity.label for document in documents for entity in document.entities})


def trimmed(entity: Entity) -> Entity:
    """The entity less white space at its edges, unless that is all it is."""
    text = entity.text.strip()
    if text in ("", entity.text):
        return entity
    start = entity.start + entity.text.index(text)
    return Entity(start, start + len(text), entity.label, text, entity.score)


def learnable(documents: Sequence[Document]) -> list[Document]:
    """The notes with only such entities as tags can express. It says how many that leaves out."""
    kept = [note.with_entities(outermost(map(trimmed, note.entities))) for note in documents]
    total = sum(len(note.entities) for note in documents)
    if lost := total - sum(len(note.entities) for note in kept):
        warn(f"{lost:,} of {total:,} training entities overlap a longer one, and are left out of training")
    return kept
