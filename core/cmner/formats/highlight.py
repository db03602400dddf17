"""What the terminal and the page share: a note cut into runs, and how an entity is set apart."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cmner.document import Document, Entity

COLOURS = 9
_DEFAULT_LABELS = ("symptom", "body", "disease", "family", "surgery", "medication", "progress", "lab", "imaging")


class Run(NamedTuple):
    text: str
    #: The entity that starts last among those over the run, and how many they are.
    entity: Entity | None
    depth: int
    #: The entities that end with the run.
    ending: list[Entity]


def runs(document: Document) -> Iterator[Run]:
    """Cuts at every entity's ends, so that nested and overlapping ones all show."""
    waiting = sorted(document.entities, key=lambda entity: (-entity.start, entity.end))
    ends: dict[int, list[Entity]] = {}
    for entity in waiting:
        ends.setdefault(entity.end, []).append(entity)
    opened: list[Entity] = []
    depth = 0
    for start, end in pairwise(sorted({0, len(document.text), *ends, *(entity.start for entity in waiting)})):
        while waiting and waiting[-1].start == start:
            opened.append(waiting.pop())
            depth += 1
        while opened and opened[-1].end <= start:
            opened.pop()
        ending = ends.get(end, [])
        yield Run(document.text[start:end], opened[-1] if opened else None, depth, ending)
        depth -= len(ending)


def qualifiers(entity: Entity) -> list[str]:
    """What keeps this from being a plain finding of the patient's."""
    return [value for value in (entity.assertion, entity.experiencer) if value not in (None, "present", "patient")]


class Palette(dict[str, int]):
    """A colour's number for each label. The default labels always have the same; others take them in turn."""

    def __missing__(self, label: str) -> int:
        self[label] = _DEFAULT_LABELS.index(label) if label in _DEFAULT_LABELS else len(self) % COLOURS
        return self[label]


def facts(document: Document) -> list[str]:
    named = ((name, getattr(document, name)) for name in ("patient", "encounter", "date", "type"))
    return [f"{name} {value}" for name, value in named if value]
