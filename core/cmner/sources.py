"""Lets the Python verbs take documents and paths alike."""

import os
from collections.abc import Iterable, Iterator

from cmner.document import Document
from cmner.files import StrPath

Source = StrPath | Iterable[Document | StrPath]


def stream_of(source: Source | None, annotated: bool = True) -> Iterator[Document]:
    """The notes of a path, of several paths, or of an iterable of documents."""
    for item in [source] if isinstance(source, str | os.PathLike) else source or ():
        if isinstance(item, Document):
            yield item
        else:
            from cmner.formats import read

            yield from read(item, annotated=annotated)


def documents_of(source: Source | None, annotated: bool = True) -> list[Document]:
    return list(stream_of(source, annotated))
