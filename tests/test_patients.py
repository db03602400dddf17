import csv

import openpyxl
import pytest

import cmner.patients.table
from cmner import CmnerError, CmnerWarning, Document, Entity, write
from cmner.patients import patient_table


def note(text, patient="1", *, encounter=None, id=None, **labelled):
    """Each keyword is a label, and its value the entities' texts with spaces between."""
    spans = [(label, words) for label, listed in labelled.items() for words in listed.split()]
    entities = [Entity(text.index(words), text.index(words) + len(words), label) for label, words in spans]
    return Document(text, id, patient=patient, encounter=encounter, entities=entities)


def records(header, lines):
    return [dict(zip(header, line, strict=True)) for line in lines]


def filled(table):
    return [{key: value for key, value in row.items() if value} for row in records(table.header, table.lines())]


def test_present_beats_possible_which_beats_absent():
    notes = [
        note("无发热、咳嗽。否认肺炎。", symptom="发热 咳嗽", disease="肺炎"),
        note("一般情况可。", "2"),
        note("今日发热，考虑肺炎。", symptom="发热", disease="肺炎"),
    ]
    table = patient_table(notes)
    assert table.header == ["patient", "notes", "发热", "咳嗽", "肺炎"]
    assert list(table.lines()) == [["1", 2, "present", "absent", "possible"], ["2", 1, None, None, None]]
    evidence = [(e["column"], e["note"], e["cue"], e["conflict"], e["sentence"]) for e in records(*table.evidence())]
    assert evidence[:3] == [
        ("发热", "1", "无", "yes", "无发热、咳嗽"),
        ("发热", "3", None, "yes", "今日发热，考虑肺炎"),
        ("咳嗽", "1", "无", None, "无发热、咳嗽"),
    ]
    assert notes[0].entities[0].assertion is None


def test_what_the_patient_never_had_fills_no_cell():
    text = "父亲患肝癌。拟行胆囊切除术。有出血风险。对青霉素过敏。否认磺胺过敏。需与胃炎鉴别。口服布洛芬。"
    labels = {"disease": "肝癌 胃炎", "surgery": "胆囊切除术", "symptom": "出血", "medication": "青霉素 磺胺 布洛芬"}
    table = patient_table([note(text, **labels)])
    assert filled(table) == [{"patient": "1", "notes": 1, "胃炎": "possible", "布洛芬": "present"}]
    ignored = [line["ignored"] for line in records(*table.evidence())]
    assert ignored == ["family", "hypothetical", "hypothetical", "allergy", "denied allergy", None, None]


def test_given_assertions_are_kept_and_missing_ones_filled():
    given = note("无发热、咳嗽", symptom="发热 咳嗽")
    given.entities[0].assertion = "present"
    assert filled(patient_table([given])) == [{"patient": "1", "notes": 1, "发热": "present", "咳嗽": "absent"}]


def test_a_symptom_is_joined_to_its_sites():
    notes = [
        note("无双下肢水肿", body="双下肢", symptom="水肿"),
        note("颜面及双下肢轻度水肿、乏力", "2", body="颜面 双下肢", symptom="水肿 乏力"),
        note("双下肢无水肿。颜面红伴乏力", "3", body="颜面 双下肢", symptom="水肿 乏力"),
    ]
    table = patient_table(notes)
    face = next(name for name in table.header if "面" in name)
    assert filled(table) == [
        {"patient": "1", "notes": 1, "双下肢水肿": "absent"},
        {"patient": "2", "notes": 1, "双下肢水肿": "present", face: "present", "水肿": "present", "乏力": "present"},
        {"patient": "3", "notes": 1, "双下肢水肿": "absent", "乏力": "present"},
    ]


def test_synonyms_share_a_column(tmp_path):
    notes = [note("高血压病，甲病", disease="高血压病 甲病"), note("否认高血壓、乙病", "2", disease="高血壓 乙病")]
    assert patient_table(notes).header[2:] == ["高血压", "乙病", "甲病"]
    terms = tmp_path / "terms.tsv"
    terms.write_text("高血压\tdisease\t原发性高血压\tI10\n甲病\tdisease\t\tX1\n乙病\tdisease\t\tX1\n", "utf-8")
    assert list(patient_table(notes, terms=terms).summary()[1]) == [
        ("原发性高血压", "disease", "I10", 1, 0, 1, 0),
        ("甲病", "disease", "X1", 1, 0, 1, 0),
    ]
    notes[0].entities[1].name, notes[0].entities[1].code = "丙病", "Y2"
    assert ("丙病", "disease", "Y2", 1, 0, 0, 1) in patient_table(notes, terms=terms).summary()[1]


def test_labels_and_rare_columns():
    notes = [note("甲乙丙丁", symptom="甲", disease="甲", lab="乙", 药物="丙"), note("丙", "2", 药物="丙")]
    assert patient_table(notes).header[2:] == ["甲 (symptom)", "甲 (disease)", "丙"]
    assert patient_table(notes, labels=["lab", "disease"]).header[2:] == ["甲", "乙"]
    assert patient_table(notes, min_rows=2).header[2:] == ["丙"]
    with pytest.warns(CmnerWarning, match="no entity has the label drug; the labels found are: disease, lab"):
        patient_table(notes, labels=["drug"])


def test_notes_with_no_patient_are_never_merged():
    with pytest.warns(CmnerWarning, match="no patient id, each given a row of its own: 2"):
        table = patient_table([note("发热", None, id="a", symptom="发热"), note("可", "", id="a"), note("可", "a")])
    assert list(table.lines()) == [[None, "a", 1, "present"], [None, "a", 1, None], ["a", None, 1, None]]


def test_by_encounter():
    notes = [note("发热", encounter="A", symptom="发热"), note("无发热", encounter="B", symptom="发热")]
    notes += [note("可", "2", encounter="A"), note("可")]
    with pytest.warns(CmnerWarning, match="no encounter id"):
        lines = list(patient_table(notes, by="encounter").lines())
    assert lines == [["1", "A", 1, "present"], ["1", "B", 1, "absent"], ["2", "A", 1, None], ["1", None, 1, None]]
    with pytest.raises(CmnerError, match="the known ones are: encounter, patient"):
        patient_table(notes, by="ward")


def test_too_many_columns_for_excel(tmp_path, monkeypatch):
    monkeypatch.setattr(cmner.patients.table, "EXCEL_COLUMNS", 3)
    table = patient_table([note("甲乙", symptom="甲 乙")])
    with pytest.raises(CmnerError, match=r"4 columns.*--min-rows"):
        table.write(tmp_path / "table.xlsx")
    table.write(tmp_path / "table.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["table-columns.csv", "table-evidence.csv", "table.csv"]
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["patient", "notes", "乙", "甲"], ["1", "1", "present", "present"]]


def test_command_writes_a_workbook_in_which_text_stays_text(cli, tmp_path):
    write([note("=1+1，无发热", "007", id="n1", symptom="=1+1 发热")], tmp_path / "results.jsonl")
    cli("patients", tmp_path / "results.jsonl", "-o", tmp_path / "table.xlsx")
    book = openpyxl.load_workbook(tmp_path / "table.xlsx")
    assert book.sheetnames == ["patients", "columns", "evidence"]
    assert list(book["patients"].values) == [("patient", "notes", "=1+1", "发热"), ("007", 1, "present", "absent")]
    assert all(cell.data_type != "f" for sheet in book for row in sheet for cell in row)
    header, *lines = book["evidence"].values
    last = records(header, lines)[-1]
    assert [last[key] for key in ("patient", "note", "start", "end", "cell")] == ["007", "n1", 6, 8, "absent"]
