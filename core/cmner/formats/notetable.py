"""Notes in a table: finds the delimiter, the sheet and the header, then makes a note of each row."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, Any

from cmner.errors import CmnerError
from cmner.formats import rows
from cmner.formats.columns import PROSE, Columns, as_text, find, plain_name, usual_field
from cmner.formats.rows import Row
from cmner.formats.source import Records, Source
from cmner.formats.text import TextFile

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z_]*\d?")
_NO_HEADER = (
    "no row near the top is a header with a usual name for the text, such as text or 病历内容; "
    "name the column with --text-column, add a header, or use --from lines for a note a line"
)


def _names(cells: Sequence[Any]) -> list[str]:
    return [as_text(cell).strip() for cell in cells]


def _likeness(cells: Sequence[Any], chosen: Mapping[str, str]) -> int:
    """How many of a header's names this row has, or 0 if it names no text column."""
    names = _names(cells)
    texts = find(names, "text", chosen.get("text"))
    if not texts:
        return 0
    others = sum(1 for i, name in enumerate(names) if i not in texts and (usual_field(name) or name in chosen.values()))
    if not others and "text" not in chosen and not usual_field(names[texts[0]]):
        # 现病史 may head a column, but is more often a value in a row.
        return len(texts) if len(texts) > 1 or len(names) == 1 else 0
    return others + len(texts)


def _header(top: Sequence[Row], chosen: Mapping[str, str]) -> tuple[int, int]:
    """The likeness and the place of the first row that is most like a header."""
    likenesses = [_likeness(cells, chosen) for _, cells in top] or [0]
    return max(likenesses), likenesses.index(max(likenesses))


def _delimiter(head: str, chosen: Mapping[str, str]) -> str:
    def merit(delimiter: str) -> tuple[int, int]:
        top = rows.first_rows(head, delimiter)
        return _header(top, chosen)[0], max((sum(map(bool, map(usual_field, cells))) for _, cells in top), default=0)

    # A header of one column has no delimiter in it, and is comma-separated as far as quoting goes.
    return max("," + rows.DELIMITERS, key=merit)


def recognise(head: str, chosen: Mapping[str, str]) -> bool:
    """Whether text with no telling extension is a table. A note's own headings must not make it one."""
    for delimiter in rows.DELIMITERS:
        if top := rows.first_rows(head[:4000], delimiter) if delimiter in head[:4000] else []:
            if "text" not in chosen:
                top = [row for row in top if len(row[1]) > 1 and not any(map(PROSE.search, row[1]))]
            if any(len(set(map(usual_field, cells)) - {None}) > 1 for _, cells in top):
                return True
            likeness, place = _header(top, chosen)
            if likeness and (likeness > 1 or "text" in chosen or top[place][0] == 0):
                return any(map(usual_field, top[place][1])) or "text" in chosen
    return "text" in chosen and plain_name(head.partition("\n")[0]) == plain_name(chosen["text"])


def _safe_to_list(cells: Sequence[Any]) -> bool:
    """Whether a row is surely a header. In a file that has none, the first row is a patient's note."""
    names = [name for name in _names(cells) if name]
    if any(map(PROSE.search, names)):
        return False
    return any(map(usual_field, names)) or (len(names) > 1 and all(map(_IDENTIFIER.fullmatch, names)))


def notes(names: Sequence[str], body: Iterable[Row | CmnerError], source: Source, line: int | None = None) -> Records:
    try:
        columns = Columns(names, source.choices.columns)
    except CmnerError as error:
        raise source.fault(line, error) from None
    width = len(names)
    for row in body:
        if isinstance(row, CmnerError):
            source.count += 1
            yield row
            continue
        line, cells = row
        if len(cells) > width and any(_names(cells[width:])):
            source.count += 1
            yield source.fault(
                line, f"{len(cells)} cells under a header of {width}; quote a cell that holds the separator"
            )
            continue
        if len(cells) < width:
            source.remarks.add("rows with fewer cells than the header", source.place(line))
            cells = [*cells, *[""] * (width - len(cells))]
        text = as_text(cells[columns.text]).strip()
        if not text:
            source.remarks.add("rows left out because they have no text", source.place(line))
        elif text != names[columns.text]:  # exports that were joined, or printed by the page, repeat the header
            yield source.note(line, columns.document, cells)
    if not source.count:
        source.remarks.add("tables with no notes", source.path)


def _under_header(top: Sequence[Row | CmnerError], rest: Iterator[Row | CmnerError], source: Source) -> Records:
    good = [row for row in top if not isinstance(row, CmnerError)]
    likeness, place = _header(good, source.choices.columns)
    if not likeness:
        listable = [row for row in good if _safe_to_list(row[1])]
        if not listable:
            raise next((row for row in top if isinstance(row, CmnerError)), source.fault(None, _NO_HEADER))
        place = good.index(listable[0])
    line, cells = good[place]
    yield from notes(_names(cells), chain(top[top.index(good[place]) + 1 :], rest), source, line)


def read_delimited(file: TextFile, source: Source) -> Records:
    delimiter = _delimiter(file.head, source.choices.columns)
    top = rows.first_rows(file.head, delimiter)
    # A space after each of the header's separators belongs to the separator. Otherwise spaces are the note's own.
    spaced = bool(top) and all(
        cell.startswith(" ") for cell in top[_header(top, source.choices.columns)[1]][1][1:] or [""]
    )
    body = rows.delimited(file.lines(), delimiter, source, spaced)
    return _under_header(list(islice(body, rows.TITLE_ROWS)), body, source)


def read_workbook(stream: IO[bytes], source: Source) -> Records:
    sheets = [(name, list(islice(body, rows.TITLE_ROWS)), body) for name, body in rows.sheets(stream, source)]
    with_notes = [sheet for sheet in sheets if _header(sheet[1], source.choices.columns)[0]]
    if len(with_notes) > 1:
        raise source.fault(
            None, f"several sheets hold notes; choose with --sheet: {', '.join(s[0] for s in with_notes)}"
        )
    if not sheets:
        source.remarks.add("empty files", source.path)
    for name, top, body in with_notes or sheets[:1]:
        source.unit = f"sheet {name}, row"
        if source.choices.sheet is not None:
            source.name += f":{name}"
        for record in _under_header(top, body, source):
            if not isinstance(record, CmnerError):  # as in a CSV file; a workbook's whole numbers come as floats
                record.meta = {key: as_text(value) for key, value in record.meta.items()}
            yield record


def read_parquet(stream: IO[bytes], source: Source) -> Records:
    source.unit = "row"
    body = rows.parquet(stream, source)
    return notes(next(body)[1], body, source)
