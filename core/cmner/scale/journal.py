"""The results so far, each filed under a hash of the model and the notes that gave it."""

import hashlib
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

RESULTS = "results"
# A key, and its result's length and checksum. The checksum finds what a kill or a power cut left half written.
_ENTRY = struct.Struct("<32sQI")


class Journal:
    """Earlier results are replayed from the start until one doesn't fit. New ones then take the place of the rest."""

    def __init__(self, index: IO[bytes], results: IO[bytes], fingerprint: bytes) -> None:
        self._index, self._results, self._fingerprint = index, results, fingerprint
        self._ends = 0, 0

    def replay(self, item: bytes) -> bytes | None:
        entry = self._index.read(_ENTRY.size)
        if len(entry) == _ENTRY.size:
            key, length, checksum = _ENTRY.unpack(entry)
            if key == self._key(item) and length <= os.fstat(self._results.fileno()).st_size:
                result = self._results.read(length)
                if len(result) == length and zlib.crc32(result) == checksum:
                    self._ends = self._index.tell(), self._results.tell()
                    return result
        return None

    def add(self, item: bytes, result: bytes) -> None:
        self.trim()
        self._results.write(result)
        self._results.flush()
        self._index.write(_ENTRY.pack(self._key(item), len(result), zlib.crc32(result)))
        self._index.flush()
        self._ends = self._index.tell(), self._results.tell()

    def trim(self) -> None:
        """Drops all but what this run has replayed or added."""
        for file, end in zip((self._index, self._results), self._ends, strict=True):
            if file.seek(0, os.SEEK_END) != end:
                file.truncate(file.seek(end))

    def _key(self, item: bytes) -> bytes:
        return hashlib.sha256(self._fingerprint + item).digest()


@contextmanager
def open_journal(folder: Path, fingerprint: bytes) -> Iterator[Journal]:
    with (folder / "index").open("a+b") as index, (folder / RESULTS).open("a+b") as results:
        index.seek(0)
        results.seek(0)
        journal = Journal(index, results, fingerprint)
        yield journal
        journal.trim()
