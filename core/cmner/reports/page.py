"""The report as one HTML page that needs no other file."""

from collections.abc import Sequence

import jinja2

from cmner.reports import contents
from cmner.reports.analysis import Analysis
from cmner.reports.table import Cell, Table, spans
from cmner.results import Comparison
from cmner.terminal import printable


def render(comparison: Comparison, analysis: Analysis, sections: Sequence[contents.Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cmner.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    results = comparison.results
    page = environment.get_template("page.html.j2").render(
        comparison=comparison,
        analysis=analysis,
        sections=[section for section in sections if section.filled],
        summary=contents.summary(results, analysis),
        cautions=contents.cautions(analysis),
        best=contents.ranking(results)[0],
        quoted=any(model.examples for model in analysis.models),
        spans=spans,
        by_model=_by_model,
    )
    return printable(page)


def _by_model(table: Table) -> dict[str, list[list[Cell]]]:
    parts: dict[str, list[list[Cell]]] = {}
    for model, *cells in table.rows:
        parts.setdefault(model.text, []).append(cells)
    return parts
