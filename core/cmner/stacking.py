"""Learns, from dev notes, how far to trust a span given which models found it and how sure they were."""

from collections.abc import Sequence
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

SHARED_PENALTY = 1.0
LABEL_PENALTY = 30.0
NEWTON_STEPS = 15


class Stacker:
    """Logistic regression. Each label's weights are held near shared ones, so a rare label borrows from the rest."""

    def __init__(self, weights: dict[str, list[float]]) -> None:
        self.weights = weights

    @classmethod
    def fit(cls, evidence: Doubles, labels: NDArray[Any], right: NDArray[np.bool_], known: list[str]) -> "Stacker":
        width = evidence.shape[1]
        rows = [np.flatnonzero(labels == label) for label in known]
        weights = np.zeros((1 + len(known), width))
        penalty = np.repeat([SHARED_PENALTY] + [LABEL_PENALTY] * len(known), width)
        for _ in range(NEWTON_STEPS):
            gradient, hessian = penalty * weights.ravel(), np.diag(penalty)
            for block, selected in enumerate(rows, 1):
                x = evidence[selected]
                p = _sigmoid(x @ (weights[0] + weights[block]))
                places = np.r_[:width, block * width : (block + 1) * width]
                gradient[places] += np.tile(x.T @ (p - right[selected]), 2)
                hessian[np.ix_(places, places)] += np.tile(x.T * (p * (1 - p)) @ x, (2, 2))
            weights -= np.linalg.solve(hessian, gradient).reshape(weights.shape)
        return cls(dict(zip(known, (weights[0] + weights[1:]).round(6).tolist(), strict=True)))

    def probability(self, evidence: Sequence[float], label: str) -> float:
        """Weights that were saved without the last kinds of evidence ignore those."""
        return float(_sigmoid(sum(map(mul, self.weights[label], evidence))))


def _sigmoid(x: Doubles | float) -> Any:
    return 0.5 + 0.5 * np.tanh(x / 2)
