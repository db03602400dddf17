"""Trains several plugins on the same notes, and scores them side by side."""

import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cmner import options, store, training
from cmner.batch import Batch, batches
from cmner.checking import leaks
from cmner.document import Document
from cmner.ensemble import combine
from cmner.errors import CmnerError, log, warn
from cmner.files import StrPath
from cmner.model import Model
from cmner.results import Comparison, Result
from cmner.sample import sample
from cmner.sources import Source, documents_of
from cmner.splits import hold_out
from cmner.tagging import labels_of


class Corpus(NamedTuple):
    """`train` is None where only test notes were given. `remarks` is what a reader of the scores must know."""

    train: list[Document] | None
    dev: list[Document]
    test: list[Document]
    remarks: list[str]


def gather(train: Source | None, dev: Source | None, test: Source | None, need_test: bool = True) -> Corpus:
    """Reads the splits, stands in for missing ones, and warns of leaks between them."""
    remarks = []
    if train is dev is test is None:
        train, dev, test = sample("train"), sample("dev"), sample("test")
        remarks.append("No data was named, so this uses the bundled sample: made-up, model-labelled notes")
        log.info(remarks[0])
    notes, dev_notes, test_notes = documents_of(train), documents_of(dev), documents_of(test)
    problems = leaks({"train": notes, "dev": dev_notes, "test": test_notes})
    if test is None and need_test:
        if dev_notes:
            test_notes = dev_notes
            problems.append("with no test notes, the scores are on the dev notes, which also guide training")
        else:
            notes, test_notes = hold_out(notes)
            problems.append(f"with no test notes, {len(test_notes):,} training notes are held out and scored")
    if train is not None:
        training.check_learnable(notes)
    if need_test and not labels_of(test_notes):
        raise CmnerError(f"there is nothing to score: the test set has {len(test_notes)} notes and no entities")
    for problem in problems:
        warn(problem)
    return Corpus(None if train is None else notes, dev_notes, test_notes, remarks + problems)


def measure(name: str, model: Model, test: list[Document]) -> Result:
    """Tags the test notes, and times that."""
    model.recognize(Batch(test[:1]))  # so that loading compiled code isn't timed
    started = time.perf_counter()
    predicted = [note for batch in batches(test) for note in model.recognize(batch)]
    speed = sum(len(note.text) for note in test) / (time.perf_counter() - started)
    manifest = model.manifest
    return Result(
        name,
        test,
        predicted,
        plugin=manifest.plugin,
        options=manifest.options,
        training_seconds=manifest.training.seconds,
        characters_per_second=speed,
        history=manifest.details.get("history", []),
        versions=manifest.versions,
    )


def run(
    plugins: Iterable[str] | str,
    train: Source | None = None,
    test: Source | None = None,
    *,
    dev: Source | None = None,
    settings: Mapping[str, Any] | None = None,
    ensemble: bool = False,
    save: StrPath | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Comparison:
    """With no notes it uses the bundled sample. One model is saved as `save`, and several in folders within it."""
    names = options.split_names(plugins)
    if len(names) < 1 + ensemble:
        raise CmnerError("--ensemble needs at least two plugins" if ensemble else "name a plugin")
    own = training.share_settings(names, settings or {}, seed)
    recognizers = {name: training.create(name, own[name], device) for name in names}
    folders = _folders(save, [*names, "ensemble"] if ensemble else names)
    notes, dev_notes, test_notes, remarks = gather(train, dev, test)
    if ensemble and notes and not dev_notes:
        notes, dev_notes = hold_out(notes)
        log.info(f"Holding out {len(dev_notes):,} training notes as dev notes, to weigh the ensemble")
    models, results = [], []

    def add(name: str, model: Model) -> None:
        if name in folders:
            model.save(folders[name])  # at once, so that a later plugin's failure doesn't cost this one
        models.append(model)
        results.append(measure(name, model, test_notes))

    for name, recognizer in recognizers.items():
        add(name, training.fit(name, recognizer, notes, dev_notes))
    if ensemble:
        fitted = frozenset[str]().union(*(model.fitted for model in models))
        fresh = [note for note in dev_notes if note.digest() not in fitted]
        add("ensemble", combine(models, fresh if labels_of(fresh) else None, device))
    return Comparison(results, notes or [], dev_notes, seed, remarks=remarks)


def _folders(save: StrPath | None, names: Sequence[str]) -> dict[str, Path]:
    if save is None:
        return {}
    if len(names) > 1 and Path(save, store.MANIFEST).exists():
        raise CmnerError(f"{save} is a model; several models need a folder to go in")
    folders = {name: Path(save, name) if len(names) > 1 else Path(save) for name in names}
    for folder in folders.values():
        store.check_target(folder)
    return folders
