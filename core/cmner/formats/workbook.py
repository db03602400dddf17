"""Writes tables as an Excel workbook, within Excel's limits."""

import datetime
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import IO, Any

from cmner.errors import CmnerError, warn
from cmner.formats.columns import as_text

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL = 32_767

_CUT = "…[cut]"


@contextmanager
def open_book(stream: IO[bytes]) -> Iterator[Any]:
    import xlsxwriter

    # Its scratch files hold the rows, so they stay in the private folder that the stream lies in.
    options = {"constant_memory": True, "tmpdir": str(Path(stream.name).parent), "use_zip64": True}
    book = xlsxwriter.Workbook(stream, options)
    book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # so that the same rows give the same bytes
    try:
        yield book
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError, such as a full disk
    finally:
        for sheet in book.worksheets():
            with suppress(OSError):
                sheet.row_data_fh.close()


def _new_sheet(book: Any, title: str, header: Sequence[str]) -> Any:
    stem = re.sub(r"[\[\]:*?/\\']", "_", title)[:25] or "Sheet"
    taken = {sheet.name.lower() for sheet in book.worksheets()}
    names = chain([stem], (f"{stem} ({number})" for number in range(2, len(taken) + 2)))
    sheet = book.add_worksheet(next(name for name in names if name.lower() not in taken))
    sheet.freeze_panes(1, 0)
    bold = book.add_format({"bold": True})
    for index, name in enumerate(header):
        sheet.set_column(index, index, 60 if name == "context" else 14)
        sheet.write_string(0, index, name, bold)
    return sheet


def add_table(book: Any, title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    if len(header) > EXCEL_COLUMNS:
        raise CmnerError(f"the table has {len(header):,} columns, and Excel takes {EXCEL_COLUMNS:,}; use .csv")
    plain = book.add_format()
    sheet, line, sheets, cut = _new_sheet(book, title, header), 0, 1, 0
    for row in rows:
        if (line := line + 1) == EXCEL_ROWS:
            sheet, line, sheets = _new_sheet(book, title, header), 1, sheets + 1
        for index, cell in enumerate(row):
            if cell is None:
                continue
            if type(cell) is not str:
                if isinstance(cell, bool):
                    sheet.write_boolean(line, index, cell)
                    continue
                if isinstance(cell, Real) and abs(float(cell)) < 1e15:  # Excel keeps 15 digits
                    sheet.write_number(line, index, cell)
                    continue
                cell = as_text(cell)
            if len(cell) > EXCEL_CELL // 2 and len(units := cell.encode("utf-16-le")) > 2 * EXCEL_CELL:
                cell = units[: 2 * (EXCEL_CELL - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
                cut += 1
            if cell.startswith("<r>") and cell.endswith("</r>"):  # XlsxWriter would take it for its own XML
                sheet.write_rich_string(line, index, cell[0], plain, cell[1:])
            elif cell:
                sheet.write_string(line, index, cell)
    if sheets > 1:
        warn(f"a sheet takes {EXCEL_ROWS:,} rows, so the table runs over {sheets} sheets")
    if cut:
        warn(f"cells cut to Excel's {EXCEL_CELL:,} characters and marked {_CUT}: {cut:,}; .csv and .parquet keep all")
