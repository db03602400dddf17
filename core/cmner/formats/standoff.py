"""Annotations in a file beside their text: brat, and CCKS 2017 and 2018."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from cmner.document import NOTE_TYPES, Document
from cmner.formats import spans
from cmner.formats.source import Remarks, Source
from cmner.formats.spans import BAD, Aligner, Span

_ORIGINAL = ".txtoriginal.txt"
_BRAT_ENTITY = re.compile(r"(T\S*)\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(.*))?")
_BRAT_ATTRIBUTE = re.compile(r"[AM]\S*\s+(Assertion|Experiencer) (T\S*) (\S+)\s*")
_CCKS_ENTITY = re.compile(r"(.*?)[\t ](\d{1,9})[\t ](\d{1,9})[\t ]([^\t]+)")
_LINE_END = re.compile("\r\n|[\r\n]")
_BREAKS = re.compile("[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]+")
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[.~]|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))', re.IGNORECASE)
_USUAL = {"Assertion": "present", "Experiencer": "patient"}


def pair(path: str) -> tuple[str, str, str] | None:
    """The format, the text file and the annotation file, if this is either file of a pair."""
    if path.endswith(_ORIGINAL):
        return "ccks2017", path, path.removesuffix(_ORIGINAL) + ".txt"
    stem, suffix = path[:-4], path[-4:]
    if suffix == ".ann" or (suffix == ".txt" and Path(stem + ".ann").exists()):
        return "brat", stem + ".txt", stem + ".ann"
    if suffix == ".txt" and Path(stem + _ORIGINAL).exists():
        return "ccks2017", stem + _ORIGINAL, path
    return None


def _lines(annotations: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(_LINE_END.split(annotations), 1) if line.strip())


def read_ccks(text: str, annotations: str, source: Source) -> Document:
    found = []
    for number, line in _lines(annotations):
        if match := _CCKS_ENTITY.fullmatch(line.rstrip()):
            found.append(Span(number, int(match[2]), int(match[3]), match[4].strip(), match[1]))
        else:
            source.remarks.add(BAD, f"{source.place(number)}: expected a text, a start, an end and a label")
    aligner = Aligner(source, spans.INCLUSIVE, spans.EXCLUSIVE)
    folder = Path(source.path).absolute().parent.name
    name = source.name.removesuffix(_ORIGINAL)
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
        parts = sorted(tuple(map(int, part.split())) for part in match[3].split(";"))
        start, end = parts[0][0], parts[-1][1]
        # Only white space may lie in a gap. A mention settles that, however the offsets count line ends.
        gaps = "".join(text[left[1] : right[0]] for left, right in pairwise(parts))
        if gaps.strip() and not (match[4] and _wrapped(text, match[4], parts)):
            source.remarks.add("discontinuous entities left out", source.place(number))
            continue
        context = (attributes.get((match[1], name)) for name in _USUAL)
        found.append(Span(number, start, end, match[2], match[4] or None, None, *context))
    return Document(text, entities=Aligner(source, *_BRAT_COUNTINGS).entities(text, found))


_BRAT_COUNTINGS = spans.EXCLUSIVE, spans.CRLF_AS_ONE, spans.LF_AS_TWO, spans.UTF16, spans.AFTER_BOM


def _wrapped(text: str, mention: str, parts: list[tuple[int, ...]]) -> bool:
    whole = [Span(0, parts[0][0], parts[-1][1], "")]
    return any(spans.fit(text, *counting.locate(text, whole)[0], mention) for counting in _BRAT_COUNTINGS)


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
