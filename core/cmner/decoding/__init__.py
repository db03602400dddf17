"""The constrained decoder that every tagger shares: the best valid tags, and a probability for each entity."""

from cmner.batch import Batch, Ints
from cmner.decoding.chain import FORBIDDEN, Chain, Doubles, Floats, best_path
from cmner.decoding.lattice import Lattice
from cmner.document import Entity
from cmner.tagging import TagSet

__all__ = ["FORBIDDEN", "Chain", "Decoder", "Doubles", "Floats", "Lattice", "best_path"]

UNLIKELY = 0.02


class Decoder:
    def __init__(self, tags: TagSet, chain: Chain) -> None:
        self.tags = tags
        self.chain = chain.constrained(tags)

    def decode(self, batch: Batch, emissions: Floats) -> list[list[Entity]]:
        path = best_path(self.chain, emissions, batch.offsets)
        starts, ends = self.tags.spans(path)
        lattice = Lattice(self.chain, emissions, batch.offsets)
        scores = lattice.span_probabilities(path, starts, ends, self.tags.continues)
        return self._entities(batch, starts, ends, path[starts], scores)

    def propose(self, batch: Batch, emissions: Floats) -> list[list[Entity]]:
        """Every span that has a fair chance, with that chance as its score. They may overlap."""
        return self._entities(batch, *Lattice(self.chain, emissions, batch.offsets).likely_spans(self.tags, UNLIKELY))

    def _entities(self, batch: Batch, starts: Ints, ends: Ints, firsts: Ints, scores: Doubles) -> list[list[Entity]]:
        labels = map(self.tags.labels.__getitem__, self.tags.label_of[firsts].tolist())
        return batch.entities(starts, ends, labels, scores.clip(0, 1).round(4).tolist())
