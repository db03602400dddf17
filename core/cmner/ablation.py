"""Trains every subset of some features, on all cores, keeping finished runs until the whole is done."""

import hashlib
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import asdict, replace
from importlib import metadata
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from cmner import options, progress, registry, training
from cmner.batch import Batch
from cmner.document import Document, Entity, checksum
from cmner.errors import CmnerError, CmnerWarning, log, warn
from cmner.experiment import Corpus, gather, measure
from cmner.features import Extracted, by_note, extracted
from cmner.files import StrPath, resumable, staged
from cmner.pool import process_pool
from cmner.reports import write_report
from cmner.results import Comparison, Result
from cmner.sources import Source
from cmner.splits import groups

PAPER_FEATURES = ("pos", "radical", "type", "index")
MAX_FEATURES = 8
WORK = ".ablate"


class Fold(NamedTuple):
    train: list[Document]
    dev: list[Document]
    test: list[Document]


class Row(NamedTuple):
    """A row of the table. Constant features are in `features`, and not in `settings`."""

    name: str
    plugin: str
    settings: dict[str, Any]
    features: tuple[str, ...] | None = None


class Outcome(msgspec.Struct):
    """A finished run as it waits on disk: spans and times, and no text."""

    spans: list[list[tuple[int, int, str]]]
    result: Result
    warnings: list[str]


def ablate(
    output: StrPath,
    train: Source | None = None,
    test: Source | None = None,
    *,
    dev: Source | None = None,
    features: Iterable[str] | str = PAPER_FEATURES,
    plugins: Iterable[str] = (),
    settings: Mapping[str, Any] | None = None,
    folds: int | None = None,
    workers: int | None = None,
    quote: bool = False,
    seed: int = 0,
    device: str = "auto",
) -> Comparison:
    """Ablates the bundled model's plugin, runs `plugins` beside it, and writes the report into `output`."""
    names, others, ablated = options.split_names(features), options.split_names(plugins), training.default_plugin()
    if len(names) > MAX_FEATURES:
        raise CmnerError(
            f"{len(names)} features make {2 ** len(names):,} subsets; the limit is {MAX_FEATURES} features"
        )
    own = training.share_settings([ablated, *others], settings or {}, seed)
    training.create(ablated, own[ablated] | {"features": names}, device)
    corpus = gather(train, dev, test, need_test=not folds)
    splits = _folds(corpus, folds)
    everything = Batch([*splits[0].train, *splits[0].dev, *splits[0].test])
    columns, constant, costs = _extract(names, everything)
    rows = [
        Row("+".join((ablated, *subset)), ablated, own[ablated] | {"features": _without(subset, constant)}, subset)
        for size in range(len(names) + 1)
        for subset in combinations(names, size)
    ] + [Row(f"{plugin} (default)" if plugin == ablated else plugin, plugin, own[plugin]) for plugin in others]

    with resumable(Path(output, WORK)) as work:
        sums = [[checksum(part) for part in fold] for fold in splits]
        paths = [[work / _identity(row, data, columns, device) for data in sums] for row in rows]
        # Other plugins and the larger subsets take longest, so they start first.
        jobs = {
            path: (row, fold)
            for row, own_paths in reversed(list(zip(rows, paths, strict=True)))
            for path, fold in zip(own_paths, splits, strict=True)
        }
        _run_missing(jobs, columns, workers, device)
        results = [_merge(row, own_paths, splits, costs) for row, own_paths in zip(rows, paths, strict=True)]
        comparison = Comparison(results, seed=seed, constant_features=constant, remarks=corpus.remarks)
        if folds:
            comparison.folds = [number for number, fold in enumerate(splits) for _ in fold.test]
        else:
            comparison.train, comparison.dev = splits[0].train, splits[0].dev
        write_report(comparison, output, quote=quote)
    return comparison


def _without(names: Iterable[str], unwanted: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in unwanted)


def _folds(corpus: Corpus, count: int | None) -> list[Fold]:
    if corpus.train is None:
        raise CmnerError("an ablation needs training notes: add --train")
    if not count:
        return [Fold(corpus.train, corpus.dev, corpus.test)]
    if corpus.dev or corpus.test:
        log.info("Cross-validation divides the training notes alone; dev and test notes are not used")
    numbers = groups(corpus.train)
    if not 2 <= count <= len(set(numbers)):
        raise CmnerError(f"--folds lies between 2 and the number of patients, {len(set(numbers))}")
    pairs = list(zip(corpus.train, numbers, strict=True))
    return [
        Fold([n for n, group in pairs if group % count != fold], [], [n for n, group in pairs if group % count == fold])
        for fold in range(count)
    ]


def _extract(names: Sequence[str], notes: Batch) -> tuple[Extracted, list[str], dict[str, float]]:
    """The columns that every run can share, the constant features, and each shared one's seconds a character."""
    columns: Extracted = {}
    constant, costs = [], {}
    for name in names:
        extractor = registry.extractor(name)()
        if extractor.learns():
            with warnings.catch_warnings(action="ignore", category=CmnerWarning):
                column = extractor.fit(notes)
        else:
            extractor.encode(Batch(notes[:1]))  # so that loading isn't timed
            started = time.perf_counter()
            column = extractor.encode(notes)
            costs[name] = (time.perf_counter() - started) / len(column)
            columns[name] = by_note(notes, column)
        if np.all(column == column[0]):
            constant.append(name)
            warn(f"the feature {name} has one value in all these notes; a subset with it repeats the one without")
    return columns, constant, costs


def _identity(row: Row, data: list[str], columns: Extracted, device: str) -> str:
    """A file name that changes with anything that could change the run's result."""
    chosen = asdict(training.create(row.plugin, row.settings, device).options)
    package = registry.installed(registry.RECOGNIZERS)[row.plugin].dist
    facts = row.plugin, package and package.version, metadata.version("cmner"), chosen, data
    identity = hashlib.sha256(repr(facts).encode())
    for value in chosen.values():
        if isinstance(value, str) and len(value) < 255 and Path(value).is_file():
            identity.update(Path(value).read_bytes())
    for feature in chosen.get("features") or ():
        for column in columns.get(feature, {}).values():
            identity.update(column.tobytes())
    return f"{identity.hexdigest()[:32]}.json"


def _run_missing(jobs: dict[Path, tuple[Row, Fold]], columns: Extracted, workers: int | None, device: str) -> None:
    missing = {path: job for path, job in jobs.items() if not path.exists()}
    if len(missing) < len(jobs):
        log.info(f"Resuming: {len(jobs) - len(missing)} of {len(jobs)} runs are done")
    with process_pool(workers) as pool, progress.task("Ablating", len(missing)) as advance:
        for done in as_completed([pool.submit(_run, *job, columns, device, path) for path, job in missing.items()]):
            done.result()
            advance(1)


def _run(row: Row, fold: Fold, columns: Extracted, device: str, path: Path) -> None:
    extracted.set({} if row.features is None else columns)
    with warnings.catch_warnings(record=True, action="always", category=CmnerWarning) as said:
        model = training.fit(row.plugin, training.create(row.plugin, row.settings, device), fold.train, fold.dev)
        result = measure(row.name, model, fold.test)
    spans = [[entity.key for entity in note.entities] for note in result.predicted]
    messages = sorted({str(warning.message) for warning in said if warning.category is CmnerWarning})
    with staged(path) as new:
        new.write_bytes(msgspec.json.encode(Outcome(spans, replace(result, gold=[], predicted=[]), messages)))


def _merge(row: Row, paths: list[Path], folds: list[Fold], costs: dict[str, float]) -> Result:
    """One result over all folds. Its times include extracting its features, as a run on its own would."""
    outcomes = [msgspec.json.decode(path.read_bytes(), type=Outcome) for path in paths]
    for message in outcomes[0].warnings:
        warn(message)
    gold = [note for fold in folds for note in fold.test]
    found = ([Entity(*span) for span in spans] for outcome in outcomes for spans in outcome.spans)
    cost = sum(costs.get(name, 0.0) for name in row.settings["features"]) if row.features else 0.0
    training_seconds = np.mean([outcome.result.training_seconds or 0.0 for outcome in outcomes])
    tagging_seconds = np.mean([1 / (outcome.result.characters_per_second or 1.0) for outcome in outcomes])
    return replace(
        outcomes[0].result,
        name=row.name,
        gold=gold,
        predicted=list(Batch(gold).with_entities(found)),
        features=row.features,
        training_seconds=float(training_seconds + cost * sum(len(note.text) for note in folds[0].train)),
        characters_per_second=float(1 / (tagging_seconds + cost)),
    )
