"""Finds the faults in a corpus that make scores misleading."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

from cmner.counting import Counts, count, count_by_type, patients_of
from cmner.document import Document, Entity, outermost

Splits = Mapping[str, Sequence[Document]]

#: The most entities in a row that are compared with a mention marked whole.
MAX_PARTS = 4


@dataclass(frozen=True)
class Place:
    split: str
    #: Counted from 1, as a note may have no id.
    note: int
    id: str | None
    start: int | None = None
    end: int | None = None

    def __str__(self) -> str:
        name = f"note {self.note}" if self.id is None else self.id
        # A note without an id of its own is read as FILE:LINE.
        where = name if name.startswith(f"{self.split}:") else f"{self.split}, {name}"
        return where if self.start is None else f"{where}, {self.start}-{self.end}"


@dataclass
class Marking:
    """One way in which a mention is marked: whole, or as several entities in a row."""

    #: The text and label of each entity.
    parts: tuple[tuple[str, str], ...]
    first: Place
    count: int = 0

    def __str__(self) -> str:
        parts = [f"{text} ({label})" if len(self.parts) > 1 else label for text, label in self.parts]
        return f"{self.count:,} × {' + '.join(parts)}"


@dataclass(frozen=True)
class Inconsistency:
    mention: str
    #: The commonest first.
    markings: list[Marking]


@dataclass(frozen=True)
class Duplicate:
    """Notes of one split that have the same text."""

    places: list[Place]
    same_entities: bool


@dataclass(frozen=True)
class Findings:
    """Only `inconsistent` holds note text."""

    splits: dict[str, Counts]
    types: dict[str, Counts]
    inconsistent: list[Inconsistency]
    white_space: list[Place]
    duplicate_entities: list[Place]
    duplicate_notes: list[Duplicate]
    leaks: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def check(splits: Splits) -> Findings:
    return Findings(
        splits={name: count(notes) for name, notes in splits.items()},
        types=count_by_type([note for notes in splits.values() for note in notes]),
        inconsistent=_inconsistent(splits),
        white_space=[
            Place(split, number, note.id, entity.start, entity.end)
            for split, number, note in _numbered(splits)
            for entity in note.entities
            if entity.text != entity.text.strip()
        ],
        duplicate_entities=[
            Place(split, number, note.id, start, end)
            for split, number, note in _numbered(splits)
            for (start, end, _), times in Counter(entity.key for entity in note.entities).items()
            if times > 1
        ],
        duplicate_notes=_duplicate_notes(splits),
        leaks=leaks(splits),
    )


def leaks(splits: Splits) -> list[str]:
    """One sentence, without note text, for each pair of splits that shares notes or patients."""
    texts = {name: {_wording(note) for note in notes} - {""} for name, notes in splits.items()}
    patients = {name: patients_of(notes) for name, notes in splits.items()}
    sentences = []
    for first, second in combinations(splits, 2):
        sizes = {"note": len(texts[first] & texts[second]), "patient": len(patients[first] & patients[second])}
        shared = " and ".join(f"{size:,} {noun}{'s' * (size > 1)}" for noun, size in sizes.items() if size)
        if shared:
            sentences.append(f"{first} and {second} share {shared}, so scores across them may be too high")
    return sentences


def foreign_labels(gold: Sequence[Document], predictions: Splits) -> list[str]:
    """One sentence for each set of predictions with labels that the gold lacks: often another corpus's label set."""
    known = {entity.label for note in gold for entity in note.entities}
    return [
        f"{name} has labels that the gold doesn't, which count as errors: {', '.join(sorted(foreign))}"
        for name, notes in predictions.items()
        if (foreign := {entity.label for note in notes for entity in note.entities} - known)
    ]


def _inconsistent(splits: Splits) -> list[Inconsistency]:
    """Those with the most occurrences outside their commonest marking come first."""
    whole = {entity.text for _, _, note in _numbered(splits) for entity in note.entities}
    found: dict[str, dict[tuple[tuple[str, str], ...], Marking]] = defaultdict(dict)
    for split, number, note in _numbered(splits):
        for run in _runs(note):
            start, end = run[0].start, run[-1].end
            if (mention := note.text[start:end]) in whole:
                parts = tuple((entity.text, entity.label) for entity in run)
                if parts not in found[mention]:
                    found[mention][parts] = Marking(parts, Place(split, number, note.id, start, end))
                found[mention][parts].count += 1
    inconsistent = [
        Inconsistency(mention, sorted(markings.values(), key=lambda marking: -marking.count))
        for mention, markings in found.items()
        if len(markings) > 1
    ]
    return sorted(inconsistent, key=lambda each: -sum(marking.count for marking in each.markings[1:]))


def _runs(note: Document) -> Iterator[list[Entity]]:
    """Each entity alone, and each row of touching ones. Parts nested in a longer entity are no rival to it."""
    yield from ([entity] for entity in note.entities)
    outer = outermost(note.entities)
    for first in range(len(outer)):
        for last in range(first + 1, min(first + MAX_PARTS, len(outer))):
            if outer[last - 1].end != outer[last].start:
                break
            yield outer[first : last + 1]


def _duplicate_notes(splits: Splits) -> list[Duplicate]:
    copies = defaultdict(list)
    for split, number, note in _numbered(splits):
        if wording := _wording(note):
            copies[split, wording].append((Place(split, number, note.id), note))
    # White space moves offsets, so entities are compared by their text.
    return [
        Duplicate(
            [place for place, _ in same],
            len({tuple(sorted((entity.text, entity.label) for entity in note.entities)) for _, note in same}) == 1,
        )
        for same in copies.values()
        if len(same) > 1
    ]


def _numbered(splits: Splits) -> Iterator[tuple[str, int, Document]]:
    return ((split, number, note) for split, notes in splits.items() for number, note in enumerate(notes, 1))


def _wording(note: Document) -> str:
    """What two copies of a note have in common: exports differ in white space."""
    return "".join(note.text.split())
