"""Tables, the page, the terminal, where output may go, and `cmner convert`."""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile

import openpyxl
import pytest

from cmner import CmnerError, CmnerWarning, Document, Entity, read, write
from cmner.formats import jsonl, tables, workbook
from cmner.formats.tables import write_table

pytestmark = pytest.mark.filterwarnings("error::cmner.errors.CmnerWarning")

NOTE = Document(
    "=1+1 无恶心\r\n<b>左肺结节</b>\x1b[2J",
    "007",
    patient="320500000000000019",
    meta={"科室": "神外"},
    entities=[
        Entity(0, 4, "<i>", score=0.5),
        Entity(6, 8, "symptom", assertion="absent", cue="无", name="恶心", code="R11"),
        Entity(13, 17, "disease", assertion="possible", experiencer="family"),
        Entity(13, 15, "body"),
    ],
)


def cells(path):
    if path.suffix == ".xlsx":
        return [list(row) for sheet in openpyxl.load_workbook(path) for row in sheet.values]
    if path.suffix == ".parquet":
        import pyarrow.parquet

        table = pyarrow.parquet.read_table(path)
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"))


def untouchable():
    raise AssertionError("a document was taken before the target was checked")
    yield


@pytest.mark.parametrize("format", tables.FORMATS)
def test_a_table_has_a_row_per_entity(tmp_path, format, caplog):
    with caplog.at_level("INFO", "cmner"):
        write([NOTE, Document("无特殊")], path := tmp_path / f"结果.{format}")
    assert "no row in the table: 1 of 2" in caplog.text
    header, *rows = cells(path)
    assert len(rows) == 4
    row = {name: str(value) for name, value in zip(header, rows[1], strict=True) if value not in (None, "")}
    assert row.pop("context").lstrip("'").startswith("=1+1 无恶心 <b>左肺结节</b>")
    assert row == {
        **{"id": "007", "patient": "320500000000000019", "start": "6", "end": "8", "label": "symptom"},
        **{"text": "恶心", "assertion": "absent", "cue": "无", "name": "恶心", "code": "R11", "科室": "神外"},
    }
    assert [entry.name for entry in tmp_path.iterdir()] == [path.name]


def test_columns_that_turn_up_late_are_kept(tmp_path):
    notes = [Document("痛", meta={"late": 1} if n == 300 else {}, entities=[Entity(0, 1, "x")]) for n in range(301)]
    write(notes, tmp_path / "a.csv")
    assert [row[-1] for row in cells(tmp_path / "a.csv")[::301]] == ["meta", '{"late":1}']


def test_text_stays_text(tmp_path):
    values = ["=1+1", "@a", " +a", "-5", "-", "007", "<r>a</r>", "{=a}", "http://a.b", '痛,"\n𬌗', -5, 0.5, 10**17 + 1]
    write_table(tmp_path / "a.csv", ["=h"], [[value] for value in values])
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf'=h\r\n")
    assert [row[0] for row in cells(tmp_path / "a.csv")[1:]] == ["'=1+1", "'@a", "' +a", *map(str, values[3:])]
    write_table(tmp_path / "a.xlsx", ["=h"], [[value] for value in values])
    column = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [cell.value for cell in column] == ["=h", *values[:-1], "100000000000000001"]
    assert {cell.data_type for cell in column} == {"s", "n"}


def test_nothing_is_cut_silently_at_excels_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "EXCEL_ROWS", 3)
    monkeypatch.setattr(workbook, "EXCEL_ROWS", 3)
    rows = [[1], [2], [3], [4], ["𬌗" * 20_000]]
    with pytest.warns(CmnerWarning) as caught:
        write_table(tmp_path / "a.xlsx", ["n"], rows)
    assert ["over 3 sheets" in str(caught[0].message), "cells cut" in str(caught[1].message)] == [True, True]
    assert cells(tmp_path / "a.xlsx") == [["n"], [1], [2], ["n"], [3], [4], ["n"], ["𬌗" * 16_380 + "…[cut]"]]
    with pytest.warns(CmnerWarning, match="all its 6 rows"):
        write_table(tmp_path / "a.csv", ["n"], rows)


def test_extra_tables_are_sheets_or_files_beside(tmp_path):
    for name in "a.xlsx", "a.parquet":
        write_table(tmp_path / name, ["n"], [[1], [1.5]], name="main", extra={"more": (["m"], [[True], [None]])})
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").sheetnames == ["main", "more"]
    assert cells(tmp_path / "a.parquet") == [["n"], [1.0], [1.5]]
    assert cells(tmp_path / "a-more.parquet") == [["m"], [True], [None]]


def test_the_page_is_whole_and_escaped(tmp_path):
    write([NOTE, Document("无特殊")], tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert not re.search("<b>|<i>|\x1b|<script|<link|src=|url\\(", page)
    note = re.search('<p class="note" lang.*?</p>', page, re.DOTALL)[0]
    assert re.sub("<.*?>", "", note) == "=1+1 无恶心\n&lt;b&gt;左肺结节&lt;/b&gt;␛[2J"
    assert re.findall('data-tag="(.*?)"', note) == [
        "&lt;i&gt;",
        "symptom · absent",
        "body",
        "disease · possible · family",
    ]
    assert "4 entities in 2 notes; 1 without any" in page and "line-through" in page


def test_a_terminal_gets_highlights_and_a_pipe_json_lines(capsys, monkeypatch):
    write([NOTE])
    assert capsys.readouterr().out.encode() == jsonl.encode([NOTE])
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "120")
    write([NOTE, Document("无特殊")])
    shown = re.sub("\x1b\\[[0-9;]*m", "", capsys.readouterr().out)
    assert "无恶心[absent]\n<b>左肺结节[possible, family]</b>␛[2J" in shown
    assert re.search("恶心 +symptom +6-8 +absent +无 +R11", shown) and "No entities." in shown


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx", "parquet", "html", "brat"])
def test_an_interrupted_run_leaves_earlier_output_and_nothing_else(tmp_path, format, monkeypatch):
    def interrupted():
        yield from [Document("痛", entities=[Entity(0, 1, "x")])] * 250
        assert not list((tmp_path / "tmp").iterdir())
        raise KeyboardInterrupt

    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    write([Document("甲")], tmp_path / "out", format=format)
    before = snapshot()
    with pytest.raises(KeyboardInterrupt):
        write(interrupted(), tmp_path / "out", format=format)
    assert snapshot() == before


def test_output_never_lands_on_its_input(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for path in folder / "a.jsonl", folder / "b.txt", folder / "b.ann", tmp_path / "far.jsonl":
        path.write_bytes(b"")
    (tmp_path / "soft.jsonl").symlink_to(folder / "a.jsonl")
    (tmp_path / "hard.jsonl").hardlink_to(folder / "a.jsonl")
    (tmp_path / "alias").symlink_to(folder)
    (folder / "link.jsonl").symlink_to(tmp_path / "far.jsonl")
    for target, given, format in [
        ("in/../in/a.jsonl", "in/a.jsonl", None),
        ("soft.jsonl", "in/a.jsonl", None),
        ("hard.jsonl", "in/a.jsonl", None),
        ("alias/new/b.csv", "in", None),
        ("far.jsonl", "in", None),
        ("in/b.txt", "in/b.ann", "conll"),
        ("in", "in/a.jsonl", "brat"),
    ]:
        with pytest.raises(CmnerError, match="overwrite or lie among the input"):
            write(untouchable(), tmp_path / target, format=format, inputs=[tmp_path / given])
    write([NOTE], folder / "beside.jsonl", inputs=[folder / "a.jsonl"])


def test_a_bad_target_is_refused_before_any_work(tmp_path):
    (tmp_path / "file").write_bytes(b"")
    for target, format, message in [
        ("a.docx", None, "names no format"),
        ("a", "word", "unknown output format"),
        (".", "jsonl", "is a folder"),
        (".", "brat", "files that cmner didn't write"),
        ("file/a.csv", None, "can't write there"),
    ]:
        with pytest.raises(CmnerError, match=message):
            write(untouchable(), tmp_path / target, format=format)


def test_a_brat_folder_is_replaced_until_someone_corrects_it(tmp_path):
    for name in "ab":
        write([Document("甲", name)], tmp_path / "out", format="brat")
    assert [note.id for note in read(tmp_path / "out")] == ["b"]
    (tmp_path / "out/b.ann").write_text("T1\tx 0 1\t甲\n", "utf-8")
    with pytest.raises(CmnerError, match="changed since"):
        write(untouchable(), tmp_path / "out", format="brat")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe_is_written_to_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as outlet:
        write([NOTE], pipe)
        assert outlet.read() == jsonl.encode([NOTE]) and pipe.is_fifo()


def test_convert(cli, cases, tmp_path):
    cli("convert", cases / "annotated/brat", "--to", "doccano", "-o", tmp_path / "a.jsonl")
    assert json.loads((tmp_path / "a.jsonl").read_bytes().splitlines()[2])["label"][0] == [9, 11, "symptom"]
    flags = "--from", "csv", "--text-column", "b", "--patient-column", "a"
    done = cli("convert", "-", *flags, input="a,b\n007,头痛\n", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert json.loads(done.stdout) == Document("头痛", "stdin:1", patient="007").to_dict()
    assert "overwrite" in cli("convert", tmp_path / "a.jsonl", "-o", tmp_path / "a.jsonl", fails=True).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdout")
def test_appending_to_the_input_is_refused(tmp_path):
    write([NOTE], path := tmp_path / "a.jsonl")
    with path.open("ab") as output:
        command = [sys.executable, "-m", "cmner_cli", "convert", path]
        assert subprocess.run(command, stdout=output, stderr=subprocess.DEVNULL).returncode == 1
    assert list(read(path)) == [NOTE]


def test_json_lines_need_no_heavy_library(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "\\u75db"}')
    heavy = "{'chardet', 'jinja2', 'numpy', 'pandas', 'pyarrow', 'rich', 'xlsxwriter'}"
    code = f"import cmner, sys; cmner.write(cmner.read('a.jsonl'), 'b.jsonl'); assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
