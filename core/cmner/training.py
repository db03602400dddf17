"""Turns a plugin and annotated notes into a model."""

import contextlib
import time
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from typing import Any

import msgspec

from cmner import options, registry, store
from cmner.document import Document, checksum
from cmner.errors import CmnerError, log, unknown
from cmner.joins import marks_within
from cmner.model import Model, check_device
from cmner.recognizer import Recognizer
from cmner.sources import Source, documents_of
from cmner.splits import hold_out
from cmner.tagging import labels_of


def train(
    data: Source | None = None,
    plugin: str | None = None,
    *,
    dev: Source | None = None,
    device: str = "auto",
    **settings: Any,
) -> Model:
    """Trains a plugin on documents or files. Other keywords are its options. A rule-based one needs no data."""
    plugin = plugin or default_plugin()
    recognizer = create(plugin, settings, device)
    return fit(plugin, recognizer, None if data is None else documents_of(data), documents_of(dev))


def default_plugin() -> str:
    """The one that the bundled model was made with."""
    return store.read_header(store.bundled_model()).plugin


def check_learnable(notes: Sequence[Document]) -> None:
    if not any(note.entities for note in notes):
        raise CmnerError(f"there is nothing to learn: the training set has {len(notes)} notes and no entities")


def share_settings(plugins: Sequence[str], settings: Mapping[str, Any], seed: int) -> dict[str, dict[str, Any]]:
    """Each plugin's own: `key` goes to all that have such an option, and `plugin.key` to that one."""
    known = {plugin: options.names(registry.recognizer(plugin).Options) for plugin in plugins}
    shared: dict[str, dict[str, Any]] = {
        plugin: {"seed": seed} if "seed" in known[plugin] else {} for plugin in plugins
    }
    for name, value in sorted(settings.items(), key=lambda item: "." in item[0]):
        target, _, key = name.rpartition(".")
        if target and target not in known:
            raise unknown("plugin in --set", target, known)
        addressed = [target] if target else plugins
        if not any(key in known[plugin] for plugin in addressed):
            raise unknown("option", key, {option for plugin in addressed for option in known[plugin]})
        for plugin in addressed:
            if key in known[plugin]:
                shared[plugin][key] = value
    return shared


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
    if notes is not None:
        check_learnable(notes)
    notes = notes or []
    if recognizer.needs_dev and not dev:
        kept, held = hold_out(notes)
        if labels_of(kept) and labels_of(held):
            notes, dev = kept, held
            log.info(f"{plugin}: holding out {len(dev):,} of the training notes as dev notes")
    started = time.perf_counter()
    recognizer.fit(notes, dev)
    seconds = round(time.perf_counter() - started, 2)
    training = store.Training(len(notes), len(dev), checksum(notes), seconds, marks_within(notes))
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
