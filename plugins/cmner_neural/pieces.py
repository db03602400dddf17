"""Cuts notes into pieces that a network can take, and puts its output back together."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cmner.batch import Batch, Ints
from cmner.decoding import Floats

# The last sentence end or, failing that, the last clause end, in folded text.
_CUTS = re.compile(r".+[。!\n]", re.DOTALL), re.compile(r".+;", re.DOTALL)

#: Ids 0 to 2 of every column. `START` and `STOP` stand around each piece, as BERT's [CLS] and [SEP] do.
UNKNOWN, START, STOP = range(3)

Forward = Callable[[Ints, Ints], Floats]


class Piece(NamedTuple):
    """The network sees `start:end` of the joined text, and answers for `keep_start:keep_end`."""

    start: int
    end: int
    keep_start: int
    keep_end: int

    @property
    def size(self) -> int:
        return self.end - self.start


def cut(batch: Batch, length: int) -> list[list[Piece]]:
    """Each note's pieces. Their kept parts tile the note."""
    return [list(_cut_note(batch.folded, start, end, length)) for start, end in pairwise(batch.offsets.tolist())]


def _cut_note(text: str, start: int, end: int, length: int) -> Iterator[Piece]:
    margin = length // 8
    kept = start
    while end - start > length:
        if match := _CUTS[0].match(text, kept, start + length) or _CUTS[1].match(text, kept, start + length):
            yield Piece(start, match.end(), kept, match.end())
            start = kept = match.end()
        else:  # windows overlap, so that each kept character has context on both sides
            yield Piece(start, start + length, kept, start + length - margin)
            kept = start + length - margin
            start = kept - margin
    if kept < end:
        yield Piece(start, end, kept, end)


def pad(ids: Ints, pieces: list[Piece]) -> tuple[Ints, Ints]:
    """The network's input, as (piece, position, column), and each piece's length with its START and STOP."""
    lengths = np.array([piece.size + 2 for piece in pieces], np.int64)
    padded = np.full((len(pieces), lengths.max(), ids.shape[1]), STOP, np.int64)
    padded[:, 0] = START
    for row, piece in zip(padded, pieces, strict=True):
        row[1 : piece.size + 1] = ids[piece.start : piece.end]
    return padded, lengths


def score(forward: Forward, ids: Ints, notes: list[list[Piece]], tag_count: int, batch_size: int) -> Floats:
    """Emissions for the whole joined text, from batches of pieces of similar length."""
    emissions = np.empty((len(ids), tag_count), np.float32)
    pieces = sorted((piece for note in notes for piece in note), key=lambda piece: piece.size)
    for first in range(0, len(pieces), batch_size):
        group = pieces[first : first + batch_size]
        for (start, _, keep_start, keep_end), row in zip(group, forward(*pad(ids, group)), strict=True):
            emissions[keep_start:keep_end] = row[1 + keep_start - start : 1 + keep_end - start]
    return emissions
