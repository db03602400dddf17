"""Features of a character on its own."""

import contextlib
import io
import sys
import unicodedata
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from cmner.batch import Batch, Ints
from cmner.features import ArrayExtractor


class CharacterExtractor(ArrayExtractor):
    """Works out each distinct character's value once."""

    def __init__(self) -> None:
        self._values = {"": 0}
        self._indices = np.zeros(sys.maxunicode + 1, np.int64)

    @abstractmethod
    def value(self, character: str) -> str: ...

    def categorize(self, batch: Batch) -> tuple[Ints, Sequence[str]]:
        for code in set(batch.codes[self._indices.take(batch.codes) == 0].tolist()):
            self._indices[code] = self._values.setdefault(self.value(chr(code)), len(self._values))
        return self._indices.take(batch.codes), list(self._values)


class Radical(CharacterExtractor):
    """The character's radical, from xmnlp; N where it has none."""

    def __init__(self) -> None:
        super().__init__()
        with contextlib.redirect_stdout(io.StringIO()):  # xmnlp prints as it loads, which would spoil the results
            import xmnlp

            xmnlp.radical("疒")
        self._radical = xmnlp.radical

    def value(self, character: str) -> str:
        return self._radical(character)[0] or "N"


class Shape(CharacterExtractor):
    """The character's class: Chinese, Latin, digit, space, or a kind of punctuation."""

    def value(self, character: str) -> str:
        if character in ",。;:、+-/.?":
            return character
        if character in "“”\"'‘’":
            return "quote"
        return "space" if character.isspace() else unicodedata.category(character)
