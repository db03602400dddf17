"""A third-party cmner plugin: a recognizer and a feature extractor."""

import re
from dataclasses import dataclass

from cmner import Batch, CmnerError, Document, Entity, FeatureExtractor, Recognizer, option

DOSE = r"(?i)(?<![\d.])\d+(?:\.\d+)? ?(?:mg|ug|ml|g|iu)(?![a-z/])"


@dataclass(frozen=True)
class RegexOptions:
    pattern: str = option(DOSE, "A regular expression. By default it finds doses.")
    label: str = option("dose", "The label of each match.")


class Regex(Recognizer):
    """Every match of a regular expression."""

    Options = RegexOptions

    def __init__(self, options: RegexOptions, device: str = "auto") -> None:
        super().__init__(options, device)
        self.labels = [options.label]
        try:
            self.pattern = re.compile(options.pattern)
        except re.error as error:
            raise CmnerError(f"option pattern: {error}") from None

    def predict(self, batch: Batch) -> list[list[Entity]]:
        return [
            [Entity(*match.span(), self.options.label) for match in self.pattern.finditer(note.text) if match[0]]
            for note in batch
        ]


class Dose(FeatureExtractor):
    """Whether the character is part of a dose, which tends to follow a drug."""

    def extract(self, document: Document) -> list[str]:
        values = ["-"] * len(document.text)
        for match in re.finditer(DOSE, document.text):
            values[match.start() : match.end()] = ["dose"] * len(match[0])
        return values
