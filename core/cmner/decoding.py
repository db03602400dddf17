"""The constrained decoder that every tagger shares: the best valid tags, and a probability for each entity."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Batch, Ints
from cmner.document import Entity
from cmner.jit import jit
from cmner.tagging import TagSet

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

FORBIDDEN = -1e30
# Scores further than this below a character's best count as this far, so that some valid path always has weight.
FLOOR = -80.0


class Chain(NamedTuple):
    """The scores of a linear chain apart from its emissions. `transitions[i, j]` is for tag j after tag i."""

    transitions: Doubles
    start: Doubles
    end: Doubles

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
        np.exp(self._weights, out=self._weights)
        self._transitions, start, self._end = (np.exp(scores) for scores in chain)
        self._alpha, self._beta, self._scale = _sweep(self._weights, offsets, self._transitions, start, self._end)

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
    return _viterbi(emissions, offsets, *chain)


@jit
def _viterbi(emissions: Floats, offsets: Ints, transitions: Doubles, start: Doubles, end: Doubles) -> Ints:
    size, tags = emissions.shape
    path = np.zeros(size, np.int64)
    best = np.empty((size, tags))
    for note in range(len(offsets) - 1):
        first, last = offsets[note], offsets[note + 1] - 1
        for at in range(first, last + 1):
            for j in range(tags):
                best[at, j] = start[j] if at == first else FORBIDDEN
            for i in range(tags if at > first else 0):
                before = best[at - 1, i]
                for j in range(tags):
                    best[at, j] = max(best[at, j], before + transitions[i, j])
            for j in range(tags):
                best[at, j] += emissions[at, j]
        for at in range(last, first - 1, -1):
            top = -np.inf
            for i in range(tags):
                score = best[at, i] + (end[i] if at == last else transitions[i, path[at + 1]])
                if score > top:
                    top, path[at] = score, i
    return path


@jit
def _shift(emissions: Floats) -> tuple[Floats, Doubles]:
    shifted, peaks = np.empty_like(emissions), np.empty(len(emissions))
    for at in range(len(emissions)):
        peak = emissions[at, 0]
        for j in range(emissions.shape[1]):
            peak = max(peak, emissions[at, j])
        for j in range(emissions.shape[1]):
            shifted[at, j] = max(emissions[at, j] - peak, np.float32(FLOOR))
        peaks[at] = peak
    return shifted, peaks


@jit
def _sweep(
    weights: Floats, offsets: Ints, transitions: Doubles, start: Doubles, end: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """Forward and backward weights, rescaled at each character so that their product is the marginal."""
    size, tags = weights.shape
    alpha, beta, scale = np.empty((size, tags)), np.empty((size, tags)), np.empty(size)
    incoming, ahead = transitions.T.copy(), np.empty(tags)
    for note in range(len(offsets) - 1):
        first, last = offsets[note], offsets[note + 1] - 1
        for at in range(first, last + 1):
            total = 0.0
            for j in range(tags):
                reach = start[j] if at == first else 0.0
                for i in range(tags if at > first else 0):
                    reach += alpha[at - 1, i] * incoming[j, i]
                alpha[at, j] = reach * weights[at, j]
                total += alpha[at, j]
            scale[at] = total
            for j in range(tags):
                alpha[at, j] /= total
        for at in range(last, first - 1, -1):
            if at == last:
                total = 0.0
                for j in range(tags):
                    total += alpha[at, j] * end[j]
                for j in range(tags):
                    beta[at, j] = end[j] / total
                continue
            for j in range(tags):
                ahead[j] = weights[at + 1, j] * beta[at + 1, j] / scale[at + 1]
            for i in range(tags):
                reach = 0.0
                for j in range(tags):
                    reach += transitions[i, j] * ahead[j]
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
