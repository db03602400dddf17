"""Options that several commands have."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmner.document import Document
    from cmner_cli.reading import Reading

Plugin = Annotated[str | None, typer.Option("--plugin", metavar="NAME", help="See `cmner plugins`. Default: crf.")]
Features = Annotated[
    str | None, typer.Option("--features", metavar="A,B", help="Feature columns, or none. Default: the plugin's own.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A plugin option; see `cmner plugins NAME`.")
]
Train = Annotated[list[str] | None, typer.Option("--train", metavar="FILE", help="Annotated notes to train on.")]
Dev = Annotated[list[str] | None, typer.Option("--dev", metavar="FILE", help="Annotated notes to make choices on.")]
Test = Annotated[list[str] | None, typer.Option("--test", metavar="FILE", help="Annotated notes to score on.")]
Device = Annotated[str, typer.Option("--device", metavar="NAME", help="auto, cpu, cuda or mps.")]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="N", help="For the plugins that take a seed.")]
NewModel = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to save the model.")]
SavedModel = Annotated[
    Path | None, typer.Option("--model", metavar="DIR", help="A saved model. Default: the bundled one.")
]
Terms = Annotated[
    Path | None, typer.Option("--terms", metavar="FILE", help="term<TAB>label lines that win over the model.")
]
Rules = Annotated[
    list[Path] | None, typer.Option("--rules", metavar="FILE", help="Context rules to add to the bundled ones.")
]
WithContext = Annotated[bool, typer.Option("--context/--no-context", help="Add assertion, experiencer and section.")]


def plugin_settings(settings: list[str] | None, features: str | None = None) -> dict[str, Any]:
    from cmner.options import parse_settings

    return ({} if features is None else {"features": features}) | parse_settings(settings or ())


def annotated(reading: "Reading", paths: list[str] | None) -> "Iterator[Document] | None":
    return reading.read(paths, annotated=True) if paths else None
