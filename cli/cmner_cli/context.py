from pathlib import Path
from typing import Annotated

import typer

from cmner_cli.reading import Reading, with_reading
from cmner_cli.shared import Rules


@with_reading
def context(
    inputs: Annotated[
        list[str], typer.Argument(metavar="ANNOTATED...", help="Notes with entities; - is standard input.")
    ],
    reading: Reading,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Where to write, if not to standard output.")
    ] = None,
    rules: Rules = None,
    to: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="The output's format, if not its extension's.")
    ] = None,
) -> None:
    """Add assertion, experiencer and section to entities that are already there."""
    from cmner.context import Context
    from cmner.formats import write

    rules = rules or []
    write(Context(rules).stream(reading.read(inputs, annotated=True)), output, format=to, inputs=[*inputs, *rules])
