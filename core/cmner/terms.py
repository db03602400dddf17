"""Typed terms: the bundled ones, and the form in which a model keeps its own."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import msgspec


class Term(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A way to write something, with its label and, where known, its standard name and code."""

    text: str
    label: str
    name: str | None = None
    code: str | None = None


@cache
def bundled_terms() -> tuple[Term, ...]:
    """The terms of `dictionaries/`: a file a label, a line a concept, `|` between synonyms, the standard name first."""
    terms = []
    for file in sorted(files("cmner_dictionaries").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".txt"):
            for line in file.read_text("utf-8").splitlines():
                if line and not line.startswith("#"):
                    synonyms = line.split("|")
                    terms += [Term(text, file.name.removesuffix(".txt"), synonyms[0]) for text in synonyms]
    return tuple(terms)


def save_terms(terms: Sequence[Term], path: Path) -> None:
    path.write_bytes(msgspec.json.encode(terms))


def load_terms(path: Path) -> list[Term]:
    return msgspec.json.decode(path.read_bytes(), type=list[Term])
