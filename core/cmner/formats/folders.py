"""Lists a folder's files in an order that is the same on every machine."""

import heapq
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from cmner.files import StrPath

_DIGITS = re.compile("[0-9]+")
_NAME = re.compile("[^\0]+")


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[str]:
    return [os.fspath(paths)] if isinstance(paths, str | os.PathLike) else [os.fspath(path) for path in paths]


def _natural(name: str) -> tuple[str, str]:
    return _DIGITS.sub(lambda match: match[0].zfill(20), name), name


def _listing(folder: str) -> Iterator[str]:
    """Sorted names, with a slash after a folder's. They wait in joined runs, which weigh far less than strings."""
    runs = []
    with os.scandir(folder) as entries:
        names = (entry.name + "/" * entry.is_dir() for entry in entries)
        while run := sorted(islice(names, 5000), key=_natural):
            runs.append("\0".join(run))
    return heapq.merge(*((match[0] for match in _NAME.finditer(run)) for run in runs), key=_natural)


def files_in(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Paths relative to the folder, 2 before 10. Passes over hidden files, lock files and circular links."""
    real = os.path.realpath(folder)
    if real in above:
        return
    for name in _listing(folder):
        if name.startswith((".", "~$", "__MACOSX")):
            continue
        if name.endswith("/"):
            yield from (name + inner for inner in files_in(f"{folder}/{name}", (*above, real)))
        else:
            yield name
