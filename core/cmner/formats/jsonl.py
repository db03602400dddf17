"""JSON records, as lines or in an array, and cmner's own JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec

from cmner.document import Document
from cmner.errors import CmnerError
from cmner.formats.source import Source
from cmner.formats.text import NOT_TEXT, UNDECODED, TextFile

# A stray line or two above the records must be reported, and not make one note of the whole file.
START = re.compile(r'(?:.*\n){0,3}\s*+(?:\[\s*+)?\{\s*+"|\s*+\[\s*+\]\s*+$')
_SPREAD = re.compile(r"\s*(?:\[|\{[ \t]*[\r\n])")
_GAP = re.compile(r"[\s,]*")

_encoder = msgspec.json.Encoder(enc_hook=str)
_decoder = msgspec.json.Decoder()
# Python's own json writes NaN for an empty cell, which msgspec refuses. It also knows where a value ends.
_lenient = json.JSONDecoder(parse_constant=lambda name: None, strict=False)


def encode(documents: Iterable[Any]) -> bytes:
    """Documents as UTF-8 JSON Lines."""
    return _encoder.encode_lines(documents)


def write_lines(records: Iterable[Any], stream: IO[bytes]) -> None:
    for record in records:
        stream.write(encode((record,)))


def write_array(records: Iterable[Document | dict[str, Any]], stream: IO[bytes]) -> None:
    stream.write(b"[")
    for index, record in enumerate(records):
        stream.write((b",\n" if index else b"\n") + _encoder.encode(record))
    stream.write(b"\n]\n")


def parse(text: str) -> dict[str, Any]:
    if UNDECODED in text:
        raise CmnerError(NOT_TEXT)
    try:
        try:
            record = _decoder.decode(text)
        except msgspec.DecodeError:
            record = _lenient.decode(text.strip().removeprefix("\ufeff"))
            _encoder.encode(record)
    except UnicodeError:
        raise CmnerError("it holds half of a surrogate pair, which is not a character") from None
    except (ValueError, RecursionError) as error:
        raise CmnerError(_broken(error)) from None
    if not isinstance(record, dict):
        raise CmnerError('a record is a JSON object, such as {"text": "…"}')
    return record


def _broken(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"broken JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return "broken JSON (too deeply nested, or too long a number)"


def records(file: TextFile, source: Source) -> Iterator[tuple[int, str]]:
    """The text of each record, and its first line."""
    if not _SPREAD.match(file.head):
        yield from ((number, line) for number, line in enumerate(file.lines(), 1) if not line.isspace())
        return
    text = file.read().rstrip()
    array = text.lstrip().startswith("[")
    end = text.index("[") + 1 if array else 0
    line, counted = 1, 0
    while True:
        start = _GAP.match(text, end).end()  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        if start == len(text) - array and text.endswith("]" if array else ""):
            return
        try:
            end = _lenient.raw_decode(text, start)[1]
        except (ValueError, RecursionError) as error:
            raise source.fault(getattr(error, "lineno", line), _broken(error)) from None
        yield line, text[start:end]
