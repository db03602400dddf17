"""Notes in text files, tables and frames, and the user's term file."""

import csv
import datetime
import io
import json
import os
import sys
from pathlib import Path
from threading import Thread

import openpyxl
import pytest

from cmner import CmnerError, CmnerWarning, Document, Entity, read, write
from cmner.formats import frames, text
from cmner.formats.termfile import read_terms
from cmner.terms import Term

pytestmark = pytest.mark.filterwarnings("error::cmner.errors.CmnerWarning")
NOTES = Path(__file__).parent / "cases" / "notes"
EXPECTED = [tuple(json.loads(line).values()) for line in (NOTES / "expected.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture
def save(tmp_path):
    def save(name, content, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return tmp_path / name

    return save


def workbook(path, merge=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    book.save(path)
    return path


def texts(path, **options):
    return [document.text for document in read(path, **options)]


@pytest.mark.parametrize("name", sorted(path.name for path in NOTES.iterdir()))
def test_each_case_reads_as_a_file_and_from_a_pipe(name, monkeypatch):
    assert [(document.patient, document.text) for document in read(NOTES / name)] == EXPECTED
    outlet, inlet = os.pipe()
    with os.fdopen(inlet, "wb", buffering=0) as stream, os.fdopen(outlet) as stdin:
        Thread(target=lambda: (stream.write((NOTES / name).read_bytes()), stream.close())).start()
        monkeypatch.setattr(sys, "stdin", stdin)
        assert [(d.id, d.patient, d.text) for d in read("-")] == [(f"stdin:{n}", *e) for n, e in enumerate(EXPECTED, 1)]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_tables_saved_in_other_ways(save, delimiter, encoding):
    for name, end, quoting in ("病历 导出.CSV", "\n", csv.QUOTE_MINIMAL), ("a.txt", "\r\n", csv.QUOTE_ALL):
        table = io.StringIO()
        rows = [["导出"], [], ["患者ＩＤ", "NOTE_TEXT"], *EXPECTED, ["", ""]]
        csv.writer(table, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows(rows)
        assert [(d.patient, d.text) for d in read(save(name, table.getvalue(), encoding))] == EXPECTED


def test_columns_are_found_or_named_and_the_rest_carried(save):
    path = save(
        "a.csv", "文书ID,病案号,住院号,记录日期,入院日期,文书类型,内容,科室\n01,007,Z1,2024/1/2,x,家族史,父患病,神外\n"
    )
    meta = {"入院日期": "x", "科室": "神外"}
    assert list(read(path)) == [Document("父患病", "01", "family", "007", "Z1", "2024/1/2", meta)]
    (note,) = read(path, text_column="科室", patient_column="住院号")
    assert (note.text, note.patient, note.encounter, note.meta["病案号"]) == ("神外", "Z1", None, "007")
    path = save("b.csv", "病案号,现病史,既往史\n1,头痛,体健\n")
    assert [(note.type, note.text) for note in read(path, text_column="既往史")] == [("past", "体健")]
    assert texts(save("c.csv", 'id, text\n1, "头痛,发热"\nid, text\n')) == ["头痛,发热"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (
            "患者ID,病案号,text\n1,2,机密",
            {},
            "患者ID and 病案号 could .* --patient-column. The columns are: 患者ID, 病案号, text",
        ),
        ("id,现病史,既往史\n1,机密,机密", {}, "现病史 and 既往史 could each be the text"),
        ("who,what\n1,机密", {}, "--text-column. The columns are: who, what"),
        ("id,text\n1,机密", {"date_column": "when"}, "no column 'when'"),
        ("P1,现病史,机密\nP2,既往史,机密", {}, "no row near the top is a header"),
        ("id,text\n1,机密,机密\n", {}, "line 2: 3 cells under a header of 2"),
        ('id,text\n1,"机密\n2,机密\n', {}, "line 2: a quoted cell isn't closed properly by line 3"),
        pytest.param("text\n" + "a" * 1_000_001, {}, "line 2: .*limit is 1,000,000", id="long"),
        pytest.param('text\n"' + "a" * 5_000_000, {}, "line 2: .*limit of 1,000,000", id="longer"),
        (b"PK\x03\x04broken", {}, "damaged"),
        (b"PAR1broken", {}, "damaged"),
        (b"%PDF-1.7", {}, "a PDF file"),
        ("text\n机密", {"encoding": "ascii"}, "line 2: .*--encoding"),
        ("text\n机密", {"encoding": "base64"}, "unknown encoding"),
        ("text\n机密", {"format": "word"}, "unknown input format 'word'; the known ones are: brat"),
    ],
)
def test_a_bad_table_gets_its_cause_and_quotes_no_note(save, content, options, message):
    with pytest.raises(CmnerError, match=message) as caught:
        list(read(save("a.csv", content), **options))
    assert "密" not in str(caught.value)


def test_empty_cells_and_rounded_ids_are_remarked(save):
    with pytest.warns(CmnerWarning) as caught:
        notes = list(read(save("a.csv", "patient,text\n,头痛\n1,\n3.205E+17,发热\n")))
    assert [(note.patient, note.text) for note in notes] == [(None, "头痛"), ("3.205E+17", "发热")]
    assert "spreadsheet has rounded" in str(caught[0].message)
    assert str(caught[1].message).endswith("a.csv, line 3)")


def test_workbooks(tmp_path):
    header = [None, "病案号", "日期", "text", "年龄"]
    rows = [[], [], header, [None, 7, datetime.datetime(2024, 1, 2), "头痛", 60], [None, None, None, "发热"]]
    path = workbook(tmp_path / "a.xlsx", "B4:B5", 说明=[["导出说明"]], 病历=[*rows, [None, 8]])
    with pytest.warns(CmnerWarning, match="sheet 病历, row 6"):
        assert [(note.patient, note.date, note.text, note.meta) for note in read(path)] == [
            ("7", "2024-01-02", "头痛", {"年龄": "60"}),
            ("7", None, "发热", {"年龄": ""}),
        ]
    path = workbook(tmp_path / "b.xlsx", 一月=[["text"], ["甲"]], 二月=[["text"], ["乙"]])
    with pytest.raises(CmnerError, match="--sheet: 一月, 二月"):
        texts(path)
    assert texts(path, sheet="二月") == texts(path, sheet=3) == ["乙"]
    with pytest.raises(CmnerError, match="unknown sheet"):
        texts(path, sheet="三月")


def test_parquet(tmp_path):
    import pyarrow.parquet

    date = pyarrow.array([datetime.datetime(2024, 1, 2, 8)], pyarrow.timestamp("ns"))
    table = pyarrow.table({"Patient_ID": [320500000000000019], "date": date, "Text": ["头痛"], "age": [60]})
    pyarrow.parquet.write_table(table, tmp_path / "a")
    expected = Document("头痛", "a:1", None, "320500000000000019", None, "2024-01-02 08:00:00", {"age": 60})
    assert list(read(tmp_path / "a")) == [expected]


@pytest.mark.parametrize(
    "note",
    [
        "现病史\n头痛3天。\n",
        "主诉\t头痛\r\n现病史\t头痛3天",
        "内容\n头痛",
        "血型 O\n维生素 B\n",
        "[主诉]头痛",
        "{头痛}",
        "痛\x1b[31m\0",
    ],
)
def test_a_text_file_is_one_note_exactly_as_saved(save, note):
    assert list(read(save("a.txt", note))) == [Document(note, "a")]


def test_folders(save, tmp_path):
    for name in "10.txt", "9.txt", "既往史/1.txt", ".hidden.txt", "~$lock.xlsx", "scan.png":
        save(name, name)
    save("bad.csv", "机密，机密。")
    (tmp_path / "loop").symlink_to(tmp_path)
    errors = []
    with pytest.warns(CmnerWarning, match="passed over .*: 1 .*scan.png"):
        notes = list(read(tmp_path, on_error=errors.append))
    assert [(note.id, note.type) for note in notes] == [("9", None), ("10", None), ("既往史/1", "past")]
    assert ["bad.csv" in str(error) for error in errors] == [True]
    assert len({note.id for note in read([tmp_path / "既往史/1.txt", save("b/1.txt", "甲")])}) == 2
    with pytest.raises(CmnerError, match=r"absent\.txt: no such file"):
        read([tmp_path / "9.txt", tmp_path / "absent.txt"])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf8(save, tmp_path):
    write(read(save(os.fsdecode("病.txt".encode("gbk")), "头痛")), tmp_path / "out.jsonl")
    assert next(read(tmp_path / "out.jsonl")).id == "\\xb2\\xa1"


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_the_encoding_is_told_after_any_amount_of_ascii(save, encoding):
    note = "患者头痛三天，伴恶心呕吐。"
    for filler in 3 * text.BLOCK, text.BLOCK - 3:
        path = save("a.txt", "a" * filler + f"\r\n{note}\r\n", encoding)
        assert texts(path, format="lines") == ["a" * filler, note]
        assert text.read_text(path).endswith(f"a\r\n{note}\r\n")


def test_lines_are_counted_across_blocks_and_a_bad_byte_spoils_one(save):
    good = "患者头痛三天，伴恶心呕吐。\r\n".encode()
    for before in 3, 20_000:
        path, errors = save("a.csv", b"text\r\n" + good * before + b"\xff\r\n" + good * 20), []
        assert texts(path, on_error=errors.append) == ["患者头痛三天，伴恶心呕吐。"] * (before + 20)
        assert [f"line {before + 2}: it holds bytes" in str(error) for error in errors] == [True]


def test_endless_input_is_refused(monkeypatch):
    class Endless:
        def read(self, size):
            return b"a" * size

    monkeypatch.setattr(sys, "stdin", type("Stdin", (), {"buffer": Endless()}))
    with pytest.raises(CmnerError, match="limit of 1,000,000 characters; if each line is a note"):
        texts("-")
    with pytest.raises(CmnerError, match="line 1: it has more than"):
        texts("-", format="jsonl")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames(library):
    module = pytest.importorskip(library)
    frame = module.DataFrame({"病案号": [7, None, 9], "body": ["无头痛", "发热", None], "label": ["a", "b", "c"]})
    assert frames.is_frame(frame) and not frames.is_frame([])
    with pytest.warns(CmnerWarning, match="no text: 1"):
        notes = list(frames.read_frame(frame, text_column="body"))
    assert [(note.id, note.patient, note.text) for note in notes] == [("0", "7", "无头痛"), ("1", None, "发热")]
    result = frames.to_frame([notes[0].with_entities([Entity(1, 3, "symptom", assertion="absent")]), notes[1]], frame)
    assert type(result) is type(frame)
    names = "id", "patient", "start", "text", "assertion", "context", "note_label"
    assert [list(result[name]) for name in names] == [["0"], ["7"], [1], ["头痛"], ["absent"], ["无头痛"], ["a"]]
    assert frames.to_frame([], frame).shape == (0, 17)
    with pytest.raises(CmnerError, match=r"The columns are: …$"):
        list(frames.read_frame(module.DataFrame({"机密，机密。": ["甲"]})))


def test_a_pandas_index_gives_the_ids():
    import pandas

    frame = pandas.DataFrame({"text": ["甲"], "patient": ["007"]}, index=[41])
    assert [note.id for note in frames.read_frame(frame)] == ["41"]
    assert [note.patient for note in frames.read_frame(frame.set_index("patient"))] == ["007"]


TERMS = [Term("1,6-二磷酸果糖", "medication"), Term("头疼", "symptom", "头痛", "051")]


@pytest.mark.parametrize(
    "content",
    [
        '# "我的, 词表\n1,6-二磷酸果糖\tmedication\n\n头疼 \t symptom\t头痛\t051',
        '"1,6-二磷酸果糖",medication,,\r\n头疼,symptom,头痛,051\r\n,,,\r\n',
        "科室词表\n编码;类别;备注;术语;标准名称\n;medication;常用;1,6-二磷酸果糖;\n051;symptom;;头疼;头痛\n",
        "Term|Label|Standard Name|Code\n1,6-二磷酸果糖|medication\n头疼|symptom|头痛|051\n头疼|symptom\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_term_files(save, content, encoding):
    assert read_terms(save("terms.txt", content, encoding)) == TERMS


def test_term_files_of_other_kinds(save, tmp_path):
    rows = [
        ["词表"],
        ["药品名称", "类别", "标准名", "编码"],
        ["# 注"],
        ["1,6-二磷酸果糖", "medication"],
        ["头疼", "symptom", "头痛", "051"],
    ]
    assert read_terms(workbook(tmp_path / "a.xlsx", 说明=[["见下页"]], 词表=rows)) == TERMS
    assert read_terms(save("b", "1,6-二磷酸果糖 medication\n头疼\u3000symptom")) == [TERMS[0], Term("头疼", "symptom")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("CT\timaging\n# 注\nｃｔ\tlab", "line 3: the term has the label 'lab' here and 'imaging' on line 1"),
        ("头痛\tsymptom\n发热\n", "line 2: expected a term, a tab and a label"),
        ("头痛\n发热\n", "line 1: expected a term"),
        ("头痛 symptom\n发热 3 n\n", "line 2: .*use tabs"),
        ("007\t头痛三天。\n007\t发热一天。", "line 1: the label is a number or a sentence"),
        ("# 空\n", "no terms"),
    ],
)
def test_bad_term_files(save, content, message):
    with pytest.raises(CmnerError, match=message):
        read_terms(save("terms.txt", content))
