"""Decides between the spans that several models propose for one note."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from cmner.document import Entity, without_overlaps
from cmner.stacking import Stacker

# The best cut-off for F1 is half the F1 that can be reached, so a little under one half.
THRESHOLD = 0.43


class Candidate(NamedTuple):
    """A span, the score of each member that found it, and what the stacker weighs."""

    entity: Entity
    scores: dict[int, float]
    evidence: list[float]


def candidates(proposals: Sequence[list[Entity]]) -> list[Candidate]:
    """`proposals` has each member's entities. One with no score counts as certain."""
    entities: dict[tuple[int, int, str], Entity] = {}
    scores: dict[tuple[int, int, str], dict[int, float]] = defaultdict(dict)
    for member, proposed in enumerate(proposals):
        for entity in proposed:
            if entity.key not in entities or entity.name or entity.code:
                entities[entity.key] = entity
            scores[entity.key][member] = 1.0 if entity.score is None else entity.score
    covered = [{at for entity in proposed for at in range(entity.start, entity.end)} for proposed in proposals]
    found = []
    for key, entity in entities.items():
        evidence = [1.0]
        for member, taken in enumerate(covered):
            if member in scores[key]:
                sure = min(max(scores[key][member], 0.02), 0.995)
                evidence += [1.0, math.log(sure / (1 - sure)) / 2, 0.0]
            else:  # a rival span says more against it than silence does
                evidence += [0.0, 0.0, float(not taken.isdisjoint(range(entity.start, entity.end)))]
        found.append(Candidate(entity, scores[key], evidence))
    return found


@dataclass
class Rule:
    """`labels` has each member's, or none where it doesn't say. A label that nothing else settles goes to a vote."""

    labels: list[list[str]]
    stacker: Stacker | None = None
    #: The member that alone decides the labels that it has.
    best: int | None = None

    def decide(self, found: list[Candidate]) -> list[Entity]:
        """Of overlapping spans, it keeps the better supported, then the surer, the longer, and the earlier."""
        ranked = []
        for candidate in found:
            support, score = self._weigh(candidate)
            if support:
                entity = candidate.entity
                ranked.append(((-support, -score, entity.start - entity.end, entity.key), entity, score))
        ranked.sort(key=lambda item: item[0])
        return without_overlaps(replace(entity, score=round(score, 4)) for _, entity, score in ranked)

    def _weigh(self, candidate: Candidate) -> tuple[float, float]:
        """Its support, which is 0 if it is refused, and its score."""
        label, scores = candidate.entity.label, candidate.scores
        if self.stacker and label in self.stacker.weights:
            probability = self.stacker.probability(candidate.evidence, label)
            return probability * (probability >= THRESHOLD), probability
        voters = {member for member, labels in enumerate(self.labels) if label in labels or not labels} | set(scores)
        if self.best in voters:
            return 2.0 * (self.best in scores), scores.get(self.best, 0.0)
        share = len(scores) / len(voters)
        return share * (share >= 0.5), sum(scores.values()) / len(voters)
