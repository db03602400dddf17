"""Sorts a note's errors into kinds, so that each gold and each predicted entity is counted once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from cmner.document import Entity
from cmner.evaluation import overlap_pairs

KINDS = ("boundary", "label", "missed", "spurious")

# In turn, each step pairs overlapping entities that are still free and that agree on its key.
_STEPS: tuple[tuple[str, Callable[[Entity], Hashable]], ...] = (
    ("correct", lambda entity: entity.key),
    ("label", lambda entity: (entity.start, entity.end)),
    ("boundary", lambda entity: entity.label),
    ("label", lambda entity: None),
)


class Outcome(NamedTuple):
    #: "correct", or one of `KINDS`.
    kind: str
    gold: Entity | None
    predicted: Entity | None


def outcomes(gold: Iterable[Entity], predicted: Iterable[Entity]) -> list[Outcome]:
    free = [sorted(side, key=lambda entity: entity.key) for side in (gold, predicted)]
    found = []
    for kind, key in _STEPS:
        alike: dict[Hashable, tuple[list[Entity], list[Entity]]] = defaultdict(lambda: ([], []))
        for side, entities in enumerate(free):
            for entity in entities:
                alike[key(entity)][side].append(entity)
        free = [[], []]
        for group in alike.values():
            pairs = overlap_pairs(*([(e.start, e.end) for e in side] for side in group)) if all(group) else []
            found += [Outcome(kind, group[0][expected], group[1][given]) for expected, given in pairs]
            for side, entities in enumerate(group):
                paired = {pair[side] for pair in pairs}
                free[side] += [entity for index, entity in enumerate(entities) if index not in paired]
    found += [Outcome("missed", entity, None) for entity in free[0]]
    return found + [Outcome("spurious", None, entity) for entity in free[1]]
