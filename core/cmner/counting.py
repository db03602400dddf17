"""A corpus's counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from cmner.document import Document, outermost

NO_TYPE = "(no type)"


@dataclass(frozen=True)
class Counts:
    notes: int
    patients: int
    characters: int
    entities: int
    #: The entities that a tagger with one tag a character must leave out.
    overlapping: int
    labels: dict[str, int]


def count(notes: Sequence[Document]) -> Counts:
    labels = Counter(entity.label for note in notes for entity in note.entities)
    return Counts(
        notes=len(notes),
        patients=len(patients_of(notes)),
        characters=sum(len(note.text) for note in notes),
        entities=labels.total(),
        overlapping=labels.total() - sum(len(outermost(note.entities)) for note in notes),
        labels=dict(sorted(labels.items())),
    )


def count_by_type(notes: Sequence[Document]) -> dict[str, Counts]:
    return {name: count([notes[index] for index in indices]) for name, indices in by_type(notes).items()}


def by_type(notes: Sequence[Document]) -> dict[str, list[int]]:
    """The positions of each type's notes, or nothing where the type doesn't tell notes apart."""
    positions = defaultdict(list)
    for index, note in enumerate(notes):
        positions[note.type or NO_TYPE].append(index)
    return dict(sorted(positions.items())) if len(positions) > 1 else {}


def patients_of(notes: Sequence[Document]) -> set[str]:
    return {note.patient for note in notes if note.patient}
