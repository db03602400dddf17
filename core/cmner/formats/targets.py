"""Decides whether output may go to a path, and opens it so that it appears whole or not at all."""

import hashlib
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cmner.errors import CmnerError
from cmner.files import StrPath, staged
from cmner.formats import standoff
from cmner.formats.folders import as_paths, files_in

MARK = ".cmner"

Inputs = StrPath | Iterable[StrPath]


def _identity(path: StrPath) -> tuple[int, int] | None:
    """What two names of one file share, whatever links or letter case lie between them."""
    with suppress(OSError, ValueError):
        status = os.fstat(sys.stdin.fileno()) if path == "-" else Path(path).stat()
        return status.st_dev, status.st_ino
    return None


def _lineage(path: StrPath) -> set[tuple[int, int]]:
    real = Path(os.path.realpath(path))
    places = [path] if path == "-" else [real, *real.parents]
    return {identity for place in places if (identity := _identity(place))}


def check_not_input(target: StrPath, inputs: Inputs) -> None:
    """Refuses a target that is an input, lies in one, or holds one."""
    own, around = _identity(target), _lineage(target)
    for given in as_paths(inputs):
        pair = standoff.pair(given)
        clash = any(_identity(path) in around or own in _lineage(path) for path in (pair[1:] if pair else [given]))
        if not clash and own and Path(given).is_dir():  # a file in it may be a link to the target
            clash = any(_identity(f"{given}/{name}") == own for name in files_in(given))
        if clash:
            raise CmnerError(
                f"{target}: the output would overwrite or lie among the input {given}; choose another place"
            )


def is_stream(path: StrPath | None) -> bool:
    """Standard output, a pipe or a device, none of which can be replaced."""
    return path is None or path == "-" or (Path(path).exists() and not Path(path).is_file() and not Path(path).is_dir())


@contextmanager
def _staged(path: StrPath) -> Iterator[Path]:
    new = None
    try:
        with staged(path) as new:
            yield new
    except OSError as error:
        if new is not None:
            raise
        raise CmnerError(f"{path}: can't write there ({error.strerror})") from None


def check_file(path: StrPath, inputs: Inputs = ()) -> None:
    check_not_input(path, inputs)
    if Path(path).is_dir():
        raise CmnerError(f"{path} is a folder; name a file")


@contextmanager
def output_file(path: StrPath | None, inputs: Inputs = ()) -> Iterator[IO[bytes]]:
    if path is None or path == "-":
        if Path("/dev/stdout").is_file():  # appending to its own input would never end
            check_not_input("/dev/stdout", inputs)
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            yield sys.stdout.buffer
        else:  # a notebook's takes only text
            yield (held := io.BytesIO())
            sys.stdout.write(held.getvalue().decode())
        sys.stdout.flush()
    elif is_stream(path):
        with Path(path).open("wb") as stream:
            yield stream
    else:
        check_file(path, inputs)
        with _staged(path) as new, new.open("wb", buffering=1 << 16) as stream:
            yield stream


def _fingerprint(folder: Path) -> str:
    total = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        if file.name != MARK:
            total.update(os.fsencode(file.name) + b"\0" + (file.read_bytes() if file.is_file() else b"") + b"\0")
    return total.hexdigest()


def check_folder(path: StrPath, inputs: Inputs = (), fingerprint: Callable[[Path], str] = _fingerprint) -> None:
    """Allows only an empty folder, or one written here and untouched since: annotators correct files in place."""
    check_not_input(path, inputs)
    target = Path(path)
    if target.exists() and not target.is_dir():
        raise CmnerError(f"{path} is a file, and this format is a folder")
    if target.exists() and any(target.iterdir()):
        mark = target / MARK
        if not mark.is_file() or mark.read_bytes() != fingerprint(target).encode():
            raise CmnerError(
                f"{path} holds files that cmner didn't write, or that were changed since; name a new folder"
            )


@contextmanager
def output_folder(path: StrPath, inputs: Inputs = ()) -> Iterator[Path]:
    check_folder(path, inputs)
    with _staged(path) as new:
        new.mkdir()
        yield new
        (new / MARK).write_text(_fingerprint(new), "ascii")
