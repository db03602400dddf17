"""A corpus's counts, and the faults in it that make scores misleading."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from cmner.document import Document

Splits = Mapping[str, Sequence[Document]]


def leaks(splits: Splits) -> list[str]:
    """One sentence, without note text, for each pair of splits that shares notes or patients."""
    texts = {name: {_wording(note) for note in notes} - {""} for name, notes in splits.items()}
    patients = {name: {note.patient for note in notes if note.patient} for name, notes in splits.items()}
    sentences = []
    for first, second in combinations(splits, 2):
        counts = {"note": len(texts[first] & texts[second]), "patient": len(patients[first] & patients[second])}
        shared = " and ".join(f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)
        if shared:
            sentences.append(f"{first} and {second} share {shared}, so scores across them may be too high")
    return sentences


def _wording(note: Document) -> str:
    """What two copies of a note have in common: exports differ in white space."""
    return "".join(note.text.split())
