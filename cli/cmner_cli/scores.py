"""The options and the output of every command that scores models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmner_cli.console import show_json, show_table

if TYPE_CHECKING:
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
    rows = [
        [r.name, *(f"{100 * s.f1:.2f}" for s in (r.evaluation.strict, r.evaluation.relaxed))]
        for r in comparison.results
    ]
    show_table("Scores", ["Model", "Strict F1", "Relaxed F1"], rows)
