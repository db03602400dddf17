"""The pituitary paper's clean-up: it splits entities that ran together across ? or +."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from cmner.document import Document, Entity
from cmner.tagging import trimmed

MARKS = {"?": "?", "？": "?", "+": "+", "＋": "+"}


def marks_within(notes: Iterable[Document]) -> dict[str, str]:
    """For each label, the marks that its annotators keep inside an entity."""
    marks: dict[str, set[str]] = defaultdict(set)
    for note in notes:
        for entity in note.entities:
            marks[entity.label].update(MARKS[character] for character in MARKS.keys() & entity.text[1:-1])
    return {label: "".join(sorted(found)) for label, found in sorted(marks.items())}


def split(entity: Entity, kept_whole: Mapping[str, str]) -> list[Entity]:
    """The entity's parts. A label that no training note has gives no grounds to split."""
    text = entity.text
    if entity.label not in kept_whole or MARKS.keys().isdisjoint(text[1:-1]):
        return [entity]
    cuts = [
        at for at in range(1, len(text) - 1) if text[at] in MARKS and MARKS[text[at]] not in kept_whole[entity.label]
    ]
    if not cuts:
        return [entity]
    spans = zip([0] + [at + 1 for at in cuts], [*cuts, len(text)], strict=True)
    return [
        trimmed(Entity(entity.start + start, entity.start + end, entity.label, text[start:end], entity.score))
        for start, end in spans
        if text[start:end].strip(" " + "".join(MARKS))
    ]
