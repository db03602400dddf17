from pathlib import Path
from typing import Annotated

import typer

from cmner_cli import shared
from cmner_cli.reading import Reading, with_reading


@with_reading
def ensemble(
    reading: Reading,
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="Two or more saved models.")],
    output: shared.NewModel,
    dev: shared.Dev = None,
    device: shared.Device = "auto",
) -> None:
    """Combine saved models: by vote or, with dev notes, by learning whom to trust."""
    from cmner import store
    from cmner.ensemble import combine
    from cmner.errors import log

    store.check_target(output, inputs=models)
    model = combine(models, shared.annotated(reading, dev), device)
    model.save(output)
    log.info(f"Saved the ensemble ({model.manifest.details['method']}) to {output}")
