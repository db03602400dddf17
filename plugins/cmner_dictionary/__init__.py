"""The `dictionary` plugin: leftmost-longest match of typed terms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from cmner import Batch, Document, Entity, Recognizer, option
from cmner.folding import fold_all
from cmner.matching import TermFinder
from cmner.terms import Term, bundled_terms, load_terms, save_terms

TERMS = "terms.json"
MAX_ROUNDS = 5


@dataclass(frozen=True)
class DictionaryOptions:
    terms: str | None = option(None, "A file of term<TAB>label lines, used instead of the bundled terms.")
    min_precision: Annotated[float, Meta(ge=0, le=1)] = option(
        0.4, "Drop a term learnt from notes if fewer than this share of its matches there are right."
    )


class Dictionary(Recognizer):
    """Matches the bundled terms, your own, or those of annotated notes."""

    Options = DictionaryOptions
    libraries = ("pyahocorasick",)
    options: DictionaryOptions

    def fit(self, train: Sequence[Document], dev: Sequence[Document]) -> None:
        terms: list[Term] = []
        if self.options.terms is not None:
            from cmner.formats.termfile import read_terms

            terms += read_terms(self.options.terms)  # first, so they win over learnt ones
        elif not train:
            terms += bundled_terms()
        if train:
            terms += _reliable(_mentions(train), Batch(train), self.options.min_precision)
        self._finder = TermFinder(terms)
        self.labels = sorted({term.label for term in terms})

    def predict(self, batch: Batch) -> list[list[Entity]]:
        return self._finder.find(batch)

    def save(self, folder: Path) -> None:
        save_terms(self._finder.terms, folder / TERMS)

    def load(self, folder: Path) -> None:
        self._finder = TermFinder(load_terms(folder / TERMS))


def _keys(entities: Sequence[Entity]) -> list[str]:
    return fold_all([entity.text.strip() for entity in entities])


def _mentions(notes: Sequence[Document]) -> list[Term]:
    """Every mention, with the label that it most often has."""
    entities = [entity for note in notes for entity in note.entities]
    counts = Counter(zip(_keys(entities), (entity.label for entity in entities), strict=True))
    labels = dict(reversed([pair for pair, _ in counts.most_common()]))
    return [Term(text, label) for text, label in sorted(labels.items()) if text]


def _reliable(terms: list[Term], notes: Batch, min_precision: float) -> list[Term]:
    """Drops the terms that are mostly wrong. That uncovers matches of shorter ones, so it goes round again."""
    for _ in range(MAX_ROUNDS):
        right: Counter[str] = Counter()
        matched: Counter[str] = Counter()
        for note, found in zip(notes, TermFinder(terms).find(notes), strict=True):
            gold = {entity.key for entity in note.entities}
            for text, entity in zip(_keys(found), found, strict=True):
                matched[text] += 1
                right[text] += entity.key in gold
        kept = [term for term in terms if right[term.text] >= min_precision * matched[term.text]]
        if len(kept) == len(terms):
            break
        terms = kept
    return terms
