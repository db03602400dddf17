"""Finds a note's fields among named columns, whether of a table, a frame or a JSON object."""

import datetime
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import msgspec

from cmner.document import NOTE_TYPES, Document
from cmner.errors import CmnerError, unknown, warn

_NAMES = {
    "text": "text content note notes notetext notecontent originaltext reporttext documenttext recordtext "
    "文本 内容 正文 原文 病历 病历内容 病历文本 病历正文 文书内容 文本内容 记录内容 文档内容 报告内容 病程记录",
    "id": "id noteid docid documentid recordid 编号 文书id 文书编号 文书号 文档id 文档编号 记录id 记录编号 病历id",
    "patient": "patient patientid patientno patientnumber pid mrn subjectid "
    "患者id 患者编号 患者号 病人id 病人编号 病人号 病案号 病案编号 病历号",
    "encounter": "encounter encounterid visit visitid visitno admissionid hadmid "
    "住院号 就诊号 门诊号 就诊id 住院id 就诊编号 住院流水号 就诊流水号",
    "date": "date datetime notedate chartdate recorddate 日期 记录日期 记录时间 书写日期 书写时间 文书日期",
    "type": "type notetype doctype documenttype recordtype 类型 文书类型 文档类型 病历类型 记录类型 文书类别",
}
# Used only where no column has a name from above.
_LESSER_NAMES = {
    "text": " ".join([*NOTE_TYPES, "主诉"]),
    "date": "visitdate admissiondate time 时间 就诊日期 就诊时间 入院日期 入院时间",
    "type": "category 类别 文书名称",
}
FIELDS = tuple(_NAMES)
_FIELD_OF = {name: field for field, names in _NAMES.items() for name in names.split()}
_LESSER_FIELD_OF = {name: field for field, names in _LESSER_NAMES.items() for name in names.split()}
#: What a note or a value may look like, and a column's name doesn't.
PROSE = re.compile(r"[。，；！？\n]|^[\d.\s/:-]+$|^.{41}")
_ROUNDED = re.compile(r"\d(\.\d+)?[Ee]\+\d\d")


def plain_name(name: str) -> str:
    """A column's name without the case, width, spacing and marks in which people differ."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:100]).casefold())


def usual_field(name: str) -> str | None:
    return _FIELD_OF.get(plain_name(name))


def find(names: Sequence[str], field: str, chosen: str | None = None) -> list[int]:
    """The columns that could hold a field."""
    plain = [plain_name(name) for name in names]
    if chosen is not None:
        exact = [index for index, name in enumerate(names) if name == chosen]
        return exact or [index for index, name in enumerate(plain) if name and name == plain_name(chosen)]
    usual = [index for index, name in enumerate(plain) if _FIELD_OF.get(name) == field]
    return usual or [index for index, name in enumerate(plain) if _LESSER_FIELD_OF.get(name) == field]


def chosen_columns(columns: Mapping[str, str | None]) -> dict[str, str]:
    """Takes `text="…"` and `text_column="…"` alike."""
    chosen = {}
    for key, name in columns.items():
        if key.removesuffix("_column") not in FIELDS:
            raise unknown("option", key, [f"{field}_column" for field in FIELDS])
        if name is not None:
            chosen[key.removesuffix("_column")] = str(name)
    return chosen


def as_text(value: Any) -> str:
    """A cell as its author would type it: 7, not 7.0, and a date without a midnight."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else str(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, list | dict):
        return msgspec.json.encode(value, enc_hook=str).decode()
    return str(value)


def _listed(names: Sequence[str]) -> str:
    # A table that lacks a header has a patient's note in its place.
    shown = ["…" if PROSE.search(name) and not name.isdigit() else name for name in names[:60] if name]
    return f"The columns are: {', '.join(shown) or 'none'}"


class Columns:
    """Makes notes from the rows under a header. With `own_names_win`, `text` beats `content`, and so on."""

    def __init__(self, names: Sequence[str], chosen: Mapping[str, str], *, own_names_win: bool = False) -> None:
        self.places: dict[str, int] = {}
        for field in sorted(FIELDS, key=lambda field: field not in chosen):
            name = chosen.get(field, field if own_names_win and field in names else None)
            found = [i for i in find(names, field, name) if field in chosen or i not in self.places.values()]
            if len(found) > 1:
                rivals = " and ".join(names[index] for index in found)
                raise CmnerError(f"{rivals} could each be the {field}; choose with --{field}-column. {_listed(names)}")
            if found:
                self.places[field] = found[0]
            elif field in chosen:
                raise CmnerError(f"there is no column {name!r}. {_listed(names)}")
            elif field == "text":
                raise CmnerError(
                    f"no column has a usual name for the text; choose with --text-column. {_listed(names)}"
                )
        self.other: dict[str, int] = {}
        for index, name in enumerate(names):
            if index not in self.places.values():
                self.other[name if name and name not in self.other else f"{name or 'column'}_{index + 1}"] = index
        self.unnamed = [name for name, index in self.other.items() if not names[index]]
        self.text = self.places.pop("text")
        self.type = NOTE_TYPES.get(plain_name(names[self.text]))
        self._warned = False

    def document(self, row: Sequence[Any]) -> Document:
        text = row[self.text]
        if isinstance(text, bytes | list | dict):
            raise CmnerError(f"the text is of type {type(text).__name__}, not a string")
        document = Document(as_text(text), meta={name: row[index] for name, index in self.other.items()})
        for name in self.unnamed:
            if document.meta[name] in ("", None):
                del document.meta[name]
        for field, index in self.places.items():
            if value := as_text(row[index]).strip():
                setattr(document, field, value)
                if "+" in value and not self._warned and _ROUNDED.fullmatch(value):
                    self._warned = True
                    warn(
                        f"the {field} column has long numbers that a spreadsheet has rounded (like 3.2E+17), "
                        "so different ids may now be the same; export that column as text"
                    )
        document.type = NOTE_TYPES.get(document.type, document.type) if document.type else self.type
        return document
