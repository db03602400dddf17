"""Splits notes so that no patient is on both sides."""

from collections.abc import Sequence

from cmner.document import Document

DEV_EVERY = 10


def owner(note: Document) -> str:
    """The note's patient or, with none, what it shares only with its duplicates."""
    return note.patient or note.digest()


def groups(documents: Sequence[Document]) -> list[int]:
    """Numbers each note's owner, in order of first appearance."""
    numbers: dict[str, int] = {}
    return [numbers.setdefault(owner(note), len(numbers)) for note in documents]


def hold_out(documents: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    """Training and dev notes: every tenth patient is dev or, of fewer than ten, the last. A lone one is training."""
    numbers = groups(documents)
    every = max(2, min(DEV_EVERY, len(set(numbers))))
    sides: tuple[list[Document], list[Document]] = ([], [])
    for note, number in zip(documents, numbers, strict=True):
        sides[number % every == every - 1].append(note)
    return sides
