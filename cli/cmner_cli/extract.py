from pathlib import Path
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
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="Where to write; the extension sets the format."),
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="FORMAT", help="The output's format; see `cmner convert`.")] = None,
    device: shared.Device = "auto",
) -> None:
    """Find the entities in notes."""
    import sys
    from itertools import chain

    import cmner

    if plugin and model:
        raise typer.BadParameter("give --model or --plugin, not both")
    if settings and not plugin:
        raise typer.BadParameter("--set goes with --plugin; a saved model keeps its own options")
    if not notes and not text and sys.stdin.isatty():
        raise typer.BadParameter("name a file of notes, pipe one in, or use --text")
    values = shared.plugin_settings(settings)
    loaded = cmner.train(None, plugin, device=device, **values) if plugin else cmner.load(model, device=device)
    loaded.use(terms=terms, context=context, rules=rules or ())
    paths = notes or ([] if text else ["-"])
    documents = chain(text or (), reading.read(paths, annotations=False))
    cmner.write(loaded.stream(documents), output, format=to, inputs=[*paths, *filter(None, [terms, model])])
