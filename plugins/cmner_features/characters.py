"""Features of a character on its own."""

import bz2
import pickle
import sys
import unicodedata
from abc import abstractmethod
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from cmner.batch import Batch, Ints
from cmner.document import Document
from cmner.features import FeatureExtractor, value_id
from cmner.folding import Codes


class CharacterExtractor(FeatureExtractor):
    """Works out each distinct character's value once."""

    def __init__(self) -> None:
        self._ids = np.zeros(sys.maxunicode + 1, np.int64)

    @abstractmethod
    def value(self, character: str) -> str: ...

    def characters(self, batch: Batch) -> Codes:
        """For each position, the character that gives its value."""
        return batch.codes

    def extract(self, document: Document) -> Sequence[str]:
        return [self.value(chr(code)) for code in self.characters(Batch([document])).tolist()]

    def encode(self, batch: Batch) -> Ints:
        codes = self.characters(batch)
        for code in set(codes[self._ids.take(codes) == 0].tolist()):
            self._ids[code] = value_id(self.value(chr(code)))
        return self._ids.take(codes)


class Radical(CharacterExtractor):
    """The character's radical, from xmnlp; N where it has none."""

    def value(self, character: str) -> str:
        return _radicals().get(character) or "N"


@cache
def _radicals() -> dict[str, str]:
    """xmnlp's table, as importing xmnlp loads a model runtime and fails beside tokenizers 1.0."""
    table = Path(str(metadata.distribution("xmnlp").locate_file("xmnlp/radical/radical.pickle")))
    radicals: dict[str, str] = pickle.loads(bz2.decompress(table.read_bytes()))["dictionary"]
    return radicals


class Shape(CharacterExtractor):
    """The character's class: Chinese, Latin, digit, space, or a kind of punctuation."""

    def value(self, character: str) -> str:
        if character in ",。;:、+-/.?":
            return character
        if character in "“”\"'‘’":
            return "quote"
        return "space" if character.isspace() else unicodedata.category(character)
