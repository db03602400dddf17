"""Notes laid end to end, so that array code handles many at once."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmner.document import Document, Entity
from cmner.folding import Codes, code_points, fold_codes, from_code_points

Ints = NDArray[np.int64]

# Larger batches make arrays that the allocator hands back to the system, to be faulted in again for the next.
BATCH_CHARACTERS = 16_000
BATCH_NOTES = 2_000


class Batch(tuple[Document, ...]):
    """A sequence of documents. Its arrays have one item per character of their joined texts."""

    @cached_property
    def text(self) -> str:
        return "".join([document.text for document in self])

    @cached_property
    def offsets(self) -> Ints:
        """Note `i` lies at `offsets[i]:offsets[i + 1]`."""
        return np.cumsum([0] + [len(document.text) for document in self], dtype=np.int64)

    @cached_property
    def codes(self) -> Codes:
        """Folded code points."""
        return fold_codes(code_points(self.text))

    @cached_property
    def folded(self) -> str:
        return from_code_points(self.codes)

    @cached_property
    def shared(self) -> dict[Any, Any]:
        """Room for work that several feature extractors need."""
        return {}

    def with_entities(self, entities: Iterable[list[Entity]]) -> "Batch":
        """Copies of the notes with these entities. The texts are the same, so the arrays made so far carry over."""
        batch = Batch(map(Document.with_entities, self, entities))
        vars(batch).update(vars(self))
        return batch

    def note_of(self, positions: Ints) -> Ints:
        return np.searchsorted(self.offsets, positions, side="right") - 1

    def entities(self, starts: Ints, ends: Ints, labels: Iterable[str], *fields: Iterable[Any]) -> list[list[Entity]]:
        """Each note's entities, from sorted spans of the joined text. `fields` are Entity's from `score` on."""
        base = self.offsets[self.note_of(starts)]
        texts = map(self.text.__getitem__, map(slice, starts.tolist(), ends.tolist()))
        found = list(map(Entity, (starts - base).tolist(), (ends - base).tolist(), labels, texts, *fields))
        cuts = np.searchsorted(starts, self.offsets).tolist()
        return list(map(found.__getitem__, map(slice, cuts, cuts[1:])))


def batches(documents: Iterable[Document], characters: int = BATCH_CHARACTERS) -> Iterator[Batch]:
    """Groups a stream of notes, in order, into batches of about this many characters."""
    waiting: list[Document] = []
    size = 0
    for document in documents:
        waiting.append(document)
        size += len(document.text)
        if size >= characters or len(waiting) >= BATCH_NOTES:
            yield Batch(waiting)
            waiting, size = [], 0
    if waiting:
        yield Batch(waiting)
