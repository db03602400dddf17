"""Conformance checks for plugin authors. Every built-in passes them too. Each raises AssertionError."""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cmner import registry
from cmner.batch import Batch
from cmner.document import Document
from cmner.errors import CmnerWarning
from cmner.features import value_ids
from cmner.model import Model, load
from cmner.sample import sample
from cmner.training import train

AWKWARD_TEXTS = (
    "",
    " \n　",
    "痛",
    "予 阿司匹林 100mg\r\n复查ＣＴ，体温38.5℃，İⅡ㎎，白细胞5×10⁹/L",
    "\0咬𬌗痛\u200b伴发热[SEP]😀",
    "無發熱，否認高血壓。",
    "好" * 1500 + "头痛",
    "一般情况可。" * 200 + "诊断为糖尿病",
)


def check_recognizer(name: str, notes: Sequence[Document] | None = None, **settings: Any) -> Model:
    """Trains the installed plugin on `notes`, or on part of the sample, checks it, and returns the model."""
    notes = sample("train")[::10] if notes is None else notes
    model = train(notes, name, **settings)
    probes = [Document(text, type=notes[0].type) for text in AWKWARD_TEXTS] + [n.with_entities([]) for n in notes[:20]]
    together = list(model.recognize(Batch(probes)))  # this checks each span against its text
    found = [entity for note in together for entity in note.entities]
    _require(bool(found), "it finds nothing, even in its training notes")
    found += [entity for note in model.propose(Batch(probes)) for entity in note.entities]
    _require(all(entity.score is None or 0 <= entity.score <= 1 for entity in found), "a score is not within 0 to 1")
    _require({entity.label for entity in found} <= set(model.labels), "it gives a label that is not in `labels`")
    _require(not model.recognize(Batch()), "an empty batch has results")
    alone = [model.recognize(Batch([probe]))[0] for probe in probes]
    _require(_same(together, alone), "a note's result depends on its batch")
    hinted = model.recognize(Batch(notes[:20]))
    _require(_same(together[len(AWKWARD_TEXTS) :], hinted), "a note's result depends on the entities it came with")
    with tempfile.TemporaryDirectory(prefix="cmner-") as folder:
        model.save(Path(folder, "saved"))
        moved = Path(folder, "saved").rename(Path(folder, "moved"))
        pickles = [path for path in moved.rglob("*") if path.is_file() and _is_pickle(path.read_bytes())]
        _require(not pickles, "it saves a pickle")
        _require(_same(together, load(moved).recognize(Batch(probes))), "the saved model gives other results")
    return model


def check_extractor(name: str) -> None:
    """Checks the installed feature extractor."""
    notes = Batch(sample("train")[::20])
    probes = Batch([*(Document(text) for text in AWKWARD_TEXTS), *notes])
    extractor, restored = registry.extractor(name)(), registry.extractor(name)()
    with warnings.catch_warnings(action="ignore", category=CmnerWarning):
        _require(len(extractor.fit(notes)) == len(notes.text), "fit doesn't give one value a character")
        columns = [extractor.extract(probe.with_entities([])) for probe in probes]
        _require(list(map(len, columns)) == [len(probe.text) for probe in probes], "not one value a character")
        expected = value_ids(str(value) for column in columns for value in column)
        _require(np.array_equal(extractor.encode(probes), expected), "values depend on the batch or on the entities")
        with tempfile.TemporaryDirectory(prefix="cmner-") as folder:
            extractor.save(Path(folder))
            restored.load(Path(folder))
        _require(np.array_equal(restored.encode(Batch(probes)), expected), "the saved extractor gives other values")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


def _is_pickle(content: bytes) -> bool:
    return content[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05") and content.endswith(b".")


def _same(first: Sequence[Document], second: Sequence[Document]) -> bool:
    return all(
        [e.key for e in one.entities] == [e.key for e in other.entities]
        and np.allclose([e.score or 0 for e in one.entities], [e.score or 0 for e in other.entities], atol=1e-3)
        for one, other in zip(first, second, strict=True)
    )
