"""Turns results into a table with a row per patient and a column per symptom, disease, operation or drug."""

from collections.abc import Iterator, Sequence
from copy import copy

from cmner.batch import Batch, batches
from cmner.context import Context
from cmner.document import Document
from cmner.errors import unknown, warn
from cmner.files import StrPath
from cmner.formats.termfile import read_terms
from cmner.patients.mentions import mentions_of, with_sites
from cmner.patients.names import Names
from cmner.patients.table import PatientTable, Row
from cmner.sources import Source, stream_of

UNITS = ("patient", "encounter")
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
    names = Names(read_terms(terms) if terms is not None else [])
    rows: dict[object, Row] = {}
    seen: set[str] = set()
    for number, note in enumerate(_with_context(results, Context(rules)), 1):
        note_id, encounter = note.id or str(number), (note.encounter or None) if by == "encounter" else None
        key = (note.patient or None, encounter) if note.patient or encounter else number
        row = rows.setdefault(key, Row(note.patient or None, encounter, note_id if key == number else None))
        row.notes += 1
        for entity, sites in with_sites(note):
            seen.add(entity.label)
            if entity.label in labels if labels else entity.label not in LEFT_OUT:
                for column, mention in mentions_of(note, note_id, entity, sites, names):
                    row.mentions.setdefault(column, []).append(mention)
    if missing := [label for label in labels if label not in seen]:
        warn(f"no entity has the label {', '.join(missing)}; the labels found are: {', '.join(sorted(seen)) or 'none'}")
    if alone := sum(row.note is not None for row in rows.values()):
        warn(f"notes with no {' or '.join(dict.fromkeys(['patient', by]))} id, each given a row of its own: {alone:,}")
    if by == "encounter" and (loose := sum(row.notes for row in rows.values() if row.patient and not row.encounter)):
        warn(f"notes with no encounter id, which share one row for each patient: {loose:,}")
    return PatientTable(list(rows.values()), names.codes, by, min_rows)


def _with_context(results: Source, context: Context) -> Iterator[Document]:
    """Fills in only what is missing, as assertions may have been corrected, and leaves the caller's notes alone."""
    for batch in batches(stream_of(results)):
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
