"""Lets the Python verbs take documents and paths alike."""

import os
from collections.abc import Iterable

from cmner.document import Document
from cmner.files import StrPath

Source = StrPath | Iterable[Document | StrPath]


def documents_of(source: Source | None, annotated: bool = True) -> list[Document]:
    """The notes of a path, of several paths, or of an iterable of documents."""
    documents: list[Document] = []
    for item in [source] if isinstance(source, str | os.PathLike) else source or ():
        if isinstance(item, Document):
            documents.append(item)
        else:
            from cmner.formats import read

            documents += read(item, annotated=annotated)
    return documents
