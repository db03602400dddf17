"""Sums over all of a chain's paths, which give the probabilities of tags and of spans."""

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Ints
from cmner.decoding.chain import Chain, Doubles, Edges, Floats
from cmner.jit import jit
from cmner.tagging import TagSet

# The weights of emissions and transitions, the forward and backward sums, and each character's scale.
Sums = tuple[Floats, Doubles, Doubles, Doubles, Doubles]

# Scores further than this below a character's best count as this far, so that some valid path always has weight.
FLOOR = -80.0


class Lattice:
    """Forward-backward over sequences laid end to end. `emissions` has a row a character and a column a tag."""

    def __init__(self, chain: Chain, emissions: Floats, offsets: Ints) -> None:
        self._offsets = offsets
        self._weights, self._peaks = _shift(emissions)
        np.exp(self._weights.clip(FLOOR, 0, out=self._weights), out=self._weights)
        self._transitions, incoming, outgoing, start, self._end = chain.weights
        self._alpha, self._beta, self._scale = _sweep(self._weights, offsets, incoming, outgoing, start, self._end)
        self._sums = self._weights, self._transitions, self._alpha, self._beta, self._scale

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
        return _span_probabilities(path, starts, ends, limits, continues, self._sums)

    def likely_spans(self, tags: TagSet, least: float) -> tuple[Ints, Ints, Ints, Doubles]:
        """The start, end, first tag and probability of every span that is at least this likely, by start."""
        found = _likely_spans(self._offsets, tags.begins, tags.continues, least, self._sums)
        starts, ends, firsts = found[:, :3].T.astype(np.int64)
        return starts, ends, firsts, found[:, 3]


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
    path: Ints, starts: Ints, ends: Ints, limits: Ints, continues: NDArray[np.bool_], sums: Sums
) -> Doubles:
    weights, transitions, alpha, beta, scale = sums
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


@jit
def _likely_spans(
    offsets: Ints, begins: NDArray[np.bool_], continues: NDArray[np.bool_], least: float, sums: Sums
) -> Doubles:
    weights, transitions, alpha, beta, scale = sums
    tags = len(begins)
    found, inside, ahead = [], np.empty(tags), np.empty(tags)
    for note in range(len(offsets) - 1):
        limit = offsets[note + 1]
        for start in range(offsets[note], limit):
            for first in range(tags):
                reach = alpha[start, first] * beta[start, first]
                if reach < least or not begins[first]:
                    continue
                inside[:] = 0.0
                inside[first] = alpha[start, first]
                end = start + 1
                # `reach` is the chance that the entity gets as far as `end`. What doesn't go further ends there.
                while reach >= least:
                    further = 0.0
                    for j in range(tags):
                        ahead[j] = 0.0
                        if continues[j] and end < limit:
                            for i in range(tags):
                                ahead[j] += inside[i] * transitions[i, j]
                            ahead[j] *= weights[end, j] / scale[end]
                            further += ahead[j] * beta[end, j]
                    if reach - further >= least:
                        found.append((float(start), float(end), float(first), reach - further))
                    inside[:], reach, end = ahead, further, end + 1
    return np.array(found).reshape(-1, 4) if found else np.empty((0, 4))
