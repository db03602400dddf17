"""A trained CRF's weights, as tables that tagging reads without CRFsuite."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cmner.decoding import Chain, Doubles, Floats
from cmner.jit import jit
from cmner_crf.templates import Keys

Slots = NDArray[np.int32]


class Weights:
    """`states[i]` holds the score that the feature `keys[i]` gives each tag."""

    def __init__(self, keys: Keys, states: Floats, transitions: Doubles) -> None:
        self.keys, self.states = keys, states
        self.chain = Chain(transitions, np.zeros(len(transitions)), np.zeros(len(transitions)))
        self._slots = _hash_table(keys, 1 << (4 * len(keys) + 1).bit_length())

    def emissions(self, keys: Keys) -> Floats:
        return _emissions(keys, self._slots, self.keys, self.states)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, keys=self.keys, states=self.states, transitions=self.chain.transitions)

    @classmethod
    def load(cls, path: Path) -> "Weights":
        with np.load(path) as arrays:
            keys, states, transitions = arrays["keys"], arrays["states"], arrays["transitions"]
        if states.shape != (len(keys), len(transitions)):
            raise ValueError("the weights' shapes disagree")
        return cls(keys, states, transitions)


@jit
def _hash_table(keys: Keys, size: int) -> Slots:
    """Open addressing. The keys are hashes already, so their low bits serve as slots."""
    slots = np.full(size, -1, np.int32)
    for row in range(len(keys)):
        slot = np.int64(keys[row]) & (size - 1)
        while slots[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        slots[slot] = row
    return slots


@jit
def _emissions(keys: Keys, slots: Slots, known: Keys, states: Floats) -> Floats:
    emissions = np.zeros((keys.shape[1], states.shape[1]), np.float32)
    mask = len(slots) - 1
    for at in range(keys.shape[1]):
        for line in range(keys.shape[0]):
            key = keys[line, at]
            slot = np.int64(key) & mask
            while slots[slot] >= 0 and known[slots[slot]] != key:
                slot = (slot + 1) & mask
            row = slots[slot]
            if row >= 0:
                for tag in range(states.shape[1]):
                    emissions[at, tag] += states[row, tag]
    return emissions
