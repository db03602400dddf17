"""Writes tables as CSV, TSV, Excel or Parquet, so that text stays text and nothing is cut unsaid."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from numbers import Integral, Real
from pathlib import Path
from typing import IO, Any, NamedTuple

from cmner.errors import CmnerError, log, unknown, warn
from cmner.files import StrPath
from cmner.formats.columns import as_text
from cmner.formats.folders import as_paths
from cmner.formats.targets import Inputs, is_stream, output_file
from cmner.formats.workbook import EXCEL_CELL, EXCEL_ROWS, add_table, open_book
from cmner.terminal import printable

FORMATS = ("csv", "tsv", "xlsx", "parquet")

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠](?!\d+(?:\.\d+)?$|$)|=")
_MANGLED = re.compile(r"0\d+|\d{12,}")
# Only a cell that starts like this needs a closer look.
_SUSPECT = frozenset("=+-@＝＋－＠\t\r\n \u30000123456789")


class Table(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    name: str = "Sheet1"
    #: Parquet's type (str, int, float or bool) for columns whose first rows may not show it.
    types: Mapping[str, type] = {}


def write_table(
    path: StrPath | None,
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    inputs: Inputs = (),
    *,
    format: str | None = None,
    name: str = "Sheet1",
    types: Mapping[str, type] | None = None,
    extra: Mapping[str, tuple[Sequence[str], Iterable[Sequence[Any]]]] | None = None,
) -> None:
    """Strings stay text, numbers stay numbers, and None is an empty cell. With no path, CSV on standard output.

    Each `extra` table, a header and rows by name, is a further sheet of a workbook, or else the file `STEM-NAME.EXT`.
    """
    format = format or ("csv" if path is None or is_stream(path) else Path(path).suffix[1:].lower())
    if format not in FORMATS:
        raise unknown("table format", format, FORMATS)
    inputs = as_paths(inputs)
    tables = [Table(header, rows, name, types or {}), *(Table(*table, key) for key, table in (extra or {}).items())]
    with ExitStack() as stack:  # every target is checked before a row is taken, and none appears if one fails
        adders = [stack.enter_context(table_file(path, format, inputs))]
        for table in tables[1:]:
            if format == "xlsx":
                adders.append(adders[0])
            elif path is None or is_stream(path):
                raise CmnerError("several tables need a file to go to; name it with -o")
            else:
                beside = Path(path).with_stem(f"{Path(path).stem}-{table.name}")
                adders.append(stack.enter_context(table_file(beside, format, inputs)))
        for add, table in zip(adders, tables, strict=True):
            add(table)


@contextmanager
def table_file(path: StrPath | None, format: str, inputs: Inputs = ()) -> Iterator[Callable[[Table], None]]:
    """Opens the target before the table is known. Only a workbook takes more than one."""
    if is_stream(path) and (format == "xlsx" or (format == "parquet" and sys.stdout.isatty())):
        raise CmnerError(f"{format} needs a file to go to; name it with -o")
    with output_file(path, inputs) as stream:
        if format == "xlsx":
            with open_book(stream) as book:
                yield lambda table: add_table(book, table.name, table.header, table.rows)
        elif format == "parquet":
            yield lambda table: _write_parquet(stream, table)
        else:
            yield lambda table: _write_delimited(stream, table, "," if format == "csv" else "\t", not is_stream(path))


def _write_delimited(stream: IO[bytes], table: Table, delimiter: str, for_excel: bool) -> None:
    mangled: set[int] = set()
    count = long = 0
    shown = stream.isatty()
    stream.write(b"\xef\xbb\xbf" * for_excel)  # without it, Chinese Excel reads the file as GBK
    rows = chain([table.header], table.rows)
    while batch := [list(row) for row in islice(rows, 1000)]:
        for row in batch:
            for index, cell in enumerate(row):
                if cell is None or type(cell) is int:
                    continue
                if type(cell) is not str:
                    if isinstance(cell, float) and cell == cell:
                        continue
                    cell = row[index] = as_text(cell)
                if cell[:1] in _SUSPECT:
                    if _FORMULA.match(cell):
                        row[index] = "'" + cell
                    elif index not in mangled and _MANGLED.fullmatch(cell):
                        mangled.add(index)
                long += len(cell) > EXCEL_CELL
        count += len(batch)
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(batch)
        stream.write((printable(text.getvalue().replace("\r\n", "\n")) if shown else text.getvalue()).encode())
    if for_excel and mangled:
        names = ", ".join(table.header[index] for index in sorted(mangled))
        log.info(
            f"On opening this file, Excel would alter values like 007 in: {names}. In .xlsx they stay as they are."
        )
    if for_excel and count > EXCEL_ROWS:
        warn(f"the table has all its {count:,} rows, but Excel opens only {EXCEL_ROWS:,}; .xlsx goes on in more sheets")
    if for_excel and long:
        warn(f"cells that are whole in the file, but longer than Excel's {EXCEL_CELL:,} characters: {long:,}")


def _kind(values: Iterable[Any]) -> type:
    present = [value for value in values if value is not None]
    for kind, like in (bool, bool), (int, Integral), (float, Real):
        if present and all(isinstance(value, like) for value in present):
            return kind
    return str


def _write_parquet(stream: IO[bytes], table: Table) -> None:
    import pyarrow
    import pyarrow.parquet

    arrow_types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
    rows = iter(table.rows)
    batch = list(islice(rows, 20_000))
    kinds = [table.types.get(name) or _kind(row[i] for row in batch) for i, name in enumerate(table.header)]
    schema = pyarrow.schema([(name, arrow_types[kind]) for name, kind in zip(table.header, kinds, strict=True)])
    with pyarrow.parquet.ParquetWriter(stream, schema, compression="zstd") as writer:
        while batch:
            arrays = []
            for name, kind, values in zip(table.header, kinds, zip(*batch, strict=True), strict=True):
                if not set(map(type, values)) <= {kind, type(None)}:
                    if kind is not str and _kind(values) not in (kind, int):
                        raise CmnerError(f"the column {name!r} changes its type, which Parquet can't hold; use .csv")
                    values = tuple(v if v is None else as_text(v) if kind is str else kind(v) for v in values)
                arrays.append(pyarrow.array(values, arrow_types[kind]))
            writer.write_batch(pyarrow.record_batch(arrays, schema=schema))
            batch = list(islice(rows, 20_000))
