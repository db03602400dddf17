"""Every table of a report. One that has no data has no rows."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

from cmner.counting import Counts
from cmner.evaluation import Evaluation, Scores
from cmner.reports.analysis import Analysis
from cmner.reports.mistakes import KINDS
from cmner.reports.resampling import Difference, Interval
from cmner.reports.table import Cell, Column, Table, number, percent
from cmner.results import Result

MODES = ("strict", "relaxed")
MEASURES = {"P": "precision", "R": "recall", "F1": "f1"}
NOTHING = "(none)"

_MODEL = Column("Model")
_SCORES = [Column(name, mode.title()) for mode in MODES for name in MEASURES]
_DIFFERENCE = [
    *(Column(name, "Strict F1") for name in ("gain", "low", "high")),
    *(Column(name, "p") for name in ("raw", "Holm")),
    Column("Verdict"),
]
_BOUNDS = "Low and high bound the 95% bootstrap interval."


def scores(results: Sequence[Result]) -> Table:
    columns = [_MODEL, *_SCORES]
    rows = [[Cell(result.name), *_scores(result.evaluation)] for result in results]
    for heading, decimals, values in (
        ("Training (s)", 1, [result.training_seconds for result in results]),
        ("Characters/s", 0, [result.characters_per_second for result in results]),
    ):
        if any(value is not None for value in values):
            columns.append(Column(heading))
            rows = [[*row, number(value, decimals)] for row, value in zip(rows, values, strict=True)]
    note = "Strict: same span and label. Relaxed: same label, overlapping spans. Micro averages."
    return Table("scores", "Precision, recall and F1 (%)", columns, rows, note).bold_best(range(1, 1 + len(_SCORES)))


def label_scores(results: Sequence[Result]) -> Table:
    rows = []
    for result in results:
        evaluation = result.evaluation
        each: list[tuple[str, Scores | Evaluation]] = [*evaluation.labels.items(), ("micro average", evaluation)]
        rows += [
            [Cell(result.name), Cell(name), *_scores(score), number(score.strict.gold), number(score.strict.predicted)]
            for name, score in each
        ]
        macro = [percent(evaluation.macro[mode][measure]) for mode in MODES for measure in MEASURES.values()]
        rows.append([Cell(result.name), Cell("macro average"), *macro, Cell(""), Cell("")])
    columns = [_MODEL, Column("Label"), *_SCORES, Column("gold", "Entities"), Column("predicted", "Entities")]
    return Table("label-scores", "Scores by label (%)", columns, rows, text_columns=2, per_model=True)


def label_f1(results: Sequence[Result]) -> list[dict[str, float | None]]:
    """Each model's strict F1 for every label that any of them has."""
    each = [result.evaluation.labels for result in results]
    return [{name: own[name].strict.f1 if name in own else None for name in sorted(set().union(*each))} for own in each]


def labels(results: Sequence[Result]) -> Table:
    names = [result.name for result in results]
    return _by_model("labels", "Strict F1 by label (%)", names, label_f1(results) if len(results) > 1 else [{}])


def types(analysis: Analysis) -> Table:
    names = [model.name for model in analysis.models]
    return _by_model("types", "Strict F1 by note type (%)", names, [model.types for model in analysis.models])


def intervals(analysis: Analysis) -> Table:
    columns = [_MODEL, *(Column(name, mode.title()) for mode in MODES for name in ("F1", "low", "high"))]
    rows = [
        [Cell(model.name), *(cell for mode in MODES for cell in _interval(model.intervals[mode]))]
        for model in analysis.models
        if model.intervals
    ]
    return Table("intervals", "F1 with confidence intervals (%)", columns, rows, _BOUNDS)


def paired(analysis: Analysis) -> Table:
    rows = [[Cell(model.name), *_difference(gain)] for model in analysis.models if (gain := model.against_baseline)]
    note = f"{_BOUNDS} p is from a two-sided paired permutation test; the verdict needs Holm's p under 0.05."
    return Table("paired-tests", f"Gain over {analysis.models[0].name} (points)", [_MODEL, *_DIFFERENCE], rows, note)


def features(analysis: Analysis) -> Table:
    rows = []
    for each in analysis.features:
        *figures, verdict = _difference(each.effect)
        helped = [number(each.pairs), number(each.helped)]
        rows.append([Cell(each.feature), *helped, *figures, Cell("constant") if each.constant else verdict])
    columns = [Column("Feature"), Column("compared", "Pairs"), Column("helped", "Pairs"), *_DIFFERENCE]
    note = f"The mean over pairs of models that differ in this feature alone. {_BOUNDS}"
    return Table("features", "Average effect of each feature (points)", columns, rows, note)


def seen(analysis: Analysis) -> Table:
    shares = analysis.models[0].recall
    recall = [{name: share.fraction for name, share in model.recall.items()} for model in analysis.models]
    table = _by_model("seen", "Strict recall by mention (%)", [model.name for model in analysis.models], recall)
    sizes = " and ".join(f"{share.total:,} {name}" for name, share in shares.items())
    table.note = f"The gold has {sizes} mentions. A mention is seen if the training notes mark the same text."
    return table


def curves(results: Sequence[Result]) -> list[tuple[str, list[tuple[float, float]]]]:
    """The (epoch, dev F1) points of each model that has any."""
    points = [(each.name, [(step["epoch"], step["f1"]) for step in each.history if "f1" in step]) for each in results]
    return [curve for curve in points if curve[1]]


def epochs(results: Sequence[Result]) -> Table:
    f1 = [(name, dict(points)) for name, points in curves(results)]
    rows = [
        [Cell(f"{epoch:g}", epoch), *(percent(points.get(epoch)) for _, points in f1)]
        for epoch in sorted({epoch for _, points in f1 for epoch in points})
    ]
    columns = [Column("Epoch"), *(Column(name) for name, _ in f1)]
    return Table("epochs", "Dev F1 by epoch (%)", columns, rows).bold_best(range(1, len(columns)))


def agreement(analysis: Analysis) -> Table:
    models = analysis.models if len(analysis.models) > 1 else []
    rows = [
        [Cell(f"{position}. {model.name}"), *map(percent, model.agreement)] for position, model in enumerate(models, 1)
    ]
    columns = [_MODEL, *(Column(str(position + 1)) for position in range(len(models)))]
    note = "The strict F1 of one model against another, whether or not they are right."
    return Table("agreement", "Agreement between models (%)", columns, rows, note).heat_map()


def overlap(analysis: Analysis) -> Table:
    rows = [
        [
            Cell(model.name),
            *(c for part in model.overlap.values() for c in (number(part.total), percent(part.fraction))),
        ]
        for model in analysis.models[1:]
    ]
    parts = ("Both", "Model only", "Baseline only")
    columns = [_MODEL, *(Column(name, part) for part in parts for name in ("entities", "right (%)"))]
    return Table("overlap", f"Entities shared with {analysis.models[0].name}", columns, rows)


def errors(analysis: Analysis) -> Table:
    rows = [[Cell(model.name), *map(number, model.errors.values())] for model in analysis.models]
    note = (
        "Boundary: the right label on an overlapping span. Label: another label on the same or an overlapping span."
        " Missed and spurious: a gold or a predicted entity left without a partner."
    )
    return Table("errors", "Errors by kind", [_MODEL, *(Column(k.title()) for k in ("correct", *KINDS))], rows, note)


def confusion(analysis: Analysis) -> Table:
    found = {label for model in analysis.models for each in model.confusion for label in (each.gold, each.predicted)}
    order = [*sorted(label for label in found if label is not None), None] if found else []
    rows = []
    for model in analysis.models:
        counts = {(each.gold, each.predicted): each.count for each in model.confusion}
        for gold in order:
            row = [counts.get((gold, predicted), 0) for predicted in order]
            total = max(1, sum(row))
            rows.append([Cell(model.name), Cell(gold or NOTHING), *(number(n, shade=(n / total) ** 0.5) for n in row)])
    columns = [_MODEL, Column("Gold"), *(Column(label or NOTHING, "Predicted") for label in order)]
    note = f"The diagonal includes boundary errors. The column {NOTHING} is missed, and the row is spurious."
    return Table("confusion", "Confusion matrix", columns, rows, note, text_columns=2, per_model=True)


def examples(analysis: Analysis) -> Table:
    rows = []
    for model in analysis.models:
        for each in model.examples:
            before, span, _ = each.context
            context = Cell("".join(each.context), mark=(len(before), len(before + span)))
            words = model.name, each.kind, each.gold, each.predicted
            rows.append([*map(Cell, words), context, Cell(each.note), number(each.count)])
    columns = [_MODEL, *map(Column, ("Kind", "Gold", "Predicted", "First occurrence", "Note", "Times"))]
    return Table("quoted-examples", "The commonest errors", columns, rows, text_columns=6, per_model=True)


def corpus(by: str, counts: Mapping[str, Counts]) -> Table:
    """A column for each split or type, as there are usually fewer of them than labels."""
    sizes = {name: name.title() for name in ("notes", "patients", "characters", "entities")}
    sizes["overlapping"] = "Nested or overlapping"
    rows = [
        [Cell(heading), *(number(getattr(each, name)) for each in counts.values())]
        for name, heading in sizes.items()
        if any(getattr(each, name) for each in counts.values()) or (counts and name == "notes")
    ]
    for label in sorted({label for each in counts.values() for label in each.labels}):
        rows.append([Cell(f"Label {label}"), *(number(each.labels.get(label, 0)) for each in counts.values())])
    return Table(f"corpus-by-{by}", f"The corpus by {by}", [Column("Count"), *map(Column, counts)], rows)


def options(results: Sequence[Result]) -> Table:
    rows = [
        [
            Cell(result.name),
            Cell(result.plugin or ""),
            Cell(json.dumps(result.options, ensure_ascii=False, default=str)),
        ]
        for result in results
        if result.plugin or result.options
    ]
    return Table("options", "Plugins and options", [_MODEL, Column("Plugin"), Column("Options")], rows, text_columns=3)


def provenance(results: Sequence[Result], analysis: Analysis) -> Table:
    versions = defaultdict(set)
    for each in (analysis.versions, *(result.versions for result in results)):
        for library, version in each.items():
            versions[library].add(version)
    facts = [
        ("Seed", str(analysis.seed)),
        *((f"SHA-256 of {split}", checksum) for split, checksum in analysis.checksums.items()),
        *((library, ", ".join(sorted(used))) for library, used in versions.items()),
    ]
    rows = [[Cell(name), Cell(value)] for name, value in facts]
    note = "A checksum covers the notes' text, patient, type and entities, whatever file they came from."
    return Table("provenance", "Seed, data and versions", [Column("What"), Column("Value")], rows, note, text_columns=2)


def verdict(difference: Difference) -> str:
    return ("better" if difference.value > 0 else "worse") if difference.significant else "not significant"


def _by_model(name: str, title: str, models: Sequence[str], values: Sequence[Mapping[str, float | None]]) -> Table:
    rows = [[Cell(model), *map(percent, own.values())] for model, own in zip(models, values, strict=True) if own]
    return (
        Table(name, title, [_MODEL, *map(Column, values[0])], rows).bold_best(range(1, 1 + len(values[0]))).heat_map()
    )


def _scores(score: Scores | Evaluation) -> list[Cell]:
    return [percent(getattr(getattr(score, mode), measure)) for mode in MODES for measure in MEASURES.values()]


def _interval(interval: Interval, sign: str = "") -> list[Cell]:
    return [percent(value, sign) for value in (interval.value, interval.low, interval.high)]


def _difference(difference: Difference) -> list[Cell]:
    p_values = [number(difference.p, 4), number(difference.adjusted_p, 4)]
    return [*_interval(difference, "+"), *p_values, Cell(verdict(difference), bold=difference.significant)]
