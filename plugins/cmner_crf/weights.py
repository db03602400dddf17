"""A trained CRF's weights, as tables that tagging reads without CRFsuite."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmner.decoding import Chain, Doubles, Floats
from cmner.jit import jit
from cmner_crf.templates import Keys

Rows = NDArray[np.uint32]


class Weights:
    """`states[i]` holds the score that the feature `keys[i]` gives each tag."""

    def __init__(self, keys: Keys, states: Floats, transitions: Doubles) -> None:
        self.keys = keys
        self._states = np.pad(states, ((0, 1), (0, 0)))  # a last row of zeros, for unknown keys
        self.chain = Chain(transitions, np.zeros(len(transitions)), np.zeros(len(transitions)))
        self._slots = _hash_table(keys, 1 << (4 * len(keys) + 1).bit_length())

    def emissions(self, keys: Keys) -> Floats:
        return _add_up(_look_up(keys, self._slots, self.keys), self._states)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, keys=self.keys, states=self._states[:-1], transitions=self.chain.transitions)

    @classmethod
    def load(cls, path: Path) -> "Weights":
        with np.load(path) as arrays:
            keys, states, transitions = arrays["keys"], arrays["states"], arrays["transitions"]
        if states.shape != (len(keys), len(transitions)):
            raise ValueError("the weights' shapes disagree")
        return cls(keys, states, transitions)


@jit
def _hash_table(keys: Keys, size: int) -> Rows:
    """Open addressing. The keys are hashes already, so their low bits serve as slots."""
    slots = np.full(size, len(keys), np.uint32)
    for row in range(len(keys)):
        slot = np.int64(keys[row]) & (size - 1)
        while slots[slot] < len(keys):
            slot = (slot + 1) & (size - 1)
        slots[slot] = row
    return slots


@jit
def _look_up(keys: Keys, slots: Rows, known: Keys) -> Rows:
    """Each key's row, or `len(known)` if it has none. Blank lines fill the count up to a multiple of four."""
    rows = np.full(((len(keys) + 3) // 4 * 4, keys.shape[1]), len(known), np.uint32)
    mask = np.uint64(len(slots) - 1)
    for line in range(len(keys)):
        for at in range(keys.shape[1]):  # with no branch in this pass, its cache misses overlap
            rows[line, at] = slots[keys[line, at] & mask]
        for at in range(keys.shape[1]):
            key = slot = keys[line, at]
            row = rows[line, at]
            while row < len(known) and known[row] != key:
                slot += np.uint64(1)
                row = slots[slot & mask]
            rows[line, at] = row
    return rows


@jit
def _add_up(rows: Rows, states: Floats) -> Floats:
    emissions = np.zeros((rows.shape[1], states.shape[1]), np.float32)
    for line in range(0, len(rows), 4):  # four at a time is five times faster than one
        for at in range(rows.shape[1]):
            a, b, c, d = rows[line, at], rows[line + 1, at], rows[line + 2, at], rows[line + 3, at]
            for tag in range(states.shape[1]):
                emissions[at, tag] += states[a, tag] + states[b, tag] + states[c, tag] + states[d, tag]
    return emissions
