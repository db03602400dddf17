"""The `crf` plugin: trained by CRFsuite, tagged from integer tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from cmner import Batch, Document, Entity, Recognizer, option
from cmner.decoding import Decoder, Floats
from cmner.features import Columns
from cmner.substitution import with_copies
from cmner.tagging import Scheme, TagSet, labels_of, learnable
from cmner_crf import templates
from cmner_crf.weights import Weights
from cmner_feature_templates import compose

TEMPLATE = "template.tpl"
WEIGHTS = "weights.npz"


@dataclass(frozen=True)
class CrfOptions:
    features: tuple[str, ...] = option(("shape", "lexicon", "ending", "clause"), "Feature columns, or none.")
    template: str | None = option(None, "A CRF++ template file. Column 0 is the character; the features follow.")
    scheme: Scheme = option("bio", "Tagging scheme: bio or bioes.")
    c1: Annotated[float, Meta(ge=0, le=1e6)] = option(0.05, "L1 penalty. More gives a smaller model.")
    c2: Annotated[float, Meta(ge=0, le=1e6)] = option(0.05, "L2 penalty.")
    iterations: Annotated[int, Meta(ge=1, le=1_000_000)] = option(80, "The most L-BFGS iterations.")
    copies: Annotated[int, Meta(ge=0, le=100)] = option(0, "Extra copies of each note, with entities substituted.")
    seed: int = option(0, "Seeds the substitution.")


class Crf(Recognizer):
    """A linear-chain CRF on CRF++ templates. Fast to train and to run."""

    Options = CrfOptions
    needs_training = True
    libraries = ("python-crfsuite", "jieba", "xmnlp")
    options: CrfOptions

    @classmethod
    def configure(cls, values: Mapping[str, Any], device: str = "auto") -> CrfOptions:
        # A user's template counts its columns from --features, so the default recipe's don't apply.
        return CrfOptions(**({"features": (), **values} if values.get("template") else values))

    def fit(self, train: Sequence[Document], dev: Sequence[Document]) -> None:
        from cmner.formats.text import read_text
        from cmner_crf import suite

        options = self.options
        notes = learnable(train)
        self.labels = labels_of(notes)
        self._prepare(read_text(options.template) if options.template else compose(options.features))
        batch = Batch(with_copies(notes, options.copies, options.seed))
        keys = self._template.expand(self._columns.fit(batch), batch.offsets)
        # CRFsuite always learns transitions within a sequence, so with no B line each character is a sequence.
        offsets = batch.offsets if self._template.transitions else np.arange(len(batch.text) + 1)
        parameters = {
            "c1": options.c1,
            "c2": options.c2,
            "max_iterations": options.iterations,
            "feature.possible_transitions": self._template.transitions,
        }
        self._use(suite.train(keys, self._tags.encode(batch), offsets, len(self._tags), parameters))

    def predict(self, batch: Batch) -> list[list[Entity]]:
        return self._decoder.decode(batch, self._emissions(batch))

    def propose(self, batch: Batch) -> list[list[Entity]]:
        return self._decoder.propose(batch, self._emissions(batch))

    def save(self, folder: Path) -> None:
        (folder / TEMPLATE).write_bytes(self._source.encode())
        self._weights.save(folder / WEIGHTS)
        self._columns.save(folder)

    def load(self, folder: Path) -> None:
        self._prepare((folder / TEMPLATE).read_text("utf-8"))
        self._columns.load(folder)
        self._use(Weights.load(folder / WEIGHTS))

    def _emissions(self, batch: Batch) -> Floats:
        return self._weights.emissions(self._template.expand(self._columns.encode(batch), batch.offsets))

    def _prepare(self, source: str) -> None:
        self._source = source
        self._template = templates.parse(source, self.options.template or TEMPLATE, self.options.features)
        self._tags = TagSet(self.labels, self.options.scheme)
        self._columns = Columns(self.options.features)

    def _use(self, weights: Weights) -> None:
        self._weights = weights
        self._decoder = Decoder(self._tags, weights.chain)
