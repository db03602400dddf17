"""A character and its tag a line, with an empty line after each note."""

import re
import sys
from collections.abc import Iterable
from itertools import chain
from typing import IO

from cmner.document import MAX_NOTE_LENGTH, Document, Entity, outermost
from cmner.errors import CmnerError
from cmner.formats.source import Records, Remarks, Source
from cmner.formats.text import NOT_TEXT, UNDECODED, TextFile

_TAG = re.compile(r"[Oo]|([BIMESLU])(?:[-_](.+))?")
# A line can't hold these as they are, so they are spelled as <U+000A>.
_UNWRITABLE = re.compile("[\x00-\x1f\x85\u2028\u2029\ufeff]")
_SPELLED = re.compile("<U\\+([0-9A-F]{4})>")
_SCHEMES = {"bio": "BIIB", "bioes": "BIES", "bmes": "BMES"}

Token = tuple[str, str, str]  # its text, the tag's letter, the label


def _token(line: str) -> Token | None:
    """The first column and the last. The first may be white space, or have been stripped away."""
    line = line.rstrip()
    cells = line.split("\t") if "\t" in line else line.split()
    tag = _TAG.fullmatch(cells[-1].strip())
    if tag is None:
        return None
    text = line[0] if line[0].isspace() else cells[0] if len(cells) > 1 else " "
    if line[0] == "\t" and line[1] != "\t":
        text = " "
    if len(text) > 1 and (spelled := _SPELLED.fullmatch(text)) and _UNWRITABLE.match(chr(int(spelled[1], 16))):
        text = chr(int(spelled[1], 16))
    return text, tag[1] or "O", sys.intern(tag[2] or "entity")


def recognise(head: str) -> bool:
    lines = [line for line in head[:4000].splitlines()[:200] if line.strip() and not line.startswith("#")]
    tagged = [line for line in lines if _token(line)]
    # A note may well end a line in "血型 O" or "维生素 B", but not most of its lines.
    sure = len(tagged) > 1 or any(line.split()[-1][1:] for line in tagged)
    return sure and len(tagged) >= 0.6 * len(lines) and any(len(line.split()[0]) == 1 for line in tagged)


def _document(tokens: list[Token], first: int, source: Source) -> Document:
    pieces: list[str] = []
    entities: list[Entity] = []
    current: Entity | None = None
    end, last = 0, ""
    for line, (text, letter, label) in enumerate(tokens, first):
        if len(text) + len(last) > 2 and last and (pair := last[-1] + text[0]).isascii() and pair.isalnum():
            pieces.append(" ")  # between two Latin words
            end += 1
        pieces.append(last := text)
        start, end = end, end + len(text)
        if letter == "O":
            current = None
            continue
        if letter in "BSU" or current is None or current.label != label:
            if letter not in "BSU" and source.choices.annotations:
                source.remarks.add("entities that start with an inside or end tag, kept", source.place(line))
            entities.append(current := Entity(start, end, label))
        current.end = end
        if letter in "ESLU":
            current = None
    return Document("".join(pieces), entities=entities if source.choices.annotations else [])


def read(file: TextFile, source: Source) -> Records:
    known: dict[str, Token] = {}  # a corpus repeats a few thousand lines
    tokens: list[Token] = []
    fault: CmnerError | None = None
    for number, line in enumerate(chain(file.lines(), ["\n"]), 1):
        token = known.get(line)
        if token is None:
            if line.isspace() or line.startswith("-DOCSTART-"):
                if fault:
                    source.count += 1
                    yield fault
                elif tokens:
                    first = number - len(tokens)
                    yield source.note(first, _document, tokens, first, source)
                tokens, fault = [], None
                continue
            token = None if UNDECODED in line else _token(line)
            if token is None:
                if not fault and (tokens or not line.startswith("#")):
                    why = NOT_TEXT if UNDECODED in line else "expected a character and a tag such as O or B-disease"
                    fault = source.fault(number, why)
                continue
            if len(known) < 50_000:
                known[line] = token
        if len(tokens) > MAX_NOTE_LENGTH:
            raise source.fault(number, f"a note is over the limit of {MAX_NOTE_LENGTH:,} characters")
        tokens.append(token)


def write(documents: Iterable[Document], stream: IO[bytes], remarks: Remarks, scheme: str = "bio") -> None:
    begin, inside, end, single = tuple(_SCHEMES[scheme])
    for document in documents:
        if not document.text:
            remarks.add("empty notes left out, as CoNLL can't hold them")
            continue
        kept = outermost(document.entities)
        lost = len(document.entities) - len(kept)
        remarks.add("nested or overlapping entities left out, as CoNLL has one tag a character", count=lost)
        tags = ["\tO\n"] * len(document.text)
        for entity in kept:
            label, length = " ".join(entity.label.split()), entity.end - entity.start
            letters = single if length == 1 else begin + inside * (length - 2) + end
            tags[entity.start : entity.end] = [f"\t{letter}-{label}\n" for letter in letters]
        characters = list(document.text)
        for match in _UNWRITABLE.finditer(document.text):
            characters[match.start()] = f"<U+{ord(match[0]):04X}>"
        stream.write("".join(map(str.__add__, characters, tags)).encode() + b"\n")
