from dataclasses import asdict
from typing import Annotated

import typer

from cmner_cli import shared
from cmner_cli.reading import Reading, with_reading


@with_reading
def extract(
    reading: Reading,
    notes: Annotated[
        list[str] | None, typer.Argument(metavar="[NOTES]...", help="Files or folders. Default: standard input.")
    ] = None,
    text: Annotated[list[str] | None, typer.Option("--text", metavar="TEXT", help="A note, typed here.")] = None,
    model: shared.SavedModel = None,
    plugin: Annotated[str | None, typer.Option(metavar="NAME", help="A plugin that needs no training.")] = None,
    settings: shared.Settings = None,
    terms: shared.Terms = None,
    context: shared.WithContext = True,
    rules: shared.Rules = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="Where to write; the extension sets the format. A folder gets a file for each in the input folder.",
        ),
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="FORMAT", help="The output's format; see `cmner convert`.")] = None,
    device: shared.Device = "auto",
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Worker processes. Default: by the input's size.")
    ] = None,
    engine: Annotated[str, typer.Option(metavar="NAME", help="local, or ray for Ray Data.")] = "local",
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="A Ray cluster. Default: start one on this machine.")
    ] = None,
) -> None:
    """Find the entities in notes. A long job with -o that is stopped resumes when it is run again."""
    import sys

    import cmner

    if not notes and not text and sys.stdin.isatty():
        raise typer.BadParameter("name a file of notes, pipe one in, or use --text")
    cmner.extract_files(
        notes or ([] if text else ["-"]),
        output,
        texts=text or (),
        to=to,
        model=model,
        plugin=plugin,
        settings=shared.plugin_settings(settings),
        terms=terms,
        context=context,
        rules=rules or (),
        device=device,
        workers=workers,
        engine=engine,
        address=address,
        **asdict(reading),
    )
