"""A recognizer that is ready for use, and the way from a note to its entities."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, overload

import msgspec

from cmner import options, registry, store
from cmner.batch import Batch, batches
from cmner.context import Context
from cmner.document import Document, Entity
from cmner.errors import CmnerError, unknown
from cmner.files import StrPath
from cmner.matching import TermFinder
from cmner.recognizer import Recognizer

DEVICES = ("auto", "cpu", "cuda", "mps")
FITTED = "fitted.txt"
DATA = "data"


class Model:
    """Get one from `cmner.load` or `cmner.train`."""

    def __init__(self, recognizer: Recognizer, manifest: store.Manifest, fitted: Iterable[str], **use: Any) -> None:
        self.recognizer = recognizer
        self.manifest = manifest
        #: The `Document.digest` of each note that it learnt from.
        self.fitted = frozenset(fitted)
        self.use(**use)

    @property
    def labels(self) -> list[str]:
        return self.manifest.labels

    def use(self, *, terms: StrPath | None = None, context: bool = True, rules: Sequence[StrPath] = ()) -> "Model":
        """Sets what follows recognition: a term file that wins over the model, and context. Neither is saved."""
        self._terms = None
        if terms is not None:
            from cmner.formats.termfile import read_terms

            self._terms = TermFinder(read_terms(terms))
        self._context = Context(rules) if context else None
        return self

    @overload
    def extract(self, note: str | Document) -> Document: ...
    @overload
    def extract(self, note: Any, **columns: str) -> Any: ...
    def extract(self, note: Any, **columns: str) -> Any:
        """A text or document gives a document. A pandas or Polars frame gives a frame with a row per entity."""
        if isinstance(note, str | Document):
            return self.process(Batch([_as_document(note)]))[0]
        from cmner.formats import frames

        if not frames.is_frame(note):
            raise CmnerError(f"extract takes a text, a Document or a frame, not {type(note).__name__}; see stream()")
        return frames.to_frame(self.stream(frames.read_frame(note, **columns)), like=note)

    def stream(self, notes: Iterable[str | Document]) -> Iterator[Document]:
        """`extract` for any number of notes, in their order, holding one batch at a time."""
        for batch in batches(map(_as_document, [notes] if isinstance(notes, str) else notes)):
            yield from self.process(batch)

    def process(self, batch: Batch) -> list[Document]:
        """Copies of a batch's notes, with the entities found in place of any that they had."""
        found = self.recognize(batch)
        if self._terms is not None:
            found = Batch(map(_overlay, found, self._terms.find(batch)))
        if self._context is not None:
            self._context.annotate(found)
        return list(found)

    def recognize(self, batch: Batch) -> Batch:
        """The recognizer's own answer, checked against the text."""
        return self._checked(batch, self.recognizer.predict(batch))

    def propose(self, batch: Batch) -> Batch:
        """Every span that the recognizer gives a chance, likewise."""
        return self._checked(batch, self.recognizer.propose(batch))

    def _checked(self, batch: Batch, found: list[list[Entity]]) -> Batch:
        if len(found) != len(batch):
            raise CmnerError(f"the plugin {self.manifest.plugin!r} gave {len(found)} results for {len(batch)} notes")
        try:
            return batch.with_entities(found)
        except CmnerError as error:
            raise CmnerError(f"the plugin {self.manifest.plugin!r} gave a wrong entity: {error}") from None

    def save(self, folder: StrPath) -> None:
        def write_data(new: Path) -> None:
            (new / FITTED).write_text("\n".join(sorted(self.fitted)), "ascii")
            (new / DATA).mkdir()
            self.recognizer.save(new / DATA)

        store.save(folder, self.manifest, write_data)


def load(
    folder: StrPath | None = None,
    *,
    terms: StrPath | None = None,
    context: bool = True,
    rules: Sequence[StrPath] = (),
    device: str = "auto",
) -> Model:
    """Opens a saved model or, with no folder, the bundled one. See `Model.use` for the rest."""
    path = store.bundled_model() if folder is None else Path(folder)
    manifest = store.read_manifest(path)
    try:
        plugin = registry.recognizer(manifest.plugin)
        recognizer = plugin(plugin.Options(**options.convert(plugin.Options, manifest.options)), check_device(device))
        recognizer.labels, recognizer.details = manifest.labels, manifest.details
        recognizer.load(path / DATA)
    except CmnerError as error:
        raise CmnerError(f"{path}: {error}") from None
    except (ValueError, KeyError, msgspec.DecodeError) as error:
        raise CmnerError(f"{path} is damaged: its files don't fit its manifest ({type(error).__name__})") from error
    fitted = (path / FITTED).read_text("ascii").split()
    return Model(recognizer, manifest, fitted, terms=terms, context=context, rules=rules)


def check_device(device: str) -> str:
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    return device


def _as_document(note: str | Document) -> Document:
    if isinstance(note, Document):
        return note
    if not isinstance(note, str):
        raise CmnerError(f"a note is a text or a Document, not {type(note).__name__}")
    return Document(note)


def _overlay(document: Document, terms: list[Entity]) -> Document:
    """The user's terms, and those of the model's entities that touch none of them."""
    if not terms:
        return document
    taken = {position for term in terms for position in range(term.start, term.end)}
    free = [entity for entity in document.entities if taken.isdisjoint(range(entity.start, entity.end))]
    return document.with_entities(sorted(terms + free, key=lambda entity: entity.key))
