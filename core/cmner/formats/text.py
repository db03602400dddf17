"""Bytes to text, a block at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from cmner.errors import CmnerError
from cmner.files import StrPath

BLOCK = 1 << 16
#: Room for the longest note with every character escaped, and its entities.
MAX_LINE_LENGTH = 50_000_000
#: Stands for bytes that don't decode, so that they spoil one record and not the rest of the file.
UNDECODED = "\udc80"
NOT_TEXT = (
    "it holds bytes that aren't text in the file's encoding; if the file isn't damaged, name that with --encoding"
)

_ENCODINGS = ("utf-8", "gb18030", "utf-16", "utf-16-le", "utf-16-be")
_BEYOND_ASCII = re.compile(b"[^\x01-\x7f]")

codecs.register_error("cmner", lambda error: (UNDECODED, error.end))


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise CmnerError(f"unknown encoding {encoding!r}; the usual ones are utf-8, gb18030 and utf-16") from None


def _decode(blocks: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    block = b""
    if encoding is None:
        # ASCII says nothing about the encoding, however much of it comes first.
        for block in blocks:
            if beyond := _BEYOND_ASCII.search(block):
                break
            yield block.decode("ascii")
        else:
            return
        import chardet

        block += next(blocks, b"")
        sample = block[beyond.start() & ~1 :][:BLOCK]
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding=None)["encoding"]
    try:
        yield from codecs.iterdecode(chain([block], blocks), encoding or "utf-8", "cmner")
    except UnicodeError:  # UTF-16 with no byte-order mark
        yield UNDECODED


class TextFile:
    """A file or a pipe, to be read once. Line ends stay as they are, and a byte-order mark goes."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str | None = None, taken: bytes = b"") -> None:
        self.name = name
        blocks = chain([taken or stream.read(BLOCK)], iter(partial(stream.read, BLOCK), b""))
        rest = _decode(blocks, encoding)
        #: The first few thousand characters, by which to recognise the format.
        self.head = next(rest, "").removeprefix("\ufeff")
        self._blocks = chain([self.head], rest)

    def lines(self) -> Iterator[str]:
        """Each line with its end. Check a record for `UNDECODED` before using it."""
        return chain.from_iterable(self._whole_lines())

    def _whole_lines(self) -> Iterator[list[str]]:
        pending: list[str] = []
        length = count = 0
        for block in self._blocks:
            # A last CR may be half of a CRLF.
            cut = max(block.rfind("\n"), block.rfind("\r", 0, -1)) + 1
            if cut:
                lines = io.StringIO("".join([*pending, block[:cut]]), newline="").readlines()
                count += len(lines)
                yield lines
                pending, length = [], 0
            pending.append(block[cut:])
            length += len(block) - cut
            if length > MAX_LINE_LENGTH:
                raise CmnerError(f"{self.name}, line {count + 1}: it has more than {MAX_LINE_LENGTH:,} characters")
        yield io.StringIO("".join(pending), newline="").readlines()

    def read(self, limit: int | None = None) -> str:
        """All the text or, past the limit, little more than that."""
        blocks, length = [], 0
        for block in self._blocks:
            blocks.append(block)
            length += len(block)
            if limit is not None and length > limit:
                break
        text = "".join(blocks)
        if (place := text.find(UNDECODED)) >= 0:
            line = text.count("\n", 0, place) + 1
            raise CmnerError(f"{self.name}, line {line}: {NOT_TEXT}")
        return text


def open_file(path: StrPath) -> IO[bytes]:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise CmnerError(f"{path}: {error.strerror}") from None


def read_text(path: StrPath, encoding: str | None = None, limit: int | None = None) -> str:
    """A whole file in UTF-8, GB18030 or UTF-16, with its line ends as they are."""
    check_encoding(encoding)
    with open_file(path) as stream:
        return TextFile(stream, str(path), encoding).read(limit)
