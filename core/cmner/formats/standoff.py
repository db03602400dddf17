"""Annotations in a file beside their text: brat, and CCKS 2017 and 2018."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cmner.document import NOTE_TYPES, Document
from cmner.formats import spans
from cmner.formats.source import Remarks, Source, readable
from cmner.formats.spans import BAD, Aligner, Span

_ORIGINAL = ".txtoriginal.txt"
_BRAT_ENTITY = re.compile(r"(T\S*)\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(.*))?")
_BRAT_ATTRIBUTE = re.compile(r"[AM]\S*\s+(Assertion|Experiencer) (T\S*) (\S+)\s*")
_CCKS_ENTITY = re.compile(r'("?)(.*?)\1[\t ,;]"?(\d{1,9})"?[\t ,;]"?(\d{1,9})"?[\t ,;]"?([^\t"]{1,200})"?')
_LINE_END = re.compile("\r\n|[\r\n]")
_BREAKS = re.compile("[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]+")
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[.~]|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))', re.IGNORECASE)
_BRAT_COUNTINGS = spans.EXCLUSIVE, spans.CRLF_AS_ONE, spans.LF_AS_TWO, spans.UTF16, spans.AFTER_BOM
_USUAL = {"Assertion": "present", "Experiencer": "patient"}


def pair(path: str) -> tuple[str, str, str] | None:
    """The format, the text file and the annotation file, if this is either file of a pair."""
    if path.lower().endswith(_ORIGINAL):
        stem = path[: -len(_ORIGINAL)]
        return "ccks2017", path, _beside(stem, ".txt") or stem + ".txt"
    stem, suffix = path[:-4], path[-4:].lower()
    if suffix == ".ann":
        return "brat", _beside(stem, ".txt") or stem + ".txt", path
    if suffix == ".txt" and (annotations := _beside(stem, ".ann")):
        return "brat", path, annotations
    if suffix == ".txt" and (original := _beside(stem, _ORIGINAL)):
        return "ccks2017", original, path
    return None


def _beside(stem: str, suffix: str) -> str | None:
    return next((path for path in (stem + suffix, stem + suffix.upper()) if os.access(path, os.F_OK)), None)


def _lines(annotations: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(_LINE_END.split(annotations), 1) if line.strip())


def read_ccks(text: str, annotations: str, source: Source) -> Document:
    found = []
    for number, line in _lines(annotations):
        if match := _CCKS_ENTITY.fullmatch(line.rstrip()):
            found.append(Span(number, int(match[3]), int(match[4]), match[5], match[2]))
        else:
            source.remarks.add(BAD, f"{source.place(number)}: expected a text, a start, an end and a label")
    aligner = Aligner(source, spans.INCLUSIVE, spans.EXCLUSIVE)
    folder = readable(Path(source.path).absolute().parent.name)
    name = readable(source.name[: -len(_ORIGINAL)])
    return Document(text, name, NOTE_TYPES.get(folder, folder), entities=aligner.entities(text, found))


def read_brat(text: str, annotations: str, source: Source) -> Document:
    entities, attributes = [], {}
    for number, line in _lines(annotations):
        if match := _BRAT_ENTITY.fullmatch(line):
            entities.append((number, match))
        elif match := _BRAT_ATTRIBUTE.fullmatch(line):
            attributes[match[2], match[1]] = match[3]
        elif line[0] in "AMREN*":
            source.remarks.add("brat relations, events, links and other attributes left out")
        elif line[0] != "#":
            source.remarks.add(BAD, f"{source.place(number)}: not a brat annotation")
    found = []
    for number, match in entities:
        offsets = [int(offset) for offset in re.split("[ ;]", match[3])]
        # Fragments are taken as one span, which fits their text only if nothing but white space lies between them.
        split = len(offsets) > 2
        mention = match[4] or ("" if split else None)
        assertion, experiencer = (attributes.get((match[1], name)) for name in _USUAL)
        found.append(Span(number, min(offsets), max(offsets), match[2], mention, None, assertion, experiencer, split))
    return Document(text, entities=Aligner(source, *_BRAT_COUNTINGS).entities(text, found))


def write_brat(documents: Iterable[Document], folder: Path, remarks: Remarks) -> None:
    labels: set[str] = set()
    values: dict[str, set[str]] = {name: set() for name in _USUAL}
    taken: set[str] = set()
    for number, document in enumerate(documents, 1):
        name = _UNSAFE.sub("_", document.id or str(number)).encode()[:200].decode(errors="ignore")
        while name.casefold() in taken or name.endswith(".txtoriginal"):
            name += f"-{number}"
        taken.add(name.casefold())
        remarks.add("ids changed to make file names that are safe and distinct", count=document.id not in (name, None))
        lines = []
        for index, entity in enumerate(document.entities, 1):
            label = "_".join(entity.label.split())
            remarks.add("entities whose label got _ for a space, as brat needs", count=label != entity.label)
            labels.add(label)
            breaks = [f"{entity.start + m.start()};{entity.start + m.end()} " for m in _BREAKS.finditer(entity.text)]
            place = f"{entity.start} {''.join(breaks)}{entity.end}"
            lines.append(f"T{index}\t{label} {place}\t{_BREAKS.sub(' ', entity.text)}\n")
            for attribute, value in zip(_USUAL, (entity.assertion, entity.experiencer), strict=True):
                if value:
                    values[attribute].add(value)
                    lines.append(f"A{len(lines)}\t{attribute} T{index} {value}\n")
        # A reader takes one leading U+FEFF for a byte-order mark.
        text = "\ufeff" * document.text.startswith("\ufeff") + document.text
        (folder / f"{name}.txt").write_bytes(text.encode())
        (folder / f"{name}.ann").write_bytes("".join(lines).encode())
    configuration = [
        "[entities]",
        *sorted(labels),
        "[relations]",
        "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>",
    ]
    configuration += ["[events]", "[attributes]"]
    configuration += [f"{n}\tArg:<ENTITY>, Value:{'|'.join(sorted({_USUAL[n], *v}))}" for n, v in values.items() if v]
    (folder / "annotation.conf").write_bytes("\n".join([*configuration, ""]).encode())
