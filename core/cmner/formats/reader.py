"""Recognises each input's format and hands it to that format's reader."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from cmner.document import MAX_NOTE_LENGTH, NOTE_TYPES, Document
from cmner.errors import CmnerError, unknown
from cmner.files import StrPath
from cmner.formats import conll, corpora, jsonl, notetable, rows, standoff
from cmner.formats.columns import chosen_columns
from cmner.formats.folders import as_paths, files_in
from cmner.formats.source import Choices, Records, Remarks, Source
from cmner.formats.spans import BAD
from cmner.formats.text import BLOCK, NOT_TEXT, UNDECODED, TextFile, check_encoding, open_file, read_text

PLAIN = ("text", "lines", "csv", "xlsx", "parquet")
FORMATS = (*corpora.DIALECTS, "json", "conll", "brat", "ccks2017", *PLAIN)
ALIASES = {
    "cmner": "jsonl", "ccks": "ccks2019", "ccks2020": "ccks2019", "ccks2018": "ccks2017",
    "labelstudio": "label-studio", "txt": "text", "excel": "xlsx",
}  # fmt: skip
# Where the content doesn't tell, the extension does: a broken table gets a table's message and isn't taken for a note.
_EXTENSIONS = {
    "jsonl": "json", "ndjson": "json", "json": "json", "csv": "csv", "tsv": "csv", "parquet": "parquet",
    "conll": "conll", "bio": "conll", "bioes": "conll", "bmes": "conll",
    "xlsx": "xlsx", "xlsm": "xlsx", "xlsb": "xlsx", "xls": "csv", "ods": "xlsx",
}  # fmt: skip
_IN_FOLDERS = {"", "txt", "text", "ann", "train", "dev", "test", *_EXTENSIONS}
_IGNORED = (".conf", "Thumbs.db", "desktop.ini")


class _Unannotated(CmnerError):
    pass


def read(
    paths: StrPath | Iterable[StrPath],
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    annotated: bool = False,
    annotations: bool = True,
    on_error: Callable[[CmnerError], None] | None = None,
    root: StrPath | None = None,
    **columns: str | None,
) -> Iterator[Document]:
    """The notes of files, folders or standard input ("-"), one at a time.

    `text_column`, `id_column`, `patient_column`, `encounter_column`, `date_column` and `type_column` name columns.
    `annotated=True` refuses input that has no annotations; `annotations=False` doesn't read them.
    `on_error` is given each unreadable record, and each unreadable file of a folder, and reading goes on.
    With `root`, files give their notes the ids that they would if that folder were read.
    """
    given = as_paths(paths)
    if format is not None:
        name = ALIASES.get(format.lower(), format.lower())
        if (format := name if name in FORMATS else _EXTENSIONS.get(name)) is None:
            raise unknown("input format", name, FORMATS)
    check_encoding(encoding)
    for path in given:
        if path != "-" and not os.access(path, os.F_OK):
            # What doesn't look like a path may be a note, typed in the wrong place.
            shown = (
                path if len(path) < 300 and not set(path) & set("，。；\n") else "an argument that looks like a note"
            )
            raise CmnerError(f"{shown}: no such file or folder")
    sheet = None if sheet is None else str(sheet)
    choices = Choices(format, encoding, sheet, chosen_columns(columns), annotated, annotations)
    return _read(given, choices, on_error, root)


def _read(
    paths: list[str], choices: Choices, on_error: Callable[[CmnerError], None] | None, root: StrPath | None
) -> Iterator[Document]:
    remarks = Remarks()
    names = Counter(Path(path).name for path in paths)
    folders = sum(Path(path).is_dir() for path in paths)
    given = set(paths)
    for path in paths:
        name = Path(path).name if names[Path(path).name] == 1 else Path(path).as_posix()
        if root is not None:
            name = Path(path).relative_to(root).as_posix()
        if path == "-":
            records = _file(Source("standard input", "stdin", choices, remarks), piped=True)
        elif Path(path).is_dir():
            records = _folder(Source(path, f"{name}/" if folders > 1 else "", choices, remarks))
        elif (pair := standoff.pair(path)) and path != pair[1] and pair[1] in given:
            continue  # a wildcard named both files
        else:
            records = _file(Source(path, name, choices, remarks))
        for record in records:
            if isinstance(record, Document):
                yield record
            elif on_error is None:
                raise record
            else:
                on_error(record)
    if remarks.counts[BAD] and not remarks.good_annotations:
        raise CmnerError(f"no annotation is usable; {remarks.describe(BAD)}")
    remarks.report()


def note_files(folder: str) -> list[str]:
    """The files that reading this folder would read, relative to it."""
    remarks = Remarks()
    if not (names := list(_members(Source(folder, "", Choices(), remarks)))):
        raise CmnerError(f"{folder}: the folder has no notes that cmner can read")
    remarks.report()
    return names


def _members(folder: Source) -> Iterator[str]:
    for name in files_in(folder.path):
        path = Path(folder.path, name)
        if name.endswith(_IGNORED):
            continue
        if path.suffix[1:].lower() not in _IN_FOLDERS or not path.is_file():
            folder.remarks.add("files passed over for their kind; name one to read it", str(path))
            continue
        pair = standoff.pair(str(path))
        if not (pair and str(path) != pair[1] and Path(pair[1]).exists()):
            yield name


def _folder(folder: Source) -> Records:
    found = False
    for name in _members(folder):
        path = Path(folder.path, name)
        try:
            yield from _file(Source(str(path), folder.name + name, folder.choices, folder.remarks))
        except _Unannotated:
            folder.remarks.add("files left out because they have no annotations", str(path))
            continue
        except CmnerError as error:
            yield error
        found = True
    if not found:
        raise folder.fault(
            None, f"the folder has no {'annotated ' * folder.choices.annotated}notes that cmner can read"
        )


def _file(source: Source, piped: bool = False) -> Records:
    format = source.choices.format
    if format in (None, "brat", "ccks2017"):
        if not piped and (pair := standoff.pair(source.path)):
            yield _pair(source, *pair)
            return
        if format:
            raise _Unannotated(f"{source.path}: it is not one of a pair of {format} text and annotation files")
    with nullcontext(sys.stdin.buffer) if piped else open_file(source.path) as stream:
        taken = stream.read(BLOCK)
        if binary := rows.binary_kind(taken, source):
            _check_annotated(source, binary)
            read_table = notetable.read_parquet if binary == "parquet" else notetable.read_workbook
            yield from read_table(rows.rewound(stream, taken), source)
            return
        file = TextFile(stream, source.path, source.choices.encoding, taken)
        if len(taken) < BLOCK and not file.head.strip():
            source.remarks.add("empty files", source.path)
            return
        format = format or _recognise(file.head, source)
        _check_annotated(source, format)
        if format in ("xlsx", "parquet"):
            raise source.fault(None, f"it is damaged, or is not in the {format} format")
        if format == "text":
            yield _whole(file, source)
        elif format == "lines":
            lines = enumerate(file.lines(), 1)
            yield from (source.note(number, _line, line) for number, line in lines if not line.isspace())
        elif format == "csv":
            yield from notetable.read_delimited(file, source)
        elif format == "conll":
            yield from conll.read(file, source)
        else:
            yield from corpora.read(file, source, format)


def _recognise(head: str, source: Source) -> str:
    if jsonl.START.match(head):
        return "json"
    by_extension = _EXTENSIONS.get(Path(source.path).suffix[1:].lower())
    if conll.recognise(head) and not (by_extension == "csv" and notetable.recognise(head, source.choices.columns)):
        return "conll"
    return by_extension or ("csv" if notetable.recognise(head, source.choices.columns) else "text")


def _check_annotated(source: Source, format: str) -> None:
    if source.choices.annotated and format in PLAIN:
        raise _Unannotated(
            f"{source.path}: it reads as {format}, which has no annotations; "
            "give an annotated corpus, such as JSON Lines with entities, CoNLL or brat"
        )


def _line(line: str) -> Document:
    if UNDECODED in line:
        raise CmnerError(NOT_TEXT)
    return Document(line.rstrip("\r\n"))


def _too_long(source: Source) -> CmnerError:
    why = f"a note is over the limit of {MAX_NOTE_LENGTH:,} characters; if each line is a note, use --from lines"
    return source.fault(None, why)


def _whole(file: TextFile, source: Source) -> Document | CmnerError:
    try:
        text = file.read(MAX_NOTE_LENGTH)
    except CmnerError as error:
        return error
    if len(text) > MAX_NOTE_LENGTH:
        return _too_long(source)
    return source.note(None, Document, text, None, NOTE_TYPES.get(Path(source.path).parent.name))


def _pair(source: Source, format: str, text_path: str, annotation_path: str) -> Document | CmnerError:
    choices = source.choices
    try:
        text = read_text(text_path, choices.encoding, MAX_NOTE_LENGTH)
        wanted = choices.annotations and (choices.annotated or Path(annotation_path).exists())
        annotations = read_text(annotation_path, choices.encoding) if wanted else ""
    except CmnerError as error:
        return error
    if len(text) > MAX_NOTE_LENGTH:
        return _too_long(replace(source, path=text_path))
    name = source.name.removesuffix(Path(source.path).name) + Path(text_path).name
    source = replace(source, path=annotation_path, name=name)
    return source.note(None, standoff.read_brat if format == "brat" else standoff.read_ccks, text, annotations, source)
