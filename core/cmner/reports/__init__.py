"""Reports on a comparison of models: a page, its tables as files, and its figures as JSON."""

import json
from dataclasses import asdict
from pathlib import Path

from cmner.errors import log
from cmner.files import StrPath, staged
from cmner.formats.tables import write_table
from cmner.reports import contents, page
from cmner.reports.analysis import analyse
from cmner.reports.table import Table, latex, markdown
from cmner.results import Comparison

__all__ = ["write_report"]


def write_report(comparison: Comparison, folder: StrPath, *, quote: bool = False) -> None:
    """Writes `report.html`, `results.json` and `tables/`, and leaves the folder's other files alone.

    No file holds note text unless `quote` is set.
    """
    folder = Path(folder)
    analysis = analyse(comparison, quote)
    sections = contents.sections(comparison.results, analysis)
    html = page.render(comparison, analysis, sections)
    figures = {**comparison.to_dict(), "statistics": asdict(analysis)}
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Table):
                _write_table(block, folder / "tables" / block.name)
    _write(folder / "results.json", json.dumps(figures, ensure_ascii=False, indent=2, default=str) + "\n")
    _write(folder / "report.html", html)
    log.info(f"Wrote {folder / 'report.html'}")


def _write_table(table: Table, stem: Path) -> None:
    md, tex, csv = (stem.with_suffix(suffix) for suffix in (".md", ".tex", ".csv"))
    if not table.rows:  # an earlier report's copy would be out of date, or quote the notes
        for path in (md, tex, csv):
            path.unlink(missing_ok=True)
        return
    _write(md, markdown(table))
    _write(tex, latex(table))
    rows = [[cell.text if cell.value is None else cell.value for cell in row] for row in table.rows]
    write_table(csv, table.header, rows)


def _write(path: Path, text: str) -> None:
    with staged(path) as new:
        new.write_text(text, encoding="utf-8", errors="backslashreplace")
