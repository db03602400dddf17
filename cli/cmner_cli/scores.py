"""The options and the output of every command that scores models."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmner.terminal import printable
from cmner_cli.console import console, show_json, show_table

if TYPE_CHECKING:
    from cmner.reports.table import Table
    from cmner.results import Comparison

#: Names wider than this may wrap.
NAME_WIDTH = 24

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Report = Annotated[
    Path | None,
    typer.Option("--report", metavar="DIR", file_okay=False, help="Write an HTML report and its tables here."),
]
Quote = Annotated[bool, typer.Option("--quote", help="Let the report quote note text, to show errors in context.")]


def by_name(paths: Sequence[str]) -> dict[str, str]:
    """A distinct name for each path: its last part where that is enough, as reports get passed around."""
    names = Counter(Path(path).name for path in paths)
    named: dict[str, str] = {}
    for number, path in enumerate(paths, 1):
        name = printable(Path(path).name if names[Path(path).name] == 1 else path) or path
        named[f"{name} ({number})" if name in named else name] = path
    return named


def check_quote(quote: bool, report: Path | None) -> None:
    if quote and not report:
        raise typer.BadParameter("it needs --report DIR", param_hint="--quote")


def show_comparison(comparison: "Comparison", as_json: bool) -> None:
    if as_json:
        show_json(comparison.to_dict())
        return
    from cmner.reports import tables

    results = comparison.results
    show(tables.scores(results))
    if len(results) == 1:
        show(tables.label_scores(results), first_column=1)


def show(table: "Table", first_column: int = 0) -> None:
    """One of the report's tables. On a narrow terminal it goes on in further tables, so that no number is wrapped."""
    from rich.cells import cell_len

    if not table.rows:
        return
    header = table.header
    if console().is_terminal:  # two short lines, with a group's name over its first column
        header = [
            f"{group}\n{name}" if group and group != table.columns[index - 1].group else name
            for index, (name, group) in enumerate(table.columns)
        ]
    rows = [[cell.text for cell in row] for row in table.rows]
    widths = [3 + max(map(cell_len, "\n".join(column).split("\n"))) for column in zip(header, *rows, strict=True)]
    names = range(first_column, table.text_columns)
    room = console().width - 1 - min(sum(widths[index] for index in names), NAME_WIDTH)
    parts: list[list[int]] = [[]]
    for _, group in groupby(range(table.text_columns, len(header)), lambda index: table.columns[index].group or index):
        together = list(group)
        if parts[-1] and sum(widths[index] for index in parts[-1] + together) > room:
            parts.append([])
        parts[-1] += together
    for part in parts:
        shown = [*names, *part]
        title = table.title if part is parts[0] else ""
        show_table(title, [header[i] for i in shown], [[row[i] for i in shown] for row in rows], len(names))
