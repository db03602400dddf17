from typing import Annotated

import typer

from cmner_cli.reading import Reading, with_reading
from cmner_cli.scores import Json, Quote, Report, by_name, check_quote, show_comparison


@with_reading
def evaluate(
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="The annotated notes.")],
    predicted: Annotated[
        list[str], typer.Argument(metavar="PREDICTED...", help="The same notes, tagged. The first is the baseline.")
    ],
    reading: Reading,
    report: Report = None,
    quote: Quote = False,
    as_json: Json = False,
) -> None:
    """Score predictions, or a second annotator, against gold."""
    from cmner.checking import foreign_labels
    from cmner.errors import warn
    from cmner.evaluation import align
    from cmner.results import Comparison, Result

    check_quote(quote, report)
    notes = list(reading.read(gold, annotated=True))
    results = [
        Result(name, notes, align(notes, list(reading.read(path, annotated=True)), path))
        for name, path in by_name(predicted).items()
    ]
    remarks = foreign_labels(notes, {result.name: result.predicted for result in results})
    for remark in remarks:
        warn(remark)
    comparison = Comparison(results, remarks=remarks)
    show_comparison(comparison, as_json)
    if report:
        from cmner.reports import write_report

        write_report(comparison, report, quote=quote)
