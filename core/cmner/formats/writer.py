"""Chooses the output format and hands the documents to its writer."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from cmner.document import Document
from cmner.errors import CmnerError, log, unknown, warn
from cmner.files import StrPath
from cmner.formats import conll, corpora, jsonl, standoff, tables
from cmner.formats.reader import ALIASES
from cmner.formats.source import Remarks
from cmner.formats.targets import Inputs, is_stream, output_file, output_folder

_TAGGED = {"conll": "bio", "bio": "bio", "bioes": "bioes", "bmes": "bmes"}
_RECORDS = {
    "ccks2019": (jsonl.write_lines, corpora.as_ccks),
    "cmeee": (jsonl.write_array, corpora.as_cmeee),
    "doccano": (jsonl.write_lines, corpora.as_doccano),
    "label-studio": (jsonl.write_array, corpora.as_label_studio),
}
_EXTENSIONS = {name: name for name in ("jsonl", "json", "html", *tables.FORMATS, *_TAGGED)}
FORMATS = (*_EXTENSIONS, *_RECORDS, "brat")
_EXTENSIONS |= {"ndjson": "jsonl", "htm": "html"}

_DETAILS = ("score", "assertion", "experiencer", "section", "cue", "name", "code")
_KEPT_DETAILS = {"brat": ("assertion", "experiencer"), "label-studio": ("score",)}


def output_format(path: StrPath | None, format: str | None = None) -> str:
    """The format that `write` would use. On a terminal that is "terminal"."""
    if format is not None:
        name = ALIASES.get(format.lower(), format.lower())
        if name not in FORMATS:
            raise unknown("output format", format, FORMATS)
        return name
    if path is None or path == "-":
        return "terminal" if sys.stdout.isatty() else "jsonl"
    if name := _EXTENSIONS.get(Path(path).suffix[1:].lower(), "jsonl" if is_stream(path) else ""):
        return name
    raise CmnerError(f"{path}: the extension names no format; use one of .{', .'.join(_EXTENSIONS)}, or --to")


def write(
    documents: Document | Iterable[Document],
    path: StrPath | None = None,
    *,
    format: str | None = None,
    inputs: Inputs = (),
) -> None:
    """Writes documents as they come, to a path or standard output. The path is first checked against `inputs`."""
    format = output_format(path, format)
    documents = [documents] if isinstance(documents, Document) else documents
    remarks = Remarks()
    if format in (*_TAGGED, *_RECORDS, "brat"):
        documents = _counting_losses(documents, format)
    try:
        _write(documents, path, format, inputs, remarks)
    except UnicodeEncodeError as error:
        raise CmnerError(f"a note has a character that can't be written as {error.encoding} ({error.reason})") from None
    remarks.report()


def _write(documents: Iterable[Document], path: StrPath | None, format: str, inputs: Inputs, remarks: Remarks) -> None:
    if format == "terminal":
        from cmner.formats import screen

        screen.show(documents)
    elif format == "brat":
        if path is None or is_stream(path):
            raise CmnerError("brat is a folder of files; name it with -o")
        with output_folder(path, inputs) as folder:
            standoff.write_brat(documents, folder, remarks)
    elif format in tables.FORMATS:
        from cmner.formats.entities import entity_table

        with tables.table_file(path, format, inputs) as add:
            add(entity_table(documents))
    else:
        with output_file(path, inputs) as stream:
            _write_stream(documents, stream, format, remarks)


def _write_stream(documents: Iterable[Document], stream: IO[bytes], format: str, remarks: Remarks) -> None:
    if format == "jsonl":
        jsonl.write_lines(documents, stream)
    elif format == "json":
        jsonl.write_array(documents, stream)
    elif format in _TAGGED:
        conll.write(documents, stream, remarks, _TAGGED[format])
    elif format in _RECORDS:
        write_records, as_record = _RECORDS[format]
        write_records(map(as_record, documents), stream)
    else:
        from cmner.formats import page

        page.write(documents, stream)


def _counting_losses(documents: Iterable[Document], format: str) -> Iterator[Document]:
    details = [name for name in _DETAILS if name not in _KEPT_DETAILS.get(format, ())]
    fields = [] if format in _RECORDS else ["type", "patient", "encounter", "date", "meta"]
    fields += ["id"] * (format in _TAGGED)
    lost: Counter[str] = Counter()
    for document in documents:
        lost.update(name for name in fields if getattr(document, name))
        lost.update(name for entity in document.entities for name in details if getattr(entity, name) is not None)
        yield document
    parts = [f"{name} ({lost[name]:,} {'notes' if name in fields else 'entities'})" for name in lost]
    if parts:
        # Every note has an id, if only one made up on reading, so that alone is no cause for a warning.
        (log.info if list(lost) == ["id"] else warn)(f"{format} has no place for: {', '.join(parts)}")
