"""Turns results into a table with a row per patient and a column per symptom, disease, operation or drug."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from cmner.batch import Batch, batches
from cmner.context import Context
from cmner.document import Document, Entity
from cmner.errors import CmnerError, unknown, warn
from cmner.files import StrPath
from cmner.folding import fold
from cmner.formats import read
from cmner.formats.tables import EXCEL_COLUMNS, write_table
from cmner.formats.targets import is_stream
from cmner.formats.termfile import read_terms
from cmner.sources import Source
from cmner.terms import Term, bundled_terms

UNITS = ("patient", "encounter")
#: What a cell can hold. Of a row's mentions, the one that comes first here decides.
CELLS = ("present", "possible", "absent")
LABEL_ORDER = ("symptom", "disease", "surgery", "medication")
# The bundled model's and CCKS's labels for what a patient doesn't have, undergo or take.
LEFT_OUT = (
    "body",
    "family",
    "progress",
    "lab",
    "imaging",
    "解剖部位",
    "身体部位",
    "实验室检验",
    "影像检查",
    "检查和检验",
)
# The evidence shows at most this much of a sentence on each side of its mention.
SENTENCE_REACH = 120

_SENTENCE_END = re.compile(r"[。！!；;\r\n]")
_BETWEEN_SITE_AND_SYMPTOM = re.compile(r"[^\W伴并后时致及和或与]{0,6}")
_BETWEEN_SITES = re.compile(r"[、及和与或]|以及")
_ALLERGY_FOLLOWS = re.compile(r"[^,，。;；\r\n]{0,20}(?:[过過]敏|皮[试試])")


class Column(NamedTuple):
    label: str
    name: str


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


@dataclass
class Row:
    patient: str | None
    encounter: str | None
    #: Set only for a note that is a row of its own, as it belongs to no one.
    note: str | None
    notes: int = 0
    mentions: dict[Column, list[Mention]] = field(default_factory=dict)

    def stated(self, column: Column) -> list[str]:
        """The values that its mentions give the cell, the deciding one first."""
        found = {mention.assertion for mention in self.mentions.get(column, ()) if not mention.ignored}
        return [value for value in CELLS if value in found]

    @property
    def cells(self) -> dict[Column, str]:
        """A column that is missing here is not mentioned."""
        return {column: values[0] for column in self.mentions if (values := self.stated(column))}


class PatientTable:
    """Get one from `patient_table`. `header` and `lines()` are the table; `rows` also holds each cell's mentions."""

    def __init__(self, rows: list[Row], codes: dict[Column, dict[str, None]], by: str, min_rows: int) -> None:
        self.rows = rows
        self._codes = {column: "; ".join(found) or None for column, found in codes.items()}
        self._keys = ["patient"] + ["encounter"] * (by == "encounter") + ["note"] * any(row.note for row in rows)
        self._counts = Counter(cell for row in rows for cell in row.cells.items())
        filled = {column: sum(self._counts[column, value] for value in CELLS) for column, _ in self._counts}

        def order(column: Column) -> tuple[int, str, int, str]:
            place = LABEL_ORDER.index(column.label) if column.label in LABEL_ORDER else len(LABEL_ORDER)
            return place, column.label, -filled[column], column.name

        self.columns = sorted((column for column in filled if filled[column] >= min_rows), key=order)
        uses = Counter([*self._keys, "notes", *(column.name for column in self.columns)])
        self._titles = {c: c.name if uses[c.name] == 1 else f"{c.name} ({c.label})" for c in self.columns}
        self.header = [*self._keys, "notes", *self._titles.values()]

    def lines(self) -> Iterator[list[Any]]:
        """A list for each row, with None for what is not mentioned."""
        for row in self.rows:
            yield [*(getattr(row, key) for key in self._keys), row.notes, *map(row.cells.get, self.columns)]

    def evidence(self) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
        """A header, and a line for each mention, also for those that don't count."""
        keys = [key for key in self._keys if key != "note"]

        def lines() -> Iterator[tuple[Any, ...]]:
            for row in self.rows:
                whose = [getattr(row, key) for key in keys]
                for column, mentions in row.mentions.items():
                    values = row.stated(column)
                    cell = next(iter(values), None), "yes" if len(values) > 1 else None
                    for mention in mentions:
                        yield *whose, self._titles.get(column, column.name), column.label, *cell, *mention

        return [*keys, "column", "label", "cell", "conflict", *Mention._fields], lines()

    def summary(self) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
        """A header, and a line for each column with its code and how many rows have each value."""
        counts = {column: [self._counts[column, value] for value in CELLS] for column in self.columns}
        lines = (
            (title, column.label, self._codes[column], *counts[column], len(self.rows) - sum(counts[column]))
            for column, title in self._titles.items()
        )
        return ["column", "label", "code", *CELLS, "not mentioned"], lines

    def write(self, path: StrPath | None = None, *, inputs: Iterable[StrPath] = ()) -> None:
        """The table, with `columns` and `evidence` as sheets or as files beside it. A stream gets the table alone."""
        if path is not None and Path(path).suffix.lower() == ".xlsx" and len(self.header) > EXCEL_COLUMNS:
            raise CmnerError(
                f"the table has {len(self.header):,} columns, and Excel takes {EXCEL_COLUMNS:,}; "
                "narrow it with --min-rows or --label, or write .csv or .parquet"
            )
        extra = {} if is_stream(path) else {"columns": self.summary(), "evidence": self.evidence()}
        write_table(path, self.header, self.lines(), inputs, name="patients", extra=extra)


def patient_table(
    results: Source,
    *,
    by: str = "patient",
    terms: StrPath | None = None,
    labels: Sequence[str] = (),
    rules: Sequence[StrPath] = (),
    min_rows: int = 1,
) -> PatientTable:
    """`results` are documents or paths. `min_rows` leaves out the columns that fewer rows have a value in."""
    if by not in UNITS:
        raise unknown("unit of a row", by, UNITS)
    labels = [labels] if isinstance(labels, str) else labels
    names = _Names(read_terms(terms) if terms is not None else [])
    rows: dict[object, Row] = {}
    seen: set[str] = set()
    for number, note in enumerate(_with_context(results, Context(rules)), 1):
        note_id, encounter = note.id or str(number), (note.encounter or None) if by == "encounter" else None
        key = (note.patient or None, encounter) if note.patient or encounter else number
        row = rows.setdefault(key, Row(note.patient or None, encounter, note_id if key == number else None))
        row.notes += 1
        for entity, sites in _with_sites(note):
            seen.add(entity.label)
            if entity.label in labels if labels else entity.label not in LEFT_OUT:
                for column, mention in _mentions(note, note_id, entity, sites, names):
                    row.mentions.setdefault(column, []).append(mention)
    if missing := [label for label in labels if label not in seen]:
        warn(f"no entity has the label {', '.join(missing)}; the labels found are: {', '.join(sorted(seen)) or 'none'}")
    if alone := sum(row.note is not None for row in rows.values()):
        warn(f"notes with no {' or '.join(dict.fromkeys(['patient', by]))} id, each given a row of its own: {alone:,}")
    if by == "encounter" and (loose := sum(row.notes for row in rows.values() if row.patient and not row.encounter)):
        warn(f"notes with no encounter id, which share one row for each patient: {loose:,}")
    return PatientTable(list(rows.values()), names.codes, by, min_rows)


class _Names:
    """Gives each way of writing a thing its column."""

    def __init__(self, own: Sequence[Term]) -> None:
        self.codes: dict[Column, dict[str, None]] = {}
        self._columns: dict[tuple[str, str], Column] = {}
        self._cache: dict[tuple[str, str, str | None, str | None], Column] = {}
        self._bundled = {(term.label, fold(term.text)): term.name for term in reversed(bundled_terms())}
        self._own = {fold(term.text): term for term in own if term.name or term.code}
        for term in own:  # a standard name stands for itself
            if term.name:
                self._own.setdefault(fold(term.name), term)
        # Terms with a code and no name share the column of the first term with that code.
        self._coded = {(term.label, term.code): term.name or term.text for term in reversed(own)}

    def column(self, label: str, text: str, name: str | None = None, code: str | None = None) -> Column:
        key = label, text, name, code
        if key not in self._cache:
            name, code = self._standard(*key)
            column = self._cache[key] = self._columns.setdefault((label, fold(name)), Column(label, name))
            self.codes.setdefault(column, {}).update({code: None} if code else {})
        return self._cache[key]

    def _standard(self, label: str, text: str, name: str | None, code: str | None) -> tuple[str, str | None]:
        text = " ".join(text.split()) or text
        if name:
            term = self._own.get(fold(name))
            return name, code or (term.code if term else None)
        name = self._bundled.get((label, fold(text))) or text
        if term := self._own.get(fold(text)) or self._own.get(fold(name)):
            return term.name or self._coded[term.label, term.code], code or term.code
        return name, code


def _with_context(results: Source, context: Context) -> Iterator[Document]:
    """Fills in only what is missing, as assertions may have been corrected, and leaves the caller's notes alone."""
    items = [results] if isinstance(results, str | os.PathLike) else results
    notes = chain.from_iterable([item] if isinstance(item, Document) else read(item, annotated=True) for item in items)
    for batch in batches(notes):
        if all(entity.assertion and entity.experiencer for note in batch for entity in note.entities):
            yield from batch
            continue
        copies: Batch = batch.with_entities([list(map(copy, note.entities)) for note in batch])
        context.annotate(copies)
        for note, filled in zip(batch, copies, strict=True):
            for given, entity in zip(note.entities, filled.entities, strict=True):
                if given.assertion:
                    entity.assertion, entity.cue = given.assertion, given.cue
                entity.experiencer = given.experiencer or entity.experiencer
                entity.section = given.section or entity.section
            yield filled


def _with_sites(note: Document) -> Iterator[tuple[Entity, list[Entity]]]:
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


def _mentions(
    note: Document, note_id: str, entity: Entity, sites: list[Entity], names: _Names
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
