"""Decides between the spans that several models propose for one note."""

from dataclasses import dataclass

from msgspec.structs import replace

from cmner.candidates import Candidate
from cmner.document import Entity, without_overlaps
from cmner.stacking import Stacker

# The best cut-off for F1 is half the F1 that can be reached, so a little under one half.
THRESHOLD = 0.43
# A match with no score yields to a tagger that is sure of another span, and half of the members still carry a vote.
UNSCORED = 0.9


@dataclass
class Rule:
    """`labels` has each member's, or none where it doesn't say. A label that nothing else settles goes to a vote."""

    labels: list[list[str]]
    stacker: Stacker | None = None
    #: The member that alone decides the labels that it has.
    best: int | None = None
    #: Whether members propose every likely span and vote with its probability, or cast a whole vote for each answer.
    soft: bool = False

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
        label = candidate.entity.label
        if self.stacker and label in self.stacker.weights:
            probability = self.stacker.probability(candidate.evidence, label)
            return probability * (probability >= THRESHOLD), probability
        unscored = UNSCORED if self.soft else 1.0
        scores = {member: unscored if score is None else score for member, score in candidate.scores.items()}
        voters = {member for member, labels in enumerate(self.labels) if label in labels or not labels} | set(scores)
        if self.best in voters:
            return 2.0 * (self.best in scores), scores.get(self.best, 0.0)
        mean = sum(scores.values()) / len(voters)
        if self.soft:
            return mean * (mean >= THRESHOLD), mean
        share = len(scores) / len(voters)
        return share * (share >= 0.5), mean
