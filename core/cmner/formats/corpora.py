"""The JSON formats: cmner's own, CCKS 2019, CMeEE, CLUENER, doccano and Label Studio."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, convert

from cmner.document import Document, Entity
from cmner.errors import CmnerError
from cmner.formats import jsonl, labelstudio
from cmner.formats.columns import Columns
from cmner.formats.source import Records, Source
from cmner.formats.spans import ASTRAL, EXCLUSIVE, INCLUSIVE, UTF16, Aligner, Counting, Span
from cmner.formats.text import TextFile

Record = dict[str, Any]


class _Ccks(Struct):
    start_pos: int
    end_pos: int
    label_type: str


class _Cmeee(Struct):
    start_idx: int
    end_idx: int
    type: str
    entity: str | None = None


class _Doccano(Struct):
    start_offset: int
    end_offset: int
    label: str | int


def _own_entities(record: Record) -> list[Entity]:
    entities = convert(record.get("entities") or [], list[Entity], strict=False)
    for entity in entities:
        entity.label = entity.label.strip()
        if not entity.label:
            raise CmnerError(f"the entity at {entity.start}-{entity.end} has no label")
    return entities


def _ccks_spans(record: Record, line: int, source: Source) -> Iterator[Span]:
    for item in convert(record.get("entities") or [], list[_Ccks], strict=False):
        yield Span(line, item.start_pos, item.end_pos, item.label_type)


def _cmeee_spans(record: Record, line: int, source: Source) -> Iterator[Span]:
    for item in convert(record.get("entities") or [], list[_Cmeee], strict=False):
        yield Span(line, item.start_idx, item.end_idx, item.type, item.entity)


def _cluener_spans(record: Record, line: int, source: Source) -> Iterator[Span]:
    labels = convert(record.get("label") or {}, dict[str, dict[str, list[tuple[int, int]]]], strict=False)
    for label, mentions in labels.items():
        for mention, places in mentions.items():
            yield from (Span(line, start, end, label, mention) for start, end in places)


def _doccano_spans(record: Record, line: int, source: Source) -> Iterator[Span]:
    given = record.get("label") or record.get("labels") or record.get("entities") or []
    for item in convert(given, list[tuple[int, int, str] | _Doccano], strict=False):
        start, end, label = item if isinstance(item, tuple) else msgspec.structs.astuple(item)
        yield Span(line, start, end, str(label))


class Dialect(NamedTuple):
    #: The keys that aren't the note's own fields.
    keys: tuple[str, ...]
    spans: Callable[[Record, int, Source], Iterator[Span]] | None = None
    countings: tuple[Counting, ...] = (EXCLUSIVE,)


DIALECTS = {
    "jsonl": Dialect(("entities",)),
    "ccks2019": Dialect(("entities",), _ccks_spans),
    "cmeee": Dialect(("entities",), _cmeee_spans, (INCLUSIVE, EXCLUSIVE)),
    "cluener": Dialect(("label",), _cluener_spans, (INCLUSIVE, EXCLUSIVE)),
    "doccano": Dialect(("label", "labels", "entities", "relations", "Comments"), _doccano_spans, (UTF16,)),
    "label-studio": Dialect(labelstudio.KEYS, labelstudio.spans, (EXCLUSIVE, UTF16)),
}
_BY_ENTITY_KEY = {"start_pos": "ccks2019", "start_idx": "cmeee", "start_offset": "doccano"}


def _recognise(record: Record) -> str:
    """Each record speaks for itself, as a first one without entities says little about the rest."""
    entities, label = record.get("entities"), record.get("label", record.get("labels"))
    if entities and isinstance(entities, list):
        if isinstance(entities[0], dict):
            return next((name for key, name in _BY_ENTITY_KEY.items() if key in entities[0]), "jsonl")
        return "doccano"
    if isinstance(record.get("data"), dict) and "text" not in record:
        return "label-studio"
    if isinstance(label, dict):
        return "cluener"
    if isinstance(label, list) and not (label and isinstance(label[0], str)):
        return "label-studio" if label and isinstance(label[0], dict) else "doccano"
    return "label-studio" if "annotation_id" in record else "jsonl"


class _Reader:
    def __init__(self, source: Source, format: str | None) -> None:
        self.source, self.format = source, format
        self.aligners = {name: Aligner(source, *dialect.countings) for name, dialect in DIALECTS.items()}
        self.columns = lru_cache(256)(partial(Columns, chosen=source.choices.columns, own_names_win=True))
        self.annotated = False

    def document(self, line: int, text: str) -> Document:
        record = jsonl.parse(text)
        name = self.format or _recognise(record)
        dialect = DIALECTS[name]
        self.annotated = self.annotated or not record.keys().isdisjoint(dialect.keys)
        fields = labelstudio.fields(record) if name == "label-studio" else record.copy()
        for key in dialect.keys:
            fields.pop(key, None)
        meta = fields.pop("meta") if isinstance(fields.get("meta"), dict | None) and "meta" in fields else None
        keys, row = tuple(fields), list(fields.values())
        columns = self.columns(keys)
        if not isinstance(row[columns.text], str):
            raise CmnerError(f"{keys[columns.text]!r} must be a string")
        document = columns.document(row)
        if meta:
            document.meta = meta | document.meta
        if not self.source.choices.annotations:
            return document
        if dialect.spans is None:
            return document.with_entities(_own_entities(record))
        spans = list(dialect.spans(record, line, self.source))
        return document.with_entities(self.aligners[name].entities(document.text, spans))


def read(file: TextFile, source: Source, format: str | None) -> Records:
    reader = _Reader(source, format if format in DIALECTS else None)
    for line, text in jsonl.records(file, source):
        yield source.note(line, reader.document, line, text)
    if source.choices.annotated and source.count and not reader.annotated:
        raise source.fault(None, 'it has no annotations: no record has "entities" or the like')


def known_fields(document: Document) -> Record:
    """What the other formats carry beside the text. Their tools keep such keys, or pass over them."""
    fields = {name: getattr(document, name) for name in ("id", "type", "patient", "encounter", "date", "meta")}
    return {name: value for name, value in fields.items() if value}


def as_ccks(document: Document) -> Record:
    entities = [{"label_type": e.label, "start_pos": e.start, "end_pos": e.end} for e in document.entities]
    return {"originalText": document.text, "entities": entities, **known_fields(document)}


def as_cmeee(document: Document) -> Record:
    entities = [
        {"start_idx": e.start, "end_idx": e.end - 1, "type": e.label, "entity": e.text} for e in document.entities
    ]
    return {"text": document.text, "entities": entities, **known_fields(document)}


def as_doccano(document: Document) -> Record:
    wide = [match.start() for match in ASTRAL.finditer(document.text)]
    label = [
        [e.start + bisect_left(wide, e.start), e.end + bisect_left(wide, e.end), e.label] for e in document.entities
    ]
    return {"text": document.text, "label": label, **known_fields(document)}


def as_label_studio(document: Document) -> Record:
    return labelstudio.task({"text": document.text, **known_fields(document)}, document.entities)
