"""What one entity says about its patient, and the evidence for that."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cmner.document import Document, Entity
from cmner.patients.names import Column, Names

#: What a cell can hold. Of a row's mentions, the one that comes first here decides.
CELLS = ("present", "possible", "absent")
# The evidence shows at most this much of a sentence on each side of its mention.
SENTENCE_REACH = 120

_SENTENCE_END = re.compile(r"[。！!；;\r\n]")
_BETWEEN_SITE_AND_SYMPTOM = re.compile(r"[^\W伴并后时致及和或与]{0,6}")
_BETWEEN_SITES = re.compile(r"[、及和与或]|以及")
_ALLERGY_FOLLOWS = re.compile(r"[^,，。;；\r\n]{0,20}(?:[过過]敏|皮[试試])")


class Mention(NamedTuple):
    """A line of the evidence, less what its row and column say."""

    note: str
    date: str | None
    section: str | None
    start: int
    end: int
    text: str
    assertion: str | None
    experiencer: str | None
    cue: str | None
    #: Why it doesn't count towards its cell, if it doesn't.
    ignored: str | None
    sentence: str


def with_sites(note: Document) -> Iterator[tuple[Entity, list[Entity]]]:
    """The entities in text order, each symptom with the `body` entities that lead up to it: 颜面及双下肢无水肿."""
    sites: list[Entity] = []
    for entity in sorted(note.entities, key=lambda entity: entity.key):
        pattern = _BETWEEN_SITES if entity.label == "body" else _BETWEEN_SITE_AND_SYMPTOM
        if sites and not (sites[-1].end <= entity.start and pattern.fullmatch(note.text, sites[-1].end, entity.start)):
            sites = []
        yield entity, sites if entity.label == "symptom" else []
        if entity.label == "body":
            sites.append(entity)
        else:
            sites = []


def mentions_of(
    note: Document, note_id: str, entity: Entity, sites: list[Entity], names: Names
) -> Iterator[tuple[Column, Mention]]:
    text, start, end = note.text, entity.start, entity.end
    before = _SENTENCE_END.split(text[max(0, start - SENTENCE_REACH) : start])[-1]
    after = _SENTENCE_END.split(text[end : end + SENTENCE_REACH], 1)[0]
    mention = Mention(
        note_id, note.date, entity.section, start, end, entity.text, entity.assertion, entity.experiencer, entity.cue,
        _why_ignored(entity, text), (before + entity.text + after).strip(),
    )  # fmt: skip
    plain = names.column(entity.label, entity.text, entity.name, entity.code)
    sited = {names.column(entity.label, names.column("body", s.text, s.name).name + plain.name) for s in sites}
    for column in sorted(sited):
        yield column, mention
    # Oedema of the legs is oedema, but its absence there says nothing of the face.
    elsewhere = sited and entity.assertion == "absent" and not mention.ignored
    yield plain, mention._replace(ignored="denied at one site") if elsewhere else mention


def _why_ignored(entity: Entity, text: str) -> str | None:
    if entity.experiencer != "patient":
        return entity.experiencer
    if entity.assertion not in CELLS:
        return entity.assertion
    if entity.assertion == "absent" and entity.label == "medication" and _ALLERGY_FOLLOWS.match(text, entity.end):
        return "denied allergy"  # which says nothing of taking the drug
    return None
