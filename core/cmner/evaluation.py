"""Strict and relaxed precision, recall and F1."""

import heapq
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import msgspec

from cmner.document import Document, Entity
from cmner.errors import CmnerError
from cmner.sources import Source, documents_of

Span = tuple[int, int]


class Score(msgspec.Struct, frozen=True, gc=False):
    """One count of matches serves both precision and recall."""

    matched: int = 0
    predicted: int = 0
    gold: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(self.matched + other.matched, self.predicted + other.predicted, self.gold + other.gold)

    @property
    def precision(self) -> float:
        return self.matched / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.matched / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.matched / (self.predicted + self.gold) if self.matched else 0.0

    def to_dict(self) -> dict[str, float]:
        return {key: getattr(self, key) for key in ("precision", "recall", "f1", "matched", "predicted", "gold")}


class Scores(msgspec.Struct, frozen=True, gc=False):
    strict: Score = Score()
    relaxed: Score = Score()

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(self.strict + other.strict, self.relaxed + other.relaxed)

    def to_dict(self) -> dict[str, Any]:
        return {"strict": self.strict.to_dict(), "relaxed": self.relaxed.to_dict()}


@dataclass(frozen=True)
class Evaluation:
    """`strict` and `relaxed` are micro averages."""

    strict: Score
    relaxed: Score
    labels: dict[str, Scores]

    @property
    def macro(self) -> dict[str, dict[str, float]]:
        """The plain mean over every label that the gold or the predictions have."""
        return {
            mode: {
                measure: fmean([getattr(getattr(scores, mode), measure) for scores in self.labels.values()] or [0.0])
                for measure in ("precision", "recall", "f1")
            }
            for mode in ("strict", "relaxed")
        }

    def to_dict(self) -> dict[str, Any]:
        labels = {label: scores.to_dict() for label, scores in self.labels.items()}
        return {**Scores(self.strict, self.relaxed).to_dict(), "macro": self.macro, "labels": labels}


def evaluate(gold: Source, predicted: Source) -> Evaluation:
    """Scores predictions against gold. Each is documents or a path, and both must hold the same notes."""
    notes = documents_of(gold)
    name = os.fspath(predicted) if isinstance(predicted, str | os.PathLike) else "the predictions"
    totals: dict[str, Scores] = defaultdict(Scores)
    for expected, found in zip(notes, align(notes, documents_of(predicted), name), strict=True):
        for label, scores in score_note(expected.entities, found.entities).items():
            totals[label] += scores
    micro = sum(totals.values(), Scores())
    return Evaluation(micro.strict, micro.relaxed, dict(sorted(totals.items())))


def align(gold: Sequence[Document], predicted: Sequence[Document], name: str = "the predictions") -> list[Document]:
    """The predictions in the gold's order. Notes pair by text; among equal texts by id, or else in turn."""
    if not gold:
        raise CmnerError("there are no gold notes to score against")
    if len(gold) != len(predicted):
        raise CmnerError(f"not the same notes: the gold has {len(gold)} and {name} {len(predicted)}")
    by_id = Counter((note.text, note.id) for note in gold) == Counter((note.text, note.id) for note in predicted)
    waiting = defaultdict(list)
    for note in reversed(predicted):
        waiting[note.text, note.id if by_id else None].append(note)
    aligned = []
    for number, note in enumerate(gold, 1):
        same = waiting[note.text, note.id if by_id else None]
        if not same:
            raise CmnerError(f"not the same notes: the text of gold note {number} (id {note.id}) is not in {name}")
        aligned.append(same.pop())
    return aligned


def score_note(gold: Iterable[Entity], predicted: Iterable[Entity]) -> dict[str, Scores]:
    """One note's counts for each label."""
    spans: dict[str, tuple[list[Span], list[Span]]] = defaultdict(lambda: ([], []))
    for side, entities in enumerate((gold, predicted)):
        for entity in entities:
            spans[entity.label][side].append((entity.start, entity.end))
    return {label: _score_spans(expected, found) for label, (expected, found) in spans.items()}


def _score_spans(gold: list[Span], predicted: list[Span]) -> Scores:
    if gold == predicted or not gold or not predicted:  # most labels of most notes, and nothing to match
        strict = relaxed = min(len(gold), len(predicted))
    else:
        strict, relaxed = (Counter(gold) & Counter(predicted)).total(), len(overlap_pairs(gold, predicted))
    return Scores(Score(strict, len(predicted), len(gold)), Score(relaxed, len(predicted), len(gold)))


def overlap_pairs(gold: Sequence[Span], predicted: Sequence[Span]) -> list[tuple[int, int]]:
    """A maximum one-to-one matching of overlapping spans, as an index into each side.

    The span that ends first loses nothing by taking, of the free ones that it overlaps, the one that ends first.
    """
    spans = [(start, end, side) for side, each in enumerate((gold, predicted)) for start, end in each]
    unopened = sorted(range(len(spans)), key=spans.__getitem__, reverse=True)
    opened: tuple[list[Span], list[Span]] = ([], [])
    done = set()
    pairs = []
    for end, index in sorted((span[1], index) for index, span in enumerate(spans)):
        while unopened and spans[unopened[-1]][0] < end:
            other = unopened.pop()
            heapq.heappush(opened[spans[other][2]], (spans[other][1], other))
        if index in done:
            continue
        done.add(index)
        candidates = opened[1 - spans[index][2]]
        while candidates:
            other = heapq.heappop(candidates)[1]
            if other not in done:
                done.add(other)
                pairs.append((min(index, other), max(index, other) - len(gold)))
                break
    return pairs
