from pathlib import Path
from typing import Annotated

import typer

from cmner_cli import shared
from cmner_cli.reading import Reading, with_reading
from cmner_cli.scores import Json, Quote, show_comparison


@with_reading
def ablate(
    reading: Reading,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="For the report.")],
    train: shared.Train = None,
    dev: shared.Dev = None,
    test: shared.Test = None,
    features: Annotated[
        str | None, typer.Option(metavar="A,B", help="The features to combine. Default: pos,radical,type,index.")
    ] = None,
    plugins: Annotated[
        list[str] | None, typer.Option("--plugin", metavar="NAME", help="Another plugin to run beside the CRFs.")
    ] = None,
    settings: shared.Settings = None,
    folds: Annotated[
        int | None, typer.Option(min=2, metavar="K", help="Cross-validate on the training notes, by patient.")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, metavar="N", help="Runs at once. Default: one a core.")] = None,
    quote: Quote = False,
    as_json: Json = False,
    seed: shared.Seed = 0,
    device: shared.Device = "auto",
) -> None:
    """Train a CRF on every subset of the features, and write a report. Run it again to resume."""
    from cmner import ablation

    comparison = ablation.ablate(
        output,
        shared.annotated(reading, train),
        shared.annotated(reading, test),
        dev=shared.annotated(reading, dev),
        features=features or ablation.PAPER_FEATURES,
        plugins=plugins or (),
        settings=shared.plugin_settings(settings),
        folds=folds,
        workers=workers,
        quote=quote,
        seed=seed,
        device=device,
    )
    show_comparison(comparison, as_json)
