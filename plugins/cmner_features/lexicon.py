"""Features from matches of the bundled dictionaries."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Batch, Ints
from cmner.features import ArrayExtractor, value_ids
from cmner.jit import jit
from cmner.matching import Matcher, Matches
from cmner.terms import Term, bundled_terms, load_terms, save_terms
from cmner_features.layout import stops

HIDDEN_ONE_IN = 5
REACH = 12


class TermIndex:
    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms
        self.matcher = Matcher([term.text for term in terms])
        self.labels = sorted({term.label for term in terms})
        self.label_of = np.array([self.labels.index(term.label) for term in terms], np.int64)


@lru_cache(maxsize=2)
def _index(terms: tuple[Term, ...]) -> TermIndex:
    return TermIndex(terms)


class Lexicon(ArrayExtractor):
    """Where the character is in a term of the bundled dictionaries, and that term's label."""

    FILE = "lexicon.json"

    def __init__(self) -> None:
        self._loaded: TermIndex | None = None

    @property
    def index(self) -> TermIndex:
        self._loaded = self._loaded or _index(bundled_terms())
        return self._loaded

    def categorize(self, batch: Batch) -> tuple[Ints, Sequence[str]]:
        if self.index not in batch.shared:
            batch.shared[self.index] = self.index.matcher.find(batch)
        return self.mark(batch, batch.shared[self.index])

    def fit(self, batch: Batch) -> Ints:
        # Each training note sees the dictionaries less some terms, so the tagger also learns to do without them.
        matches = self.index.matcher.find(batch)
        draws = np.array([zlib.crc32(note.digest().encode()) for note in batch], np.int64)
        hidden = (matches.terms + draws[batch.note_of(matches.starts)]) % HIDDEN_ONE_IN == 0
        indices, values = self.mark(batch, matches.where(~hidden))
        return value_ids(values).take(indices)

    def mark(self, batch: Batch, matches: Matches) -> tuple[Ints, Sequence[str]]:
        starts, ends, terms = matches.leftmost_longest()
        return roles(len(batch.codes), starts, ends, self.index.label_of[terms]), role_names(self.index.labels)

    def save(self, folder: Path) -> None:
        # The model keeps its own copy, since a later release's dictionaries would change its answers.
        save_terms([Term(term.text, term.label) for term in self.index.terms], folder / self.FILE)

    def load(self, folder: Path) -> None:
        self._loaded = _index(tuple(load_terms(folder / self.FILE)))


class Ending(Lexicon):
    """The label of the clause's next bundled term that is no body part: names are built as site, then head."""

    def mark(self, batch: Batch, matches: Matches) -> tuple[Ints, Sequence[str]]:
        labels = self.index.labels
        heads = matches.where(np.array([label != "body" for label in labels])[self.index.label_of[matches.terms]])
        indices = _next_head(stops(batch), heads.starts, heads.ends, self.index.label_of[heads.terms])
        return indices, ["O"] + [f"{where}-{label}" for label in labels for where in ("in", "near", "far")]


def role_names(kinds: Sequence[str]) -> list[str]:
    return ["O"] + [f"{role}-{kind}" for kind in kinds for role in "BIES"]


@jit
def roles(size: int, starts: Ints, ends: Ints, kinds: Ints) -> Ints:
    """Each character's index into `role_names`, for spans that don't overlap."""
    marks = np.zeros(size, np.int64)
    for index in range(len(starts)):
        first = 1 + 4 * kinds[index]
        for at in range(starts[index], ends[index]):
            marks[at] = first + (at > starts[index]) + (at == ends[index] - 1)
        if ends[index] - starts[index] == 1:
            marks[starts[index]] = first + 3
    return marks


@jit
def _next_head(stops: NDArray[np.bool_], starts: Ints, ends: Ints, labels: Ints) -> Ints:
    marks = np.zeros(len(stops), np.int64)
    for index in range(len(starts) - 1, -1, -1):  # from the right, so that a nearer term overwrites a further one
        for at in range(starts[index] - 1, max(starts[index] - 1 - REACH, -1), -1):
            if stops[at]:
                break
            if marks[at] % 3 != 1:
                marks[at] = 3 * labels[index] + (2 if starts[index] - at <= 4 else 3)
        for at in range(starts[index], ends[index]):
            if marks[at] % 3 != 1:
                marks[at] = 3 * labels[index] + 1
    return marks
