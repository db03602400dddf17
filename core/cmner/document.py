"""Notes and the entities in them."""

import hashlib
from collections.abc import Iterable
from typing import Any

import msgspec

from cmner.errors import CmnerError

MAX_NOTE_LENGTH = 1_000_000

NOTE_TYPES = {"现病史": "current", "既往史": "past", "病例特点": "case", "病史特点": "case", "家族史": "family"}


class Entity(msgspec.Struct, gc=False):
    """A labelled span. Offsets count code points and the end is exclusive, so `text == note.text[start:end]`."""

    start: int
    end: int
    label: str
    text: str = ""
    score: float | None = None
    assertion: str | None = None
    experiencer: str | None = None
    section: str | None = None
    cue: str | None = None
    name: str | None = None
    code: str | None = None

    @property
    def key(self) -> tuple[int, int, str]:
        """What strict scoring compares."""
        return self.start, self.end, self.label


class Document(msgspec.Struct):
    """One note. Its entities may nest or overlap."""

    text: str
    id: str | None = None
    type: str | None = None
    patient: str | None = None
    encounter: str | None = None
    date: str | None = None
    meta: dict[str, Any] = {}
    entities: list[Entity] = []

    def __post_init__(self) -> None:
        if len(self.text) > MAX_NOTE_LENGTH:
            raise CmnerError(f"a note has {len(self.text):,} characters; the limit is {MAX_NOTE_LENGTH:,}")
        for entity in self.entities:
            if not 0 <= entity.start < entity.end <= len(self.text):
                raise CmnerError(
                    f"the span {entity.start}-{entity.end} is empty or outside its text of {len(self.text)} characters"
                )
            covered = self.text[entity.start : entity.end]
            if not entity.text:
                entity.text = covered
            elif entity.text != covered:
                raise CmnerError(f"the entity at {entity.start}-{entity.end} has another text than the note has there")

    def with_entities(self, entities: list[Entity]) -> "Document":
        """A copy that has these entities instead, checked against the text."""
        return Document(self.text, self.id, self.type, self.patient, self.encounter, self.date, self.meta, entities)

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def digest(self) -> str:
        """Identifies the note, whichever file it came from, without holding its text."""
        content = f"{self.patient or ''}\0{self.text}".encode(errors="surrogatepass")
        return hashlib.blake2b(content, digest_size=8).hexdigest()


def checksum(documents: Iterable[Document]) -> str:
    """A SHA-256 of all that training or scoring sees of these notes."""
    total = hashlib.sha256()
    for document in documents:
        total.update(msgspec.json.encode([document.digest(), document.type, [e.key for e in document.entities]]))
    return total.hexdigest()


def without_overlaps(entities: Iterable[Entity]) -> list[Entity]:
    """Keeps each entity that touches none kept before it, and returns them in text order."""
    taken: set[int] = set()
    kept = []
    for entity in entities:
        span = range(entity.start, entity.end)
        if taken.isdisjoint(span):
            taken.update(span)
            kept.append(entity)
    return sorted(kept, key=lambda entity: entity.start)


def outermost(entities: Iterable[Entity]) -> list[Entity]:
    """The entities that one tag a character can express: where two overlap, the longer, then the earlier."""
    return without_overlaps(sorted(entities, key=lambda entity: (entity.start - entity.end, entity.key)))
