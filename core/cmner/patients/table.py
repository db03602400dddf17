"""The finished table, with its summary and its evidence."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cmner.errors import CmnerError
from cmner.files import StrPath
from cmner.formats.tables import write_table
from cmner.formats.targets import is_stream
from cmner.formats.workbook import EXCEL_COLUMNS
from cmner.patients.mentions import CELLS, Mention
from cmner.patients.names import Column

LABEL_ORDER = ("symptom", "disease", "surgery", "medication")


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
