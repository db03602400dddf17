"""The spans that several models propose for one note, and the evidence for each."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cmner.document import Document, Entity

_OPENING, _CLOSING, _CLAUSE_END = re.compile(r"[(\[（［【]"), re.compile(r"[)\]）］】]"), re.compile("[,;，；。]")


class Candidate(NamedTuple):
    """A span, the score of each member that found it, and what the stacker weighs."""

    entity: Entity
    scores: dict[int, float | None]
    #: Saved weights follow this order, so a new kind goes at the end.
    evidence: list[float]


def candidates(answers: Sequence[Document]) -> list[Candidate]:
    """`answers` has each member's copy of the note."""
    entities: dict[tuple[int, int, str], Entity] = {}
    scores: dict[tuple[int, int, str], dict[int, float | None]] = defaultdict(dict)
    for member, note in enumerate(answers):
        for entity in note.entities:
            key = entity.key
            if key not in entities or entity.name or entity.code:
                entities[key] = entity
            scores[key][member] = entity.score
    covered = [{at for entity in note.entities for at in range(entity.start, entity.end)} for note in answers]
    found = []
    for key, entity in entities.items():
        evidence = [1.0]
        for member, taken in enumerate(covered):
            if member in scores[key]:
                score = scores[key][member]
                sure = min(max(1.0 if score is None else score, 0.02), 0.995)
                evidence += [1.0, math.log(sure / (1 - sure)) / 2, 0.0]
            else:  # a rival span says more against it than silence does
                evidence += [0.0, 0.0, float(not taken.isdisjoint(range(entity.start, entity.end)))]
        found.append(Candidate(entity, scores[key], evidence + _shape(entity, answers[0].text)))
    return found


def _shape(entity: Entity, note: str) -> list[float]:
    """What a tagger, which sees one character at a time, judges badly: the span as a whole."""
    text = entity.text
    return [
        math.log(len(text)) / 2,
        len(_OPENING.findall(text)) != len(_CLOSING.findall(text)),
        _CLAUSE_END.search(text) is not None,
        text != text.strip(),
        not note[entity.start - 1 : entity.start].isalnum(),
        not note[entity.end : entity.end + 1].isalnum(),
    ]
