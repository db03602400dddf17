from typing import Annotated

import typer

from cmner_cli import shared
from cmner_cli.reading import Reading, with_reading


@with_reading
def train(
    reading: Reading,
    output: shared.NewModel,
    data: Annotated[
        list[str] | None, typer.Argument(metavar="DATA...", help="Annotated notes. A rule-based plugin needs none.")
    ] = None,
    plugin: shared.Plugin = None,
    features: shared.Features = None,
    settings: shared.Settings = None,
    dev: shared.Dev = None,
    seed: shared.Seed = 0,
    device: shared.Device = "auto",
) -> None:
    """Train a model and save it."""
    from cmner import store, training
    from cmner.errors import log

    store.check_target(output)
    plugin = plugin or training.default_plugin()
    values = training.share_settings([plugin], shared.plugin_settings(settings, features), seed)[plugin]
    notes, dev_notes = shared.annotated(reading, data), shared.annotated(reading, dev)
    model = training.train(notes, plugin, dev=dev_notes, device=device, **values)
    model.save(output)
    log.info(f"Saved {plugin} to {output}: {model.manifest.training.notes:,} notes, labels {', '.join(model.labels)}")
