from pathlib import Path
from typing import Annotated

import typer

from cmner_cli.reading import Reading, with_reading

_FORMATS = (
    "jsonl, json, conll, bioes, bmes, brat, doccano, label-studio, ccks2019, cmeee, csv, tsv, xlsx, parquet, html"
)


@with_reading
def convert(
    inputs: Annotated[list[str], typer.Argument(metavar="IN...", help="Files or folders; - is standard input.")],
    reading: Reading,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Where to write, if not to standard output.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="FORMAT", help=f"The output's format, if not its extension's: {_FORMATS}.")
    ] = None,
) -> None:
    """Convert notes and annotated corpora between formats."""
    from cmner.formats import write

    write(reading.read(inputs), output, format=to, inputs=inputs)
