"""The user's own terms: a table of term, label and, if wanted, standard name and code."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import IO, Any

from cmner.errors import CmnerError
from cmner.files import StrPath
from cmner.folding import fold_all
from cmner.formats import rows
from cmner.formats.columns import PROSE, as_text, plain_name
from cmner.formats.rows import Row
from cmner.formats.source import Choices, Remarks, Source
from cmner.formats.text import BLOCK, NOT_TEXT, UNDECODED, TextFile, check_encoding, open_file
from cmner.terms import Term

_NAMES = (
    "term terms word text mention entity alias synonym keyword "
    "术语 词 词条 词语 词汇 实体 实体名称 别名 同义词 关键词 原词",
    "label type category tag class entitytype 标签 类型 类别 分类 实体类型 实体类别",
    "name standardname standard standardterm preferredname normalized concept "
    "名称 标准名 标准名称 标准词 标准术语 规范名称",
    "code icd icd10 icdcode conceptid 编码 代码 标准编码 icd编码 icd10编码",
)
_PLACE_OF = {name: place for place, names in enumerate(_NAMES) for name in names.split()}
_COUNTERS = ("", "id", "no", "序号", "编号")
_SHAPE = "expected a term, a tab and a label"
MAX_TERM_LENGTH = 1000


def _header(cells: Sequence[Any], first: bool = False) -> list[int | None] | None:
    """Where the term, label, name and code are, if this row says."""
    kinds = [_PLACE_OF.get(plain_name(as_text(cell))) for cell in cells]
    places = [kinds.index(kind) if kind in kinds else None for kind in range(4)]
    if first and places[:2] == [None, 1] and kinds[0] is None and plain_name(as_text(cells[0])) not in _COUNTERS:
        places[0] = 0  # 药品名称, 疾病名称 and the like
    if places[0] is None:  # a list of names and labels
        places[0], places[2] = places[2], None
    return None if None in places[:2] else places


def _width(cells: Sequence[Any]) -> int:
    return sum(1 for cell in cells if as_text(cell).strip())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _text_rows(file: TextFile, source: Source) -> Iterator[Row | CmnerError]:
    def uncommented(lines: Iterable[str]) -> Iterator[str]:  # here, as a comment may hold a stray quote
        return ("\n" if "#" in line and _is_comment(line) else line for line in lines)

    head = "".join(uncommented(file.head.splitlines(keepends=True)))
    counts = {mark: sum(_width(cells) > 1 for _, cells in rows.first_rows(head, mark)) for mark in rows.DELIMITERS}
    delimiter = max(counts, key=counts.__getitem__)
    lines = uncommented(file.lines())
    spaced = sum(len(line.split()) > 1 for line in islice(filter(str.strip, head.splitlines()), rows.TITLE_ROWS))
    if counts["\t"] or spaced <= counts[delimiter]:
        return rows.delimited(lines, delimiter, source)
    return _spaced_rows(lines, source)


def _spaced_rows(lines: Iterable[str], source: Source) -> Iterator[Row | CmnerError]:
    for number, line in enumerate(lines, 1):
        if UNDECODED in line:
            yield source.fault(number, NOT_TEXT)
        elif len(cells := line.split()) > 2:  # a term with a space in it, or a third column?
            yield source.fault(number, "spaces can separate only a term and its label; use tabs")
        elif cells:
            yield number, cells


def _checked(body: Iterable[Row | CmnerError]) -> Iterator[Row]:
    for row in body:
        if isinstance(row, CmnerError):
            raise row
        yield row


def _terms(body: Iterator[Row], source: Source) -> tuple[list[Term], list[int]]:
    top = list(islice(body, rows.TITLE_ROWS))
    places: list[int | None] = [0, 1, 2, 3]
    wide = [index for index, (_, cells) in enumerate(top) if _width(cells) > 1]
    start = 0
    if headers := [(index + 1, found) for index in wide if (found := _header(top[index][1], index == wide[0]))]:
        start, places = headers[0]
    elif len(top) > 1 and _width(top[0][1]) == 1 < _width(top[1][1]):
        source.remarks.add("first lines with no label, taken for a title", source.place(top[0][0]))
        start = 1
    terms, lines = [], []
    labels: dict[str, str] = {}
    width = max(place or 0 for place in places) + 1
    pick, padding = itemgetter(*(-1 if place is None else place for place in places)), [""] * width
    for line, cells in chain(top[start:], body):
        text, label, name, code = map(str.strip, pick([*cells, *padding]))
        if not text or not label:
            raise source.fault(line, _SHAPE)
        if len(text) > MAX_TERM_LENGTH:
            raise source.fault(line, f"a term is over the limit of {MAX_TERM_LENGTH:,} characters")
        if label not in labels and PROSE.search(label):  # notes, given in the wrong place, must not be quoted later
            raise source.fault(line, f"the label is a number or a sentence; {_SHAPE}")
        terms.append(Term(text, labels.setdefault(label, label), name or None, code or None))
        lines.append(line)
    return terms, lines


def read_terms(path: StrPath, encoding: str | None = None) -> list[Term]:
    """The terms in the file's order. Of those that fold alike and share a label, the first."""
    check_encoding(encoding)
    source = Source(str(path), "", Choices(), Remarks())
    with open_file(path) as stream:
        taken = stream.read(BLOCK)
        if kind := rows.binary_kind(taken, source):
            source.unit, whole = "row", rows.rewound(stream, taken)
            found = rows.parquet(whole, source) if kind == "parquet" else _term_sheet(whole, source)
            texts = ((line, [as_text(cell) for cell in cells]) for line, cells in found)
            body: Iterator[Row] = (row for row in texts if not _is_comment(row[1][0]))
        else:
            body = _checked(_text_rows(TextFile(stream, str(path), encoding, taken), source))
        terms, lines = _terms(body, source)
    if not terms:
        raise source.fault(None, f"it has no terms; {_SHAPE} on each line")
    first: dict[str, int] = {}
    for index, folded in enumerate(fold_all([term.text for term in terms])):
        earlier = first.setdefault(folded, index)
        if earlier == index:
            continue
        term, other = terms[index], terms[earlier]
        if term.label != other.label:
            raise source.fault(
                lines[index],
                f"the term has the label {term.label!r} here and {other.label!r} on {source.unit} {lines[earlier]}",
            )
        if (term.name or other.name, term.code or other.code) != (other.name, other.code):
            source.remarks.add(
                "terms repeated with another name or code, where the first counts", source.place(lines[index])
            )
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(term.label for term in terms):
        if (usual := spellings.setdefault(plain_name(label), label)) != label:
            source.remarks.add("labels that differ only in case or marks, kept apart", f"{usual!r} and {label!r}")
    source.remarks.report()
    return [terms[index] for index in first.values()]


def _term_sheet(stream: IO[bytes], source: Source) -> Iterator[Row]:
    """The first sheet with a header, or else the first with two columns."""
    sheets = [(name, list(body)) for name, body in rows.sheets(stream, source)]
    for fits in _header, lambda cells: _width(cells) > 1:
        if found := [(name, body) for name, body in sheets if any(fits(row[1]) for row in body[: rows.TITLE_ROWS])]:
            for name, _ in found[1:]:
                source.remarks.add("further sheets not read", f"{source.path}, sheet {name}")
            return iter(found[0][1])
    return iter(())
