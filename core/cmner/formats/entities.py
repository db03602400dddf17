"""The table with a row per entity, for files and frames alike."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from cmner.document import Document
from cmner.errors import log
from cmner.formats.columns import as_text
from cmner.formats.tables import Table

CONTEXT = 15
TYPES: dict[str, type] = {
    "id": str, "patient": str, "encounter": str, "date": str, "type": str,
    "start": int, "end": int, "label": str, "text": str, "score": float,
    "assertion": str, "experiencer": str, "section": str, "cue": str, "name": str, "code": str, "context": str,
}  # fmt: skip
# The notes whose other columns decide the header.
_FIRST = 200


def entity_table(documents: Iterable[Document], *, native: bool = False) -> Table:
    """A note's other columns follow the entity's: as text or, if `native`, as they are."""
    rest = iter(documents)
    first = list(rest if native else islice(rest, _FIRST))
    keys = list(dict.fromkeys(key for document in first for key in document.meta))
    header = list(TYPES)
    # A column that first turns up after the header is written goes into `meta`, as JSON.
    spill = not native and len(first) == _FIRST
    for key in map(str, keys):
        while key in header or key == "meta":
            key = f"note_{key}"
        header.append(key)
    rows = _rows(chain(first, rest), keys, native, spill)
    return Table(header + ["meta"] * spill, rows, "entities", TYPES)


def _rows(documents: Iterable[Document], keys: list[str], native: bool, spill: bool) -> Iterator[tuple[Any, ...]]:
    known = set(keys)
    total = without = 0
    for note in documents:
        total += 1
        without += not note.entities
        before = note.id, note.patient, note.encounter, note.date, note.type
        after = [note.meta.get(key) if native else as_text(note.meta.get(key)) or None for key in keys]
        if spill:
            after.append(as_text({key: value for key, value in note.meta.items() if key not in known} or None) or None)
        for e in note.entities:
            context = " ".join(note.text[max(0, e.start - CONTEXT) : e.end + CONTEXT].splitlines())
            yield (
                *before, e.start, e.end, e.label, e.text, e.score,
                e.assertion, e.experiencer, e.section, e.cue, e.name, e.code, context, *after,
            )  # fmt: skip
    if without:
        log.info(f"Notes with no entities, and so with no row in the table: {without:,} of {total:,}.")
