"""Writes files and folders that appear whole or not at all."""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

StrPath = str | os.PathLike[str]


@contextmanager
def staged(target: StrPath) -> Iterator[Path]:
    """Gives a path at which to make a file or a folder, which then takes the target's place.

    Until then it lies in a private folder beside the target, removed however the block ends.
    The caller decides whether an existing target may be replaced.
    """
    target = Path(target).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name[:40]}.partial-", dir=target.parent) as private:
        new, old = Path(private, "new" + target.suffix), Path(private, "old")
        yield new
        if target.exists():
            new.chmod(stat.S_IMODE(target.stat().st_mode))  # what its owner made private stays so
        try:
            if new.is_dir() and target.is_dir():
                target.rename(old)
            new.replace(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


@contextmanager
def resumable(folder: Path) -> Iterator[Path]:
    """A private folder for a long job's progress. It outlives a failure or a kill, and goes once the job is done."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    try:
        yield folder
    except BaseException:
        if not any(folder.iterdir()):
            folder.rmdir()
        raise
    shutil.rmtree(folder)


def sha256(path: StrPath) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    return Path(os.environ.get("CMNER_CACHE") or platformdirs.user_cache_dir("cmner"))
