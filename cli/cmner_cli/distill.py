from pathlib import Path
from typing import Annotated

import typer

from cmner_cli import shared
from cmner_cli.reading import Reading, with_reading


@with_reading
def distill(
    reading: Reading,
    teacher: Annotated[Path, typer.Argument(metavar="TEACHER", help="A saved model or ensemble.")],
    notes: Annotated[list[str], typer.Argument(metavar="NOTES...", help="Notes for it to label.")],
    output: shared.NewModel,
    plugin: shared.Plugin = None,
    features: shared.Features = None,
    settings: shared.Settings = None,
    gold: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Annotated notes to learn from too.")] = None,
    dev: shared.Dev = None,
    device: shared.Device = "auto",
) -> None:
    """Train a fast model on the labels that a slow one gives your notes."""
    from cmner import distillation, store
    from cmner.errors import log

    store.check_target(output, inputs=[teacher])
    model = distillation.distill(
        teacher,
        reading.read(notes, annotations=False),
        plugin,
        gold=shared.annotated(reading, gold),
        dev=shared.annotated(reading, dev),
        device=device,
        **shared.plugin_settings(settings, features),
    )
    model.save(output)
    log.info(f"Saved {model.manifest.plugin} to {output}")
