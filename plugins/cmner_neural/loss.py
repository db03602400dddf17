"""The CRF's negative log-likelihood, from the core's compiled forward-backward."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cmner.batch import Ints
from cmner.decoding import FORBIDDEN, Chain, Lattice


class CrfLoss(torch.autograd.Function):
    """Summed over pieces laid end to end. Each gradient is an expected count less the gold count."""

    @staticmethod
    def forward(
        context: Any,
        emissions: Tensor,
        transitions: Tensor,
        start: Tensor,
        end: Tensor,
        tags: Ints,
        offsets: Ints,
        allowed: NDArray[np.bool_],
    ) -> Tensor:
        scores = emissions.detach().cpu().numpy()
        free = Chain(*(part.detach().cpu().double().numpy() for part in (transitions, start, end)))
        # The ends stay free, since a piece may begin or end within an entity.
        lattice = Lattice(free._replace(transitions=np.where(allowed, free.transitions, FORBIDDEN)), scores, offsets)
        firsts, lasts = offsets[:-1], offsets[1:] - 1
        places, followed = np.arange(len(tags)), np.setdiff1d(np.arange(len(tags)), lasts)
        pairs = np.zeros_like(free.transitions)
        np.add.at(pairs, (tags[followed], tags[followed + 1]), 1)
        excess = lattice.marginals()
        excess[places, tags] -= 1
        gradients = excess, lattice.expected_transitions() - pairs, excess[firsts].sum(0), excess[lasts].sum(0)
        context.gradients = [torch.from_numpy(gradient).float().to(emissions.device) for gradient in gradients]
        gold = scores[places, tags].sum(dtype=np.float64) + (pairs * free.transitions).sum()
        gold += free.start[tags[firsts]].sum() + free.end[tags[lasts]].sum()
        return emissions.new_tensor(float(lattice.log_partition() - gold))

    @staticmethod
    def backward(context: Any, *scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale[0] for gradient in context.gradients), None, None, None
