"""How much of a score is the luck of the test notes: bootstrap intervals and paired permutation tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
#: Models by index, as (before, after). Several pairs stand for their mean difference.
Contrast = Sequence[tuple[int, int]]

ROUNDS = 10_000
ALPHA = 0.05
#: Rounds are drawn in blocks of about this many numbers, so that memory doesn't grow with the corpus.
BLOCK = 1_000_000


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Interval):
    p: float
    #: After Holm's correction for the other differences tested with it.
    adjusted_p: float
    significant: bool


class Resampler:
    """`counts[unit, model]` is (matched, predicted + gold) for one independent unit: a patient or a note.

    Every model sees the same draws, which makes differences paired.
    """

    def __init__(self, counts: Array, seed: int) -> None:
        self._counts = counts
        self._seed = abs(seed)
        self._totals: Array = counts.sum(axis=0)
        self._f1 = _f1(self._totals)
        self._resampled = _f1(self._weighted_totals(_with_replacement))

    def interval(self, model: int) -> Interval:
        return Interval(float(self._f1[model]), *_bounds(self._resampled[:, model]))

    def differences(self, contrasts: Sequence[Contrast]) -> list[Difference]:
        """Two-sided tests of one family of contrasts.

        If two models are alike, swapping their answers on any unit changes nothing but luck. Unlike a bootstrap test,
        this stays honest on a handful of notes.
        """
        if not contrasts:
            return []
        swapped = self._weighted_totals(_coin_flips)
        kept = self._totals - swapped
        intervals, tested, questions = [], {}, []
        for contrast in contrasts:
            before, after = np.transpose(contrast)
            observed = float((self._f1[after] - self._f1[before]).mean())
            chance = _f1(kept[:, after] + swapped[:, before]) - _f1(kept[:, before] + swapped[:, after])
            as_large = np.count_nonzero(np.abs(chance.mean(axis=1)) >= abs(observed) - 1e-12)
            intervals.append(
                (observed, *_bounds((self._resampled[:, after] - self._resampled[:, before]).mean(axis=1)))
            )
            # A constant feature's rows copy other rows. Asking one question twice must not cost power.
            questions.append(chance.tobytes())
            if chance.any():
                tested[questions[-1]] = float((as_large + 1) / (ROUNDS + 1))
        adjusted = dict(zip(tested, holm(list(tested.values())), strict=True))
        return [
            Difference(*interval, tested.get(key, 1.0), adjusted.get(key, 1.0), adjusted.get(key, 1.0) < ALPHA)
            for interval, key in zip(intervals, questions, strict=True)
        ]

    def _weighted_totals(self, draw: Callable[[np.random.Generator, int, int], NDArray[np.int64]]) -> Array:
        random = np.random.default_rng(self._seed)
        units = len(self._counts)
        flat = self._counts.reshape(units, -1)
        step = max(1, BLOCK // units)
        blocks = [draw(random, min(step, ROUNDS - done), units) @ flat for done in range(0, ROUNDS, step)]
        return np.concatenate(blocks).reshape(ROUNDS, -1, 2)


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
    return adjusted


def _with_replacement(random: np.random.Generator, rounds: int, units: int) -> NDArray[np.int64]:
    drawn = random.integers(units, size=(rounds, units)) + units * np.arange(rounds)[:, None]
    return np.bincount(drawn.ravel(), minlength=rounds * units).reshape(rounds, units)


def _coin_flips(random: np.random.Generator, rounds: int, units: int) -> NDArray[np.int64]:
    return random.integers(2, size=(rounds, units))


def _f1(totals: Array) -> Array:
    return 2 * totals[..., 0] / np.maximum(totals[..., 1], 1)


def _bounds(samples: Array) -> tuple[float, float]:
    low, high = np.quantile(samples, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)
