"""The constrained decoder that every tagger shares: the best valid tags, and a probability for each entity."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Batch, Ints
from cmner.document import Entity
from cmner.jit import jit
from cmner.tagging import TagSet

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
# A sparse matrix as row bounds, columns and values. Most pairs of tags are forbidden, and so never visited.
Edges = tuple[NDArray[np.uint32], NDArray[np.uint32], Doubles]

FORBIDDEN = -1e30
# Scores further than this below a character's best count as this far, so that some valid path always has weight.
FLOOR = -80.0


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


class Lattice:
    """Forward-backward over sequences laid end to end. `emissions` has a row a character and a column a tag."""

    def __init__(self, chain: Chain, emissions: Floats, offsets: Ints) -> None:
        self._offsets = offsets
        self._weights, self._peaks = _shift(emissions)
        np.exp(self._weights.clip(FLOOR, 0, out=self._weights), out=self._weights)
        self._transitions, incoming, outgoing, start, self._end = chain.weights
        self._alpha, self._beta, self._scale = _sweep(self._weights, offsets, incoming, outgoing, start, self._end)

    def log_partition(self) -> float:
        """Summed over the sequences."""
        lasts = self._offsets[1:][np.diff(self._offsets) > 0] - 1
        closing = (self._alpha[lasts] * self._end).sum(axis=1)
        return float(self._peaks.sum() + np.log(self._scale).sum() + np.log(closing).sum())

    def marginals(self) -> Doubles:
        return self._alpha * self._beta

    def expected_transitions(self) -> Doubles:
        counts: Doubles = _pair_counts(self._weights, self._offsets, self._alpha, self._beta, self._scale)
        return counts * self._transitions

    def span_probabilities(self, path: Ints, starts: Ints, ends: Ints, continues: NDArray[np.bool_]) -> Doubles:
        """How likely each span is to have the path's tags, and to go no further."""
        limits = self._offsets[np.searchsorted(self._offsets, ends)]
        sweep = self._weights, self._transitions, self._alpha, self._beta, self._scale
        return _span_probabilities(path, starts, ends, limits, continues, *sweep)


class Decoder:
    def __init__(self, tags: TagSet, chain: Chain) -> None:
        self.tags = tags
        self.chain = chain.constrained(tags)

    def decode(self, batch: Batch, emissions: Floats) -> list[list[Entity]]:
        path = best_path(self.chain, emissions, batch.offsets)
        starts, ends = self.tags.spans(path)
        lattice = Lattice(self.chain, emissions, batch.offsets)
        scores = lattice.span_probabilities(path, starts, ends, self.tags.continues).clip(0, 1).round(4)
        labels = map(self.tags.labels.__getitem__, self.tags.label_of[path[starts]].tolist())
        return batch.entities(starts, ends, labels, scores.tolist())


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


@jit
def _shift(emissions: Floats) -> tuple[Floats, Doubles]:
    shifted, peaks = np.empty_like(emissions), np.empty(len(emissions))
    for at in range(len(emissions)):
        peak = emissions[at, 0]
        for j in range(emissions.shape[1]):
            peak = emissions[at, j] if emissions[at, j] > peak else peak
        for j in range(emissions.shape[1]):
            shifted[at, j] = emissions[at, j] - peak
        peaks[at] = peak
    return shifted, peaks


@jit
def _sweep(
    weights: Floats, offsets: Ints, incoming: Edges, outgoing: Edges, start: Doubles, end: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """Forward and backward weights, rescaled at each character so that their product is the marginal."""
    size, tags = weights.shape
    alpha, beta, scale, ahead = np.empty((size, tags)), np.empty((size, tags)), np.empty(size), np.empty(tags)
    for note in range(len(offsets) - 1):
        first, last = offsets[note], offsets[note + 1] - 1
        if first > last:
            continue
        bounds, others, values = incoming
        for at in range(first, last + 1):
            before, total = alpha[at - 1], 0.0
            for j in range(tags):
                reach = 0.0
                if at == first:
                    reach = start[j]
                else:
                    for edge in range(bounds[j], bounds[j + 1]):
                        reach += before[others[edge]] * values[edge]
                alpha[at, j] = reach * weights[at, j]
                total += alpha[at, j]
            scale[at], inverse = total, 1 / total
            for j in range(tags):
                alpha[at, j] *= inverse
        total = 0.0
        for j in range(tags):
            total += alpha[last, j] * end[j]
        for j in range(tags):
            beta[last, j] = end[j] / total
        bounds, others, values = outgoing
        for at in range(last - 1, first - 1, -1):
            inverse = 1 / scale[at + 1]
            for j in range(tags):
                ahead[j] = weights[at + 1, j] * beta[at + 1, j] * inverse
            for i in range(tags):
                reach = 0.0
                for edge in range(bounds[i], bounds[i + 1]):
                    reach += ahead[others[edge]] * values[edge]
                beta[at, i] = reach
    return alpha, beta, scale


@jit
def _pair_counts(weights: Floats, offsets: Ints, alpha: Doubles, beta: Doubles, scale: Doubles) -> Doubles:
    tags = weights.shape[1]
    counts = np.zeros((tags, tags))
    for note in range(len(offsets) - 1):
        for at in range(offsets[note] + 1, offsets[note + 1]):
            for i in range(tags):
                before = alpha[at - 1, i] / scale[at]
                for j in range(tags):
                    counts[i, j] += before * weights[at, j] * beta[at, j]
    return counts


@jit
def _span_probabilities(
    path: Ints,
    starts: Ints,
    ends: Ints,
    limits: Ints,
    continues: NDArray[np.bool_],
    weights: Floats,
    transitions: Doubles,
    alpha: Doubles,
    beta: Doubles,
    scale: Doubles,
) -> Doubles:
    probabilities = np.empty(len(starts))
    for index in range(len(starts)):
        start, end = starts[index], ends[index]
        inside = alpha[start, path[start]]
        for at in range(start + 1, end):
            inside *= transitions[path[at - 1], path[at]] * weights[at, path[at]] / scale[at]
        after = beta[end - 1, path[end - 1]]
        if end < limits[index]:
            after = 0.0
            for j in range(len(continues)):
                if not continues[j]:
                    after += transitions[path[end - 1], j] * weights[end, j] * beta[end, j] / scale[end]
        probabilities[index] = inside * after
    return probabilities
