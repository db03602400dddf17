from pathlib import Path
from typing import Annotated

import typer

from cmner_cli.reading import Reading, with_reading
from cmner_cli.shared import Rules


@with_reading
def patients(
    inputs: Annotated[
        list[str], typer.Argument(metavar="RESULTS...", help="What `cmner extract` wrote, or any annotated notes.")
    ],
    reading: Reading,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="An .xlsx, .csv, .tsv or .parquet file, if not CSV on standard output.",
        ),
    ] = None,
    by: Annotated[str, typer.Option(metavar="patient|encounter", help="What a row stands for.")] = "patient",
    terms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A term file that gives standard names and codes.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="L", help="A label to make columns of, if not symptoms, diseases, operations and drugs."),
    ] = None,
    min_rows: Annotated[
        int, typer.Option(metavar="N", min=1, help="Leave out the columns that fewer rows have a value in.")
    ] = 1,
    rules: Rules = None,
) -> None:
    """Make a table with a row per patient and a column per symptom, disease, operation or drug."""
    from cmner.patients import patient_table
    from cmner_cli.console import say

    rules = rules or []
    notes = reading.read(inputs, annotated=True)
    table = patient_table(notes, by=by, terms=terms, labels=label or (), rules=rules, min_rows=min_rows)
    table.write(output, inputs=[*inputs, *rules, *filter(None, [terms])])
    say(f"Rows: {len(table.rows):,}. Columns of findings: {len(table.columns):,}. An empty cell means not mentioned.")
    if output is None:
        say("With -o, the table comes with the evidence for each cell.")
