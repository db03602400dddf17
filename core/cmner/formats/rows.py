"""The rows of delimited text, a workbook or a Parquet file, each with its number."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from cmner.document import MAX_NOTE_LENGTH
from cmner.errors import CmnerError, unknown
from cmner.formats.source import Source
from cmner.formats.text import BLOCK, NOT_TEXT, UNDECODED

Row = tuple[int, Sequence[Any]]

DELIMITERS = "\t,;|，；"
#: How many rows with something in them may come before a header.
TITLE_ROWS = 30

_KINDS = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_FOREIGN = {
    b"%PDF": "a PDF file; save its text first",
    b"{\\rtf": "an RTF file; save it as plain text first",
    b"\x1f\x8b": "compressed; unpack it first",
}


def binary_kind(start: bytes, source: Source) -> str | None:
    for magic, what in _FOREIGN.items():
        if start.startswith(magic):
            raise source.fault(None, f"it is {what}")
    return _KINDS.get(start[:4])


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        for cell in row[1]:
            if cell.strip() if isinstance(cell, str) else cell is not None:
                yield row
                break


def first_rows(head: str, delimiter: str) -> list[Row]:
    """How a file's start reads with this delimiter."""
    lines = io.StringIO(head[:BLOCK], newline="")
    return list(islice(filled(enumerate(csv.reader(lines, delimiter=delimiter))), TITLE_ROWS))


def delimited(lines: Iterable[str], delimiter: str, source: Source, spaced: bool = False) -> Iterator[Row | CmnerError]:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_NOTE_LENGTH))
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):  # there is no telling where the next row starts
                why = f"a cell is over the limit of {MAX_NOTE_LENGTH:,} characters, or its quote is never closed"
                raise source.fault(line, why) from None
            why = f"a quoted cell isn't closed properly by line {reader.line_num}; a quote inside one must be doubled"
            yield source.fault(line, why)
            continue
        joined = "".join(cells)
        if UNDECODED in joined:
            yield source.fault(line, NOT_TEXT)
        elif joined and not joined.isspace():
            yield line, cells


def rewound(stream: IO[bytes], taken: bytes) -> IO[bytes]:
    """Workbooks and Parquet keep their index at the end, so a pipe has to be read whole."""
    if not stream.seekable():
        return io.BytesIO(taken + stream.read())
    stream.seek(0)
    return stream


@contextmanager
def _damage(source: Source, what: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors:  # their messages can quote cells
        raise source.fault(None, f"it is damaged, has a password, or is not {what}") from None


def sheets(stream: IO[bytes], source: Source) -> Iterator[tuple[str, Iterator[Row]]]:
    """The chosen sheet, by name or number, or else each visible one."""
    from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

    with _damage(source, "a workbook (save a Word file as plain text, and unpack a zip file)", CalamineError, OSError):
        book = CalamineWorkbook.from_filelike(stream)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if (chosen := source.choices.sheet) is not None:
            by_choice = {str(number): name for number, name in enumerate(names, 1)}
            by_choice |= {name: name for name in book.sheet_names}
            if chosen not in by_choice:
                raise source.fault(None, unknown("sheet", chosen, book.sheet_names))
            names = [by_choice[chosen]]
        for name in names:
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            except MergedCellsNotSupported:  # in .ods
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.start is not None:
                yield name, _sheet_rows(sheet)


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    """A cell that is merged down over several rows, as a patient's id often is, counts in each."""
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        merges.setdefault(top + 1, []).append((left - sheet.start[1], bottom + 1))
    carried: dict[int, tuple[Any, int]] = {}
    for number, cells in filled(enumerate(sheet.iter_rows(), 1)):
        carried = {column: merge for column, merge in carried.items() if merge[1] >= number}
        for column, (value, _) in carried.items():
            cells[column] = value  # type: ignore[index]
        carried |= {
            column: (cells[column], last) for column, last in merges.get(number, ()) if 0 <= column < len(cells)
        }
        yield number, cells


def parquet(stream: IO[bytes], source: Source) -> Iterator[Row]:
    """The names as row 0, then the rows."""
    import pyarrow
    import pyarrow.parquet

    with _damage(source, "a Parquet file", pyarrow.ArrowException, OSError, ValueError, OverflowError):
        # Without a buffer size, a whole row group is read at once, and that may be the whole file.
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        yield 0, file.schema_arrow.names
        number = 1
        for batch in file.iter_batches(500, use_threads=False):
            columns = [
                column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)  # nanoseconds would need pandas
                if pyarrow.types.is_timestamp(column.type)
                else column
                for column in batch.columns
            ]
            yield from filled(enumerate(zip(*(column.to_pylist() for column in columns), strict=True), number))
            number += len(batch)
