"""A linear chain's scores, and its best path."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Ints
from cmner.jit import jit
from cmner.tagging import TagSet

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
# A sparse matrix as row bounds, columns and values. Most pairs of tags are forbidden, and so never visited.
Edges = tuple[NDArray[np.uint32], NDArray[np.uint32], Doubles]

FORBIDDEN = -1e30


class _Scores(NamedTuple):
    transitions: Doubles
    start: Doubles
    end: Doubles


class Chain(_Scores):
    """The scores of a linear chain apart from its emissions. `transitions[i, j]` is for tag j after tag i."""

    @cached_property
    def incoming(self) -> Edges:
        return _edges(self.transitions.T > FORBIDDEN, self.transitions.T)

    @cached_property
    def weights(self) -> tuple[Doubles, Edges, Edges, Doubles, Doubles]:
        """The scores' exponentials: the transitions whole, incoming and outgoing, then the start and the end."""
        transitions, start, end = (np.exp(scores) for scores in self)
        return transitions, _edges(transitions.T > 0, transitions.T), _edges(transitions > 0, transitions), start, end

    def constrained(self, tags: TagSet) -> "Chain":
        return Chain(
            np.where(tags.allowed, self.transitions, FORBIDDEN),
            np.where(tags.continues, FORBIDDEN, self.start),
            np.where(tags.may_end, self.end, FORBIDDEN),
        )


def best_path(chain: Chain, emissions: Floats, offsets: Ints) -> Ints:
    return _viterbi(emissions, offsets, chain.incoming, chain.start, chain.end)


def _edges(possible: NDArray[np.bool_], values: Doubles) -> Edges:
    bounds = np.append(0, np.cumsum(possible.sum(axis=1)))
    return bounds.astype(np.uint32), np.nonzero(possible)[1].astype(np.uint32), values[possible]


@jit
def _viterbi(emissions: Floats, offsets: Ints, incoming: Edges, start: Doubles, end: Doubles) -> Ints:
    size, tags = emissions.shape
    bounds, sources, scores = incoming
    path, best = np.zeros(size, np.int64), np.empty((size, tags))
    for note in range(len(offsets) - 1):
        first, last = offsets[note], offsets[note + 1] - 1
        if first > last:
            continue
        for j in range(tags):
            best[first, j] = start[j] + emissions[first, j]
        for at in range(first + 1, last + 1):
            before = best[at - 1]
            for j in range(tags):
                top = FORBIDDEN
                for edge in range(bounds[j], bounds[j + 1]):
                    score = before[sources[edge]] + scores[edge]
                    top = score if score > top else top
                best[at, j] = top + emissions[at, j]
        top = 2 * FORBIDDEN
        for j in range(tags):
            if best[last, j] + end[j] > top:
                top, path[last] = best[last, j] + end[j], j
        # Finding the one predecessor again is cheaper than recording every tag's on the way forward.
        for at in range(last - 1, first - 1, -1):
            top = 2 * FORBIDDEN
            for edge in range(bounds[path[at + 1]], bounds[path[at + 1] + 1]):
                score = best[at, sources[edge]] + scores[edge]
                if score > top:
                    top, path[at] = score, sources[edge]
    return path
