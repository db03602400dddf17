"""Turns other tools' offsets into cmner's, checked against the entity's text where the format repeats it."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from cmner.document import Entity
from cmner.formats.source import Source

BAD = "annotations left out because they don't fit their text"
ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Span(NamedTuple):
    line: int
    start: int
    end: int
    label: str
    mention: str | None = None
    score: float | None = None
    assertion: str | None = None
    experiencer: str | None = None
    #: Whether it was given in fragments.
    split: bool = False


class Counting(NamedTuple):
    """A way to count offsets. What `odd` matches takes two units or, if `skipped`, none."""

    inclusive: bool = False
    odd: re.Pattern[str] | None = None
    skipped: bool = False
    first: int = 0

    def locate(self, text: str, spans: Sequence[Span]) -> list[tuple[int, int]]:
        bounds = [(span.start - self.first, span.end + self.inclusive - self.first) for span in spans]
        places = [match.start() for match in self.odd.finditer(text)] if self.odd else []
        if not places:
            return bounds
        step = -1 if self.skipped else 1
        units = [place + step * before for before, place in enumerate(places)]

        def index(offset: int) -> int:
            before = bisect_left(units, offset)
            splits = not self.skipped and before and units[before - 1] == offset - 1
            return -1 if splits else offset - step * before

        return [(index(start), index(end)) for start, end in bounds]


EXCLUSIVE = Counting()
INCLUSIVE = Counting(inclusive=True)
UTF16 = Counting(odd=ASTRAL)
CRLF_AS_ONE = Counting(odd=re.compile("\r(?=\n)"), skipped=True)
LF_AS_TWO = Counting(odd=re.compile("\n(?<!\r\n)"))
AFTER_BOM = Counting(first=1)


def _fit(text: str, start: int, end: int, mention: str | None) -> int:
    """2 if the span holds the mention, 1 if it may, 0 if not. Tools rewrite white space in mentions."""
    if not 0 <= start < end <= len(text):
        return 0
    if mention is None:
        return 1
    covered = text[start:end]
    return 2 if covered == mention else int("".join(covered.split()) == "".join(mention.split()))


class Aligner:
    """Reads a file's spans in the way that has fitted most of its mentions so far; at a tie, the first way."""

    def __init__(self, source: Source, *countings: Counting) -> None:
        self.source = source
        self.votes = dict.fromkeys(countings, 0)

    def entities(self, text: str, spans: Sequence[Span]) -> list[Entity]:
        if len(self.votes) > 1 and (quoted := [span for span in spans if span.mention]):
            scores: dict[tuple[tuple[int, int], ...], int] = {}  # in most notes, most ways agree
            for counting in self.votes:
                if (bounds := tuple(counting.locate(text, quoted))) not in scores:
                    located = zip(bounds, quoted, strict=True)
                    scores[bounds] = sum(_fit(text, start, end, span.mention) for (start, end), span in located)
                self.votes[counting] += scores[bounds]
        counting = max(self.votes, key=self.votes.__getitem__)
        entities = []
        for (start, end), span in zip(counting.locate(text, spans), spans, strict=True):
            label = span.label.strip()
            if label and _fit(text, start, end, span.mention):
                entities.append(Entity(start, end, label, "", span.score, span.assertion, span.experiencer))
                continue
            if span.split and _fit(text, start, end, None):
                self.source.remarks.add("discontinuous entities left out", self.source.place(span.line))
                continue
            why = "is empty or outside the text"
            if _fit(text, start, end, None):
                why = "has another text than the note has there" if label else "has no label"
            self.source.remarks.add(BAD, f"{self.source.place(span.line)}: {span.start}-{span.end} {why}")
        self.source.remarks.good_annotations += len(entities)
        return sorted(entities, key=lambda entity: entity.key)
