"""What a report says, and in which order."""

from collections.abc import Sequence
from dataclasses import dataclass

from cmner.reports import charts, tables
from cmner.reports.analysis import Analysis
from cmner.reports.charts import Chart
from cmner.reports.mistakes import KINDS
from cmner.reports.resampling import Difference
from cmner.reports.table import Table
from cmner.results import Result

#: More bars than this in a group can't be read. The tables have every model.
MAX_SERIES = 4
#: With fewer notes or patients, bootstrap intervals come out too narrow.
FEW_UNITS = 30


@dataclass(frozen=True)
class Section:
    title: str
    introduction: str
    blocks: list[Table | Chart]

    @property
    def filled(self) -> list[Table | Chart]:
        return [block for block in self.blocks if (block.rows if isinstance(block, Table) else block.svg)]


def ranking(results: Sequence[Result]) -> list[int]:
    """The results' positions, best first. Of equals, the earlier leads."""
    return sorted(range(len(results)), key=lambda index: -results[index].evaluation.strict.f1)


def summary(results: Sequence[Result], analysis: Analysis) -> list[str]:
    """The findings in words, claiming no more than the tests support."""
    best = ranking(results)[0]
    model, baseline = analysis.models[best], analysis.models[0]
    sentence = f"{model.name} has {'the highest' if len(results) > 1 else 'a'} strict F1"
    sentence += f"{',' if len(results) > 1 else ' of'} {100 * results[best].evaluation.strict.f1:.2f}"
    if interval := model.intervals.get("strict"):
        sentence += f" (95% interval {100 * interval.low:.2f} to {100 * interval.high:.2f})"
    sentences = [sentence + "."]
    if gain := model.against_baseline:
        sentences.append(
            f"Its gain of {100 * gain.value:.2f} points over the baseline, {baseline.name},"
            f" {'is significant' if gain.significant else 'could be chance'} (adjusted p = {gain.adjusted_p:.4f})."
        )
    elif not best and len(results) > 1:
        sentences.append("It is the baseline: no other model beats it.")
    if analysis.features:
        clear = [each for each in analysis.features if each.effect.significant]
        effects = ", ".join(f"{each.feature} ({100 * each.effect.value:+.2f})" for each in clear)
        sentences.append(f"Features with a significant average effect: {effects or 'none'}.")
    return sentences


def cautions(analysis: Analysis) -> list[str]:
    unit, units = analysis.resampling.unit, analysis.resampling.units
    said = list(analysis.remarks)
    said += [
        f"The feature {name} has one value in the whole corpus, so it can't help."
        for name in analysis.constant_features
    ]
    if units == 1:
        said.append(f"Intervals and tests need at least two {unit} to resample, so there are none.")
    elif units < FEW_UNITS:
        said.append(f"There are only {units} {unit} to resample, so the intervals are probably too narrow.")
    return said


def sections(results: Sequence[Result], analysis: Analysis) -> list[Section]:
    """Every section, with data or not."""
    models, resampling = analysis.models, analysis.resampling
    shown = _charted(results)
    some = "" if len(shown) == len(results) else ": the baseline and the leading models"
    label_f1 = tables.label_f1(results)
    best = ranking(results)[0]
    f1 = [
        (model.name, model.intervals["strict"], charts.BLUE if index == best else charts.GREY)
        for index, model in enumerate(models)
        if model.intervals and len(models) > 1
    ]
    gains = [(model.name, gain, _colour(gain)) for model in models if (gain := model.against_baseline)]
    effects = [(each.feature, each.effect, _colour(each.effect)) for each in analysis.features]
    recall = [(models[at].name, {name: share.fraction for name, share in models[at].recall.items()}) for at in shown]
    shared = [(model.name, [part.total for part in model.overlap.values()]) for model in models[1:]]
    errors = [(model.name, [model.errors[kind] for kind in KINDS]) for model in models]
    quoted = any(model.examples for model in models) or not any(sum(counts) for _, counts in errors)
    return [
        Section("Scores", "", [tables.scores(results)]),
        Section(
            "Uncertainty",
            f"From {resampling.rounds:,} resamples of the {resampling.units:,} {resampling.unit} that were scored."
            " They show the luck of the test notes, not that of the training notes or the seed.",
            [
                charts.intervals("Strict F1 and its 95% interval", f1),
                tables.intervals(analysis),
                charts.intervals(
                    f"Gain in strict F1 over {models[0].name}; grey is not significant", gains, gains=True
                ),
                tables.paired(analysis),
            ],
        ),
        Section(
            "Features",
            "",
            [
                charts.intervals("Average gain in strict F1; grey is not significant", effects, gains=True),
                tables.features(analysis),
            ],
        ),
        Section(
            "Labels",
            "",
            [
                charts.bars(f"Strict F1 by label{some}", [(models[at].name, label_f1[at]) for at in shown]),
                tables.labels(results),
                tables.label_scores(results),
            ],
        ),
        Section(
            "Note types",
            "",
            [
                charts.bars(f"Strict F1 by note type{some}", [(models[at].name, models[at].types) for at in shown]),
                tables.types(analysis),
            ],
        ),
        Section("Unseen mentions", "", [charts.bars(f"Strict recall{some}", recall), tables.seen(analysis)]),
        Section("Training", "", [charts.lines("Dev F1 by epoch", tables.curves(results)), tables.epochs(results)]),
        Section(
            "Agreement",
            "Good models that disagree are the ones worth combining.",
            [
                tables.agreement(analysis),
                charts.stacks(
                    f"Entities predicted by each model and by {models[0].name}",
                    ["both", "the model only", "the baseline only"],
                    shared,
                ),
                tables.overlap(analysis),
            ],
        ),
        Section(
            "Errors",
            "" if quoted else "For examples in context, which quote the notes, make the report with --quote.",
            [
                charts.stacks("Errors by kind", KINDS, errors),
                tables.errors(analysis),
                tables.confusion(analysis),
                tables.examples(analysis),
            ],
        ),
        Section("Corpus", "", [tables.corpus("split", analysis.splits), tables.corpus("type", analysis.types)]),
        Section("Repeating the run", "", [tables.provenance(results, analysis), tables.options(results)]),
    ]


def _charted(results: Sequence[Result]) -> list[int]:
    """All of a few models. Of many, the baseline and the best others, with one more ablation row at most."""
    others = [index for index in ranking(results) if index]
    if len(results) > MAX_SERIES:
        lesser_rows = [index for index in others if results[index].features is not None][1:]
        others = [index for index in others if index not in lesser_rows]
    return [0, *sorted(others[: MAX_SERIES - 1])]


def _colour(difference: Difference) -> str:
    return {"better": charts.GREEN, "worse": charts.RED}.get(tables.verdict(difference), charts.GREY)
