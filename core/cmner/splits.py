"""Splits notes so that no patient is on both sides."""

from collections.abc import Sequence

from cmner.document import Document

DEV_EVERY = 10


def groups(documents: Sequence[Document]) -> list[int]:
    """Numbers each note's patient, in order of first appearance. A note with none shares its number with its copies."""
    numbers: dict[tuple[bool, str], int] = {}
    return [numbers.setdefault((bool(note.patient), note.patient or note.text), len(numbers)) for note in documents]


def hold_out(documents: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    """Training and dev notes: every tenth patient is dev or, of fewer than ten, the last. A lone one is training."""
    numbers = groups(documents)
    every = max(2, min(DEV_EVERY, len(set(numbers))))
    sides: tuple[list[Document], list[Document]] = ([], [])
    for note, number in zip(documents, numbers, strict=True):
        sides[number % every == every - 1].append(note)
    return sides
