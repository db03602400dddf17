"""A table, whatever it is shown in, and its Markdown and LaTeX forms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from cmner.terminal import printable


@dataclass(frozen=True)
class Cell:
    text: str
    #: The number behind the text, for CSV and for finding the best.
    value: float | None = None
    bold: bool = False
    #: From 0 to 1, for a heat map.
    shade: float = 0.0
    #: The part of the text to highlight on the page.
    mark: tuple[int, int] | None = None


class Column(NamedTuple):
    name: str
    #: A heading over several columns.
    group: str = ""


@dataclass
class Table:
    #: The stem of its files.
    name: str
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    note: str = ""
    #: The columns after these hold numbers.
    text_columns: int = 1
    #: The first column names a model, and the page gives each model a table of its own.
    per_model: bool = False

    @property
    def header(self) -> list[str]:
        return [f"{column.group} {column.name}" if column.group else column.name for column in self.columns]

    def bold_best(self, columns: range) -> "Table":
        """Ties are judged as printed. Where all rows tie, none stands out."""
        for column in columns:
            values = {value for row in self.rows if (value := row[column].value) is not None}
            for row in self.rows if len(values) > 1 else ():
                row[column] = replace(row[column], bold=row[column].value == max(values))
        return self

    def heat_map(self) -> "Table":
        """Shades the numbers from the lowest to the highest, if there are rows to compare."""
        values = [cell.value for row in self.rows for cell in row if cell.value is not None]
        if len(self.rows) > 1 and values and (low := min(values)) < (high := max(values)):
            self.rows = [
                [cell if cell.value is None else replace(cell, shade=(cell.value - low) / (high - low)) for cell in row]
                for row in self.rows
            ]
        return self


def percent(fraction: float | None, sign: str = "") -> Cell:
    if fraction is None:
        return Cell("")
    value = round(100 * fraction, 2) + 0.0  # no negative zero
    return Cell(f"{value:{sign}.2f}", value)


def number(value: float | None, decimals: int = 0, shade: float = 0.0) -> Cell:
    if value is None:
        return Cell("")
    return Cell(f"{value:,.{decimals}f}", round(value, decimals or None), shade=shade)


def spans(columns: Sequence[Column]) -> list[tuple[str, int]]:
    """Each heading over the columns, and how many it covers. Empty where there are none."""
    found = [(group, len(list(same))) for group, same in groupby(column.group for column in columns)]
    return found if any(group for group, _ in found) else []


def one_line(text: str) -> str:
    return re.sub("[\t\n\u2028\u2029]", " ", printable(text))


def markdown(table: Table) -> str:
    rule = [":--" if index < table.text_columns else "--:" for index in range(len(table.columns))]
    rows = [[f"**{_markdown(c.text)}**" if c.bold else _markdown(c.text) for c in row] for row in table.rows]
    lines = [f"| {' | '.join(row)} |" for row in ([_markdown(name) for name in table.header], rule, *rows)]
    return "\n\n".join(filter(None, [f"**{_markdown(table.title)}**", "\n".join(lines), _markdown(table.note)])) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(text))


def latex(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    headings, rules, first = [], [], 1
    for group, width in spans(table.columns):
        headings.append(rf"\multicolumn{{{width}}}{{c}}{{{_latex(group)}}}")
        rules += [rf"\cmidrule(lr){{{first}-{first + width - 1}}}"] if group else []
        first += width
    lines = [
        r"% Needs \usepackage{booktabs}. For Chinese, add \usepackage{ctex} and use XeLaTeX.",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{_latex(f'{table.title}. {table.note}'.strip())}}}",
        rf"\label{{tab:{table.name}}}",
        rf"\begin{{tabular}}{{{('l' * table.text_columns).ljust(len(table.columns), 'r')}}}",
        r"\toprule",
        *([line(headings), " ".join(rules)] if headings else []),
        line([_latex(column.name) for column in table.columns]),
        r"\midrule",
        *(line([rf"\textbf{{{_latex(c.text)}}}" if c.bold else _latex(c.text) for c in row]) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # At the start of a row, these would be taken as arguments of the line break before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def _latex(text: str) -> str:
    return one_line(text).translate(_LATEX)
