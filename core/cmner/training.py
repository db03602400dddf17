"""Turns a plugin and annotated notes into a model."""

import contextlib
import time
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from typing import Any

import msgspec

from cmner import options, registry, store
from cmner.document import Document, checksum
from cmner.errors import CmnerError, log
from cmner.model import Model, check_device
from cmner.recognizer import Recognizer
from cmner.sources import Source, documents_of
from cmner.splits import hold_out
from cmner.tagging import labels_of


def train(
    data: Source | None = None, plugin: str = "crf", *, dev: Source | None = None, device: str = "auto", **settings: Any
) -> Model:
    """Trains a plugin on documents or files. Other keywords are its options. A rule-based one needs no data."""
    recognizer = create(plugin, settings, device)
    return fit(plugin, recognizer, None if data is None else documents_of(data), documents_of(dev))


def create(plugin: str, settings: Mapping[str, Any], device: str = "auto") -> Recognizer:
    """An unfitted recognizer. Wrong names and values fail here, before any work is done."""
    found = registry.recognizer(plugin)
    chosen = found.configure(options.convert(found.Options, settings), check_device(device))
    for feature in getattr(chosen, "features", None) or ():
        registry.extractor(feature)
    return found(chosen, device)


def fit(plugin: str, recognizer: Recognizer, notes: Sequence[Document] | None, dev: Sequence[Document]) -> Model:
    if notes is None and recognizer.needs_training:
        raise CmnerError(f"{plugin} must be trained first: run `cmner train DATA --plugin {plugin} -o DIR`")
    if notes is not None and not any(note.entities for note in notes):
        raise CmnerError(f"there is nothing to learn: the training set has {len(notes)} notes and no entities")
    notes = notes or []
    if recognizer.needs_dev and not dev:
        kept, held = hold_out(notes)
        if labels_of(kept) and labels_of(held):
            notes, dev = kept, held
            log.info(f"{plugin}: holding out {len(dev):,} of the training notes as dev notes")
    started = time.perf_counter()
    recognizer.fit(notes, dev)
    training = store.Training(len(notes), len(dev), checksum(notes), round(time.perf_counter() - started, 2))
    recognizer.labels = recognizer.labels or labels_of(notes)
    return describe(plugin, recognizer, training, (note.digest() for note in notes))


def describe(plugin: str, recognizer: Recognizer, training: store.Training, fitted: Iterable[str]) -> Model:
    """A fitted recognizer as a model, with its manifest."""
    package = registry.installed(registry.RECOGNIZERS)[plugin].dist
    versions = {}
    for library in ("cmner", "numpy", "opencc", *([package.name] if package else []), *recognizer.libraries):
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    manifest = store.Manifest(
        plugin=plugin,
        options=msgspec.to_builtins(recognizer.options),
        labels=recognizer.labels,
        versions=versions,
        training=training,
        details=recognizer.details,
    )
    return Model(recognizer, manifest, fitted)
