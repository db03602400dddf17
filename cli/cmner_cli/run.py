from pathlib import Path
from typing import Annotated

import typer

from cmner_cli import shared
from cmner_cli.reading import Reading, with_reading
from cmner_cli.scores import Json, Quote, Report, check_quote, show_comparison


@with_reading
def run(
    reading: Reading,
    plugins: Annotated[
        list[str] | None, typer.Option("--plugin", metavar="NAME", help="Repeat it to compare plugins. Default: crf.")
    ] = None,
    features: shared.Features = None,
    settings: shared.Settings = None,
    train: shared.Train = None,
    dev: shared.Dev = None,
    test: shared.Test = None,
    ensemble: Annotated[bool, typer.Option("--ensemble", help="Also score the plugins' combination.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the model here, or several in folders within it.")
    ] = None,
    report: Report = None,
    quote: Quote = False,
    as_json: Json = False,
    seed: shared.Seed = 0,
    device: shared.Device = "auto",
) -> None:
    """Train and score one plugin, or several side by side. With no data it uses the bundled sample."""
    from cmner import experiment, training

    check_quote(quote, report)
    comparison = experiment.run(
        plugins or training.default_plugin(),
        shared.annotated(reading, train),
        shared.annotated(reading, test),
        dev=shared.annotated(reading, dev),
        settings=shared.plugin_settings(settings, features),
        ensemble=ensemble,
        save=save,
        seed=seed,
        device=device,
    )
    show_comparison(comparison, as_json)
    if report:
        from cmner.reports import write_report

        write_report(comparison, report, quote=quote)
