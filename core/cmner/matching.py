"""Finds many terms at once, ignoring width, case and script."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import ahocorasick
import numpy as np
from numpy.typing import NDArray

from cmner.batch import Batch, Ints
from cmner.document import Entity
from cmner.folding import Codes, fold_all
from cmner.jit import jit
from cmner.terms import Term


class Matches(NamedTuple):
    """Spans of a batch's joined text, ordered by their ends, with the index of the term that each is."""

    starts: Ints
    ends: Ints
    terms: Ints

    def where(self, selected: Ints | NDArray[np.bool_]) -> "Matches":
        return Matches(self.starts[selected], self.ends[selected], self.terms[selected])

    def leftmost_longest(self) -> "Matches":
        return self.where(_leftmost_longest(self.starts, self.ends))


class Matcher:
    """Of several terms that fold to the same text, the first counts."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._lengths = np.fromiter(map(len, terms), np.int64)
        self._automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        for index, term in reversed(list(enumerate(fold_all(list(terms))))):
            self._automaton.add_word(_spell(term), index)
        self._automaton.make_automaton()

    def find(self, batch: Batch) -> Matches:
        """Every occurrence, nested ones too, except those inside a Latin word or a number."""
        hits = self._automaton.iter(_spell(batch.folded)) if len(self._automaton) else ()
        pairs = np.fromiter(chain.from_iterable(hits), np.int64).reshape(-1, 2)
        return Matches(*_locate(pairs, self._lengths, batch.codes, batch.offsets))


class TermFinder:
    """Turns the leftmost-longest matches of typed terms into entities."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms
        self._matcher = Matcher([term.text for term in terms])

    def find(self, batch: Batch) -> list[list[Entity]]:
        starts, ends, indices = self._matcher.find(batch).leftmost_longest()
        terms = [self.terms[index] for index in indices.tolist()]
        unset = [repeat(None)] * 5  # score to cue
        return batch.entities(
            starts, ends, [t.label for t in terms], *unset, [t.name for t in terms], [t.code for t in terms]
        )


def _spell(text: str) -> str:
    # pyahocorasick searches a node's children one by one. UTF-8 bytes keep them to dozens, where Chinese has thousands.
    return text.encode("utf-8", "surrogatepass").decode("latin-1")


@jit
def _locate(pairs: Ints, lengths: Ints, codes: Codes, offsets: Ints) -> tuple[Ints, Ints, Ints]:
    """Turns (last byte, term) pairs into character spans, less those that cross a note's edge or split a word."""
    starts, ends, terms = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.int64), pairs[:, 1].copy()
    count = end = byte = note = 0
    for index in range(len(pairs)):
        while byte <= pairs[index, 0]:
            byte += 1 + (codes[end] > 0x7F) + (codes[end] > 0x7FF) + (codes[end] > 0xFFFF)
            end += 1
        while offsets[note + 1] < end:
            note += 1
        start = end - lengths[terms[index]]
        if start < offsets[note] or (start > offsets[note] and _continues(codes[start], codes[start - 1])):
            continue
        if end < offsets[note + 1] and _continues(codes[end - 1], codes[end]):
            continue
        starts[count], ends[count], terms[count] = start, end, terms[index]
        count += 1
    return starts[:count], ends[:count], terms[:count]


@jit
def _continues(edge: int, neighbour: int) -> bool:
    """Whether a term's edge runs on into its neighbour. A digit beside a letter edge doesn't: WBC5.6 is a value."""
    digit = 0x30 <= edge <= 0x39
    if 0x61 <= neighbour <= 0x7A:
        return digit or 0x61 <= edge <= 0x7A
    return digit and 0x30 <= neighbour <= 0x39


@jit
def _leftmost_longest(starts: Ints, ends: Ints) -> Ints:
    longest = np.full(ends[-1] if len(ends) else 0, -1, np.int64)
    for index in range(len(starts)):
        longest[starts[index]] = index  # ends ascend, so the last one written is the longest
    chosen = np.empty(len(starts), np.int64)
    count = position = 0
    while position < len(longest):
        if longest[position] < 0:
            position += 1
        else:
            chosen[count] = longest[position]
            position = ends[chosen[count]]
            count += 1
    return chosen[:count]
