"""All that stands between notes and a network's scores, in both directions. It needs no PyTorch."""

from pathlib import Path

from cmner.batch import Batch, Ints
from cmner.decoding import Floats
from cmner.features import Columns
from cmner_neural import pieces
from cmner_neural.options import NeuralOptions
from cmner_neural.vocabulary import Vocabulary, with_bigrams

VOCABULARY = "vocabulary.npz"


class Inputs:
    def __init__(self, options: NeuralOptions) -> None:
        self.options = options
        self._columns = Columns(options.features)
        self.vocabulary = Vocabulary([])

    def fit(self, batch: Batch, originals: int, characters: Ints | None) -> Ints:
        """The ids to train on. The first `originals` notes give the vocabulary, unless `characters` are pretrained."""
        columns = self._extend(self._columns.fit(batch), batch)
        self.vocabulary = Vocabulary.of(columns[:, : batch.offsets[originals]])
        if characters is not None:
            self.vocabulary.values[0] = characters
        return self.vocabulary.ids(columns)

    def encode(self, batch: Batch) -> Ints:
        return self.vocabulary.ids(self._extend(self._columns.encode(batch), batch))

    def score(self, forward: pieces.Forward, batch: Batch, tag_count: int, batch_size: int) -> Floats:
        return pieces.score(forward, self.encode(batch), pieces.cut(batch, self.options.length), tag_count, batch_size)

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / VOCABULARY)
        self._columns.save(folder)

    def load(self, folder: Path) -> None:
        self.vocabulary = Vocabulary.load(folder / VOCABULARY)
        self._columns.load(folder)

    def _extend(self, columns: Ints, batch: Batch) -> Ints:
        return with_bigrams(columns, batch.offsets) if self.options.bigrams else columns
