"""pandas and Polars frames in and out. Neither library is imported unless a frame of it is given."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from cmner.document import Document
from cmner.errors import CmnerError
from cmner.formats import notetable
from cmner.formats.columns import as_text, chosen_columns
from cmner.formats.entities import entity_table
from cmner.formats.source import Choices, Remarks, Source


def _is(library: str, value: object, *kinds: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, kind) for kind in kinds))


def is_frame(value: object) -> bool:
    return _is("pandas", value, "DataFrame") or _is("polars", value, "DataFrame", "LazyFrame")


def read_frame(frame: Any, **columns: str | None) -> Iterator[Document]:
    """A note a row. Without an id column, the id is pandas' index label or Polars' row number, to join on."""
    source = Source("the frame", "", Choices(columns=chosen_columns(columns)), Remarks(), unit="row")
    if _is("pandas", frame, "DataFrame"):
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            labels, frame = frame.index, frame.reset_index(allow_duplicates=True)
        else:
            labels = frame.index
        rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    else:
        frame = frame.lazy().collect()
        labels, rows = range(len(frame)), frame.iter_rows()
    source.make_id = lambda row: as_text(labels[row])
    for record in notetable.notes([str(name) for name in frame.columns], enumerate(rows), source):
        if isinstance(record, CmnerError):
            raise record
        yield record
    source.remarks.report()


def to_frame(documents: Iterable[Document], like: Any) -> Any:
    """A row per entity, in the library that `like` is from."""
    table = entity_table(documents, native=True)
    columns = list(zip(*table.rows, strict=True)) or [()] * len(table.header)
    named = [(name, list(values), table.types.get(name)) for name, values in zip(table.header, columns, strict=True)]
    if _is("pandas", like, "DataFrame"):
        pandas = sys.modules["pandas"]
        # Left to itself, pandas makes floats of whole numbers with gaps, which rounds long ids.
        kinds = {name: "Int64" for name, values, _ in named if set(map(type, values)) == {int, type(None)}}
        kinds |= {name: "object" if kind is str else kind.__name__ for name, kind in table.types.items()}
        return pandas.DataFrame({name: pandas.Series(values, dtype=kinds.get(name)) for name, values, _ in named})
    polars = sys.modules["polars"]
    return polars.DataFrame([polars.Series(name, values, kind, strict=False) for name, values, kind in named])
