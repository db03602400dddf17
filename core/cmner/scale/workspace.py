"""The private folder beside an output, in which one run at a time keeps its progress."""

import os
import shutil
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cmner.errors import CmnerError, log
from cmner.files import StrPath, staged

# Work that took less is quicker done again than explained.
LONG_SECONDS = 5.0


class Workspace:
    def __init__(self, output: StrPath) -> None:
        self.output = output
        target = Path(os.path.realpath(output))
        name = os.fsencode(target.name)
        short = target.name if len(name) < 200 else f"{target.name[:40]}-{zlib.crc32(name):x}"
        self.folder = target.with_name(f".{short}.progress")
        #: What a later run can use.
        self.saved = self.folder / "saved"
        #: The output in the making, which a later run throws away.
        self.draft = self.folder / "draft"
        self.worth_keeping = False
        self._started = time.monotonic()
        self._announced = False

    def advanced(self) -> None:
        """Call it after saving work. The folder is named now, since a SIGKILL leaves no chance to."""
        if not self._announced and time.monotonic() - self._started >= LONG_SECONDS:
            self._announced = self.worth_keeping = True
            log.info(f"Progress is kept in {self.folder}. If this run is stopped, the same command resumes it.")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Removes the folder at the end, unless a long job fails."""
        with self._locked():
            self.worth_keeping = self.saved.is_dir() and any(self.saved.iterdir())
            try:
                shutil.rmtree(self.draft, ignore_errors=True)
                self.draft.mkdir()
                self.saved.mkdir(exist_ok=True)
                yield
                self.worth_keeping = False
            finally:
                shutil.rmtree(self.draft, ignore_errors=True)
                if self.worth_keeping:
                    log.warning(f"{self.folder} is left for resuming. It holds note text: run again, or delete it.")
                else:
                    shutil.rmtree(self.saved, ignore_errors=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        path = self.folder / "lock"
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if self.folder.is_symlink():
                raise CmnerError(f"{self.folder} is a link, so progress can't be kept privately in it; remove it")
            if stat.S_IMODE(self.folder.stat().st_mode) != 0o700:
                self.folder.chmod(0o700)
            lock = path.open("ab")
        except OSError as error:
            raise CmnerError(f"{self.output}: can't write there ({error.strerror})") from None
        with lock:
            if not _acquire(lock):
                raise CmnerError(f"another run is writing {self.output}; wait for it, or choose another output")
            try:
                yield
            finally:
                if sys.platform == "win32":  # which can't remove an open file
                    lock.close()
                with suppress(OSError):  # progress is left in it, or the next run has moved in
                    path.unlink()
                    lock.close()
                    self.folder.rmdir()


def _acquire(file: IO[bytes]) -> bool:
    """Takes a lock that the system releases however the process ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The run before may have removed the file after it was opened here.
        return os.path.samestat(os.fstat(file.fileno()), Path(file.name).stat())
    except (BlockingIOError, PermissionError, FileNotFoundError):
        return False


def publish(made: Path, target: StrPath) -> None:
    with staged(target) as new:
        shutil.move(made, new)
