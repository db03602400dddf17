"""The statistics of a comparison. Only the examples hold note text, and they are made only on request."""

import platform
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata

import numpy as np

from cmner import counting
from cmner.document import Document, Entity, checksum
from cmner.evaluation import Scores, align, score_note
from cmner.reports.mistakes import KINDS, Outcome, outcomes
from cmner.reports.resampling import ALPHA, ROUNDS, Difference, Interval, Resampler
from cmner.results import Comparison
from cmner.splits import groups

EXAMPLES_PER_KIND = 5
CONTEXT = 12


@dataclass(frozen=True)
class Share:
    """How many entities, and how many of them are right."""

    total: int
    right: int

    @property
    def fraction(self) -> float | None:
        return self.right / self.total if self.total else None


@dataclass(frozen=True)
class Confusion:
    gold: str | None
    predicted: str | None
    count: int


@dataclass(frozen=True)
class Example:
    kind: str
    count: int
    note: str
    gold: str
    predicted: str
    #: The text before, of and after the entities.
    context: tuple[str, str, str]


@dataclass(frozen=True)
class ModelAnalysis:
    name: str
    #: F1, "strict" and "relaxed". Empty where there is one note or patient, and so nothing to resample.
    intervals: dict[str, Interval]
    against_baseline: Difference | None
    #: Strict F1 by note type. None where a type has no entities.
    types: dict[str, float | None]
    #: Of the gold's "seen" and "unseen" mentions.
    recall: dict[str, Share]
    errors: dict[str, int]
    confusion: list[Confusion]
    #: Strict F1 against each model.
    agreement: list[float]
    #: Entities predicted by "both" this model and the baseline, by the "model" only, and by the "baseline" only.
    overlap: dict[str, Share]
    examples: list[Example]


@dataclass(frozen=True)
class FeatureEffect:
    """Strict F1 with the feature less without it, averaged over the pairs of rows that differ in nothing else."""

    feature: str
    constant: bool
    pairs: int
    helped: int
    effect: Difference


@dataclass(frozen=True)
class Resampling:
    unit: str
    units: int
    rounds: int = ROUNDS
    alpha: float = ALPHA


@dataclass(frozen=True)
class Analysis:
    models: list[ModelAnalysis]
    features: list[FeatureEffect]
    resampling: Resampling
    splits: dict[str, counting.Counts]
    types: dict[str, counting.Counts]
    checksums: dict[str, str]
    versions: dict[str, str]
    seed: int
    constant_features: list[str]
    remarks: list[str]


def analyse(comparison: Comparison, quote: bool = False) -> Analysis:
    test = comparison.test
    predictions = [align(test, result.predicted, result.name) for result in comparison.results]
    scores = [
        [sum(score_note(a.entities, b.entities).values(), Scores()) for a, b in zip(test, notes, strict=True)]
        for notes in predictions
    ]
    units = groups(test)
    resamplers = _resamplers(scores, units, comparison.seed)
    strict = resamplers.get("strict")
    differences = strict.differences([[(0, index)] for index in range(1, len(scores))]) if strict else []
    types, seen = counting.by_type(test), _seen(comparison)
    gold, *found = _entity_sets([test, *predictions])
    models = []
    for index, (result, notes) in enumerate(zip(comparison.results, predictions, strict=True)):
        judged = [outcomes(a.entities, b.entities) for a, b in zip(test, notes, strict=True)]
        kinds = Counter(outcome.kind for note in judged for outcome in note)
        confusion = Counter((_label(each.gold), _label(each.predicted)) for note in judged for each in note)
        own, baseline = found[index], found[0]
        parts = {"both": own & baseline, "model": own - baseline, "baseline": baseline - own}
        models.append(
            ModelAnalysis(
                name=result.name,
                intervals={mode: resampler.interval(index) for mode, resampler in resamplers.items()},
                against_baseline=differences[index - 1] if differences and index else None,
                types={name: _f1(scores[index][at] for at in positions) for name, positions in types.items()},
                recall=_recall(judged, seen) if seen else {},
                errors={kind: kinds[kind] for kind in ("correct", *KINDS)},
                confusion=[Confusion(*labels, count) for labels, count in confusion.most_common()],
                agreement=[2 * len(own & other) / max(1, len(own) + len(other)) for other in found],
                overlap={name: Share(len(part), len(part & gold)) for name, part in parts.items()},
                examples=_examples(test, judged) if quote else [],
            )
        )
    splits = _splits(comparison)
    distinct = {id(note): note for notes in splits.values() for note in notes}  # dev notes may be the test notes too
    return Analysis(
        models=models,
        features=_feature_effects(comparison, strict) if strict else [],
        resampling=Resampling("patients" if any(note.patient for note in test) else "notes", len(set(units))),
        splits={name: counting.count(notes) for name, notes in splits.items()},
        types=counting.count_by_type(list(distinct.values())),
        checksums={name: checksum(notes) for name, notes in splits.items()},
        versions={"Python": platform.python_version(), **{name: metadata.version(name) for name in ("cmner", "numpy")}},
        seed=comparison.seed,
        constant_features=comparison.constant_features,
        remarks=comparison.remarks,
    )


def _resamplers(scores: list[list[Scores]], units: list[int], seed: int) -> dict[str, Resampler]:
    """A patient's notes are alike, so they are drawn together."""
    resamplers = {}
    for mode in ("strict", "relaxed") if max(units) else ():
        by_note = [[getattr(each, mode) for each in note] for note in zip(*scores, strict=True)]
        counts = np.zeros((max(units) + 1, len(scores), 2))
        np.add.at(counts, units, [[(each.matched, each.predicted + each.gold) for each in note] for note in by_note])
        resamplers[mode] = Resampler(counts, seed)
    return resamplers


def _feature_effects(comparison: Comparison, resampler: Resampler) -> list[FeatureEffect]:
    results = comparison.results
    rows = {frozenset(result.features): index for index, result in enumerate(results) if result.features is not None}
    contrasts = {}
    for feature in dict.fromkeys(feature for result in results for feature in result.features or ()):
        pairs = [(rows[row - {feature}], rows[row]) for row in rows if feature in row and row - {feature} in rows]
        if pairs:
            contrasts[feature] = pairs
    f1 = [result.evaluation.strict.f1 for result in results]
    return [
        FeatureEffect(
            name, name in comparison.constant_features, len(pairs), sum(f1[b] > f1[a] for a, b in pairs), gain
        )
        for (name, pairs), gain in zip(contrasts.items(), resampler.differences([*contrasts.values()]), strict=True)
    ]


def _splits(comparison: Comparison) -> dict[str, list[Document]]:
    """In cross-validation the folds are both the training and the test notes."""
    if comparison.folds is None:
        splits = {"train": comparison.train, "dev": comparison.dev, "test": comparison.test}
    else:
        names = {fold: f"fold {number}" for number, fold in enumerate(sorted(set(comparison.folds)), 1)}
        splits = {name: [] for name in names.values()} | {"dev": comparison.dev}
        for note, fold in zip(comparison.test, comparison.folds, strict=True):
            splits[names[fold]].append(note)
    return {name: notes for name, notes in splits.items() if notes}


def _seen(comparison: Comparison) -> list[set[str]]:
    """For each test note, those of its mentions that its model's training notes mark. Empty where that is unknown."""
    test, folds = comparison.test, comparison.folds
    if folds is None:
        known = {entity.text for note in comparison.train for entity in note.entities}
        return [{entity.text for entity in note.entities} & known for note in test] if comparison.train else []
    folds_of = defaultdict(set)
    for note, fold in zip(test, folds, strict=True):
        for entity in note.entities:
            folds_of[entity.text].add(fold)
    return [{entity.text for entity in note.entities if len(folds_of[entity.text]) > 1} for note in test]


def _recall(judged: list[list[Outcome]], seen: list[set[str]]) -> dict[str, Share]:
    hits: dict[str, list[bool]] = {"seen": [], "unseen": []}
    for note, known in zip(judged, seen, strict=True):
        for kind, gold, _ in note:
            if gold:
                hits["seen" if gold.text in known else "unseen"].append(kind == "correct")
    return {name: Share(len(each), sum(each)) for name, each in hits.items()}


def _entity_sets(annotations: Iterable[Sequence[Document]]) -> list[set[int]]:
    """Numbers the entities, so that comparing every pair of models is quick. A repeated one counts again."""
    numbers: dict[tuple[object, ...], int] = {}
    return [
        {
            numbers.setdefault((index, key, copy), len(numbers))
            for index, note in enumerate(notes)
            for key, copies in Counter(entity.key for entity in note.entities).items()
            for copy in range(copies)
        }
        for notes in annotations
    ]


def _examples(test: Sequence[Document], judged: list[list[Outcome]]) -> list[Example]:
    """The commonest errors of each kind, each where it first occurs."""
    examples = []
    for kind in KINDS:
        same = defaultdict(list)
        for index, note in enumerate(judged):
            for each in note:
                if each.kind == kind:
                    same[_describe(each.gold), _describe(each.predicted)].append((index, each))
        for (gold, predicted), places in sorted(same.items(), key=lambda item: -len(item[1]))[:EXAMPLES_PER_KIND]:
            index, first = places[0]
            entities = [entity for entity in (first.gold, first.predicted) if entity]
            start, end = min(entity.start for entity in entities), max(entity.end for entity in entities)
            text = test[index].text
            context = text[max(0, start - CONTEXT) : start], text[start:end], text[end : end + CONTEXT]
            examples.append(Example(kind, len(places), test[index].id or f"note {index + 1}", gold, predicted, context))
    return examples


def _describe(entity: Entity | None) -> str:
    return f"{entity.text} ({entity.label})" if entity else ""


def _label(entity: Entity | None) -> str | None:
    return entity.label if entity else None


def _f1(scores: Iterable[Scores]) -> float | None:
    total = sum(scores, Scores()).strict
    return total.f1 if total.gold or total.predicted else None
