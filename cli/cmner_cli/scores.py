"""The options and the output of every command that scores models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmner_cli.console import show_json, show_table

if TYPE_CHECKING:
    from cmner.reports.table import Table
    from cmner.results import Comparison

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Report = Annotated[
    Path | None,
    typer.Option("--report", metavar="DIR", file_okay=False, help="Write an HTML report and its tables here."),
]
Quote = Annotated[bool, typer.Option("--quote", help="Let the report quote note text, to show errors in context.")]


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
    """One of the report's tables, on the terminal."""
    rows = [[cell.text for cell in row[first_column:]] for row in table.rows]
    if rows:
        show_table(table.title, table.header[first_column:], rows, table.text_columns - first_column)
