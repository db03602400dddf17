import csv
import json
import re
from html import unescape
from xml.etree import ElementTree

import pytest

from cmner import Document, Entity
from cmner.document import checksum
from cmner.reports import write_report
from cmner.results import Comparison, Result

LABEL = "=症状<script>|_&%"
NAME = '[a]*<img src="x">\\$\nb'


def corpus(size, label="症状"):
    return [
        Document(f"患者{index}号有头痛", f"n{index}", ("past", "case")[index % 2], entities=[Entity(6, 8, label)])
        for index in range(10, 10 + size)
    ]


def result(name, gold, wrong, **facts):
    """The first `wrong` notes have a boundary error."""
    predicted = [note.with_entities([Entity(5, 8, note.entities[0].label)]) for note in gold[:wrong]] + gold[wrong:]
    return Result(name, gold, predicted, **facts)


def full(label="症状", name="bilstm"):
    gold = corpus(40, label)
    crf = {"plugin": "crf", "options": {"c1": 0.05}, "training_seconds": 2.0, "versions": {"crfsuite": "0.9"}}
    results = [
        result("crf", gold, 20, features=(), **crf),
        result("crf + pos", gold, 19, features=("pos",), **crf),
        result(name, gold, 4, history=[{"epoch": 1, "f1": 0.5}, {"epoch": 2, "f1": 0.75}]),
    ]
    return Comparison(results, train=corpus(5, label), seed=7, remarks=["train and test share 5 notes"])


def files(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8-sig") for path in paths}


def table(written, name):
    return list(csv.reader(written[f"tables/{name}.csv"].splitlines()))


def headings(page):
    return re.findall("<h2>(.*)</h2>", page)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    write_report(full(), folder := tmp_path_factory.mktemp("report"))
    return files(folder)


def test_the_main_table_in_each_form(report):
    assert table(report, "scores")[1] == ["crf", *["50.0"] * 3, *["100.0"] * 3, "2.0"]
    assert "| bilstm | **90.00** | **90.00** | **90.00** | 100.00 | 100.00 | 100.00 |  |" in report["tables/scores.md"]
    assert r"bilstm & \textbf{90.00} & " in report["tables/scores.tex"]
    assert "<td><b>90.00</b></td>" in report["report.html"]


def test_every_table_of_the_page_is_a_file(report):
    names = re.findall('id="table-(.*?)"', report["report.html"])
    assert len(names) == 17
    expected = {f"tables/{name}.{form}" for name in names for form in ("md", "csv", "tex")}
    assert set(report) == expected | {"report.html", "results.json"}


def test_a_small_gain_is_not_a_finding(report):
    rows = [(row[0], row[1], row[-1]) for row in table(report, "paired-tests")[1:]]
    assert rows == [("crf + pos", "2.5", "not significant"), ("bilstm", "40.0", "better")]
    assert "gain of 40.00 points over the baseline, crf, is significant" in report["report.html"]
    assert "significant average effect: none" in report["report.html"]


def test_the_run_can_be_repeated(report, tmp_path):
    comparison, figures = full(), json.loads(report["results.json"])
    assert figures["results"] == json.loads(json.dumps(comparison.to_dict()))["results"]
    assert figures["statistics"]["checksums"]["test"] == checksum(comparison.test)
    facts = dict(table(report, "provenance"))
    assert (facts["Seed"], facts["crfsuite"], facts["SHA-256 of train"]) == ("7", "0.9", checksum(comparison.train))
    assert table(report, "options")[1] == ["crf", "crf", '{"c1": 0.05}']
    assert "train and test share 5 notes" in report["report.html"]
    write_report(comparison, tmp_path)
    assert files(tmp_path) == report


def test_the_page_stands_alone(report):
    assert not re.search(r"<script|src=|url\(|@import|https?:|href=\"(?!#|data:)", report["report.html"])


def test_notes_are_quoted_only_on_request(tmp_path):
    (tmp_path / ".work").mkdir()
    (tmp_path / "tables").mkdir()
    own = {".work/state": "1", "tables/mine.csv": "2", "examples.md": "3"}
    for name, text in own.items():
        (tmp_path / name).write_text(text)
    write_report(full(), tmp_path, quote=True)
    quoted = files(tmp_path)
    assert "患者10号<mark>有头痛</mark>" in quoted["report.html"]
    expected = ["crf", "boundary", "头痛 (症状)", "有头痛 (症状)", "患者10号有头痛", "n10", "20"]
    assert table(quoted, "quoted-examples")[1] == expected
    write_report(full(), tmp_path)
    plain = files(tmp_path)
    assert set(re.findall("[一-鿿]", "".join(plain.values()))) == set("症状")
    assert own.items() <= plain.items()


def test_sections_without_data_are_left_out(report, tmp_path):
    write_report(full(), tmp_path)
    gold = [Document(note.text, entities=note.entities) for note in corpus(3)]
    write_report(Comparison([result("m", gold, 1)]), tmp_path)
    written = files(tmp_path)
    gone = set(headings(report["report.html"])) - set(headings(written["report.html"]))
    assert gone == {"Features", "Note types", "Unseen mentions", "Training", "Agreement"}
    assert "tables/epochs.md" not in written
    assert "only 3 notes to resample" in written["report.html"]


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("entities", [[], [Entity(0, 1, "s")]])
def test_the_smallest_comparisons(tmp_path, size, entities):
    gold = [Document("咳" * (1 + index), entities=entities) for index in range(size)]
    results = [Result(name, gold, gold, history=[{"epoch": 1, "f1": 0.0}]) for name in "ab"]
    write_report(Comparison(results, train=gold), tmp_path, quote=True)
    written = files(tmp_path)
    assert table(written, "scores")[1][3] == ("100.0" if entities else "0.0")
    assert ("Uncertainty" in headings(written["report.html"])) == (size > 1)
    assert not re.search(r"\bnan\b", "".join(written.values()), re.IGNORECASE)


def test_names_stay_text(tmp_path):
    write_report(full(LABEL, NAME), tmp_path, quote=True)
    written = files(tmp_path)
    page = written["report.html"]
    assert not re.search("<script|<img", page)
    assert LABEL in unescape(page)
    charts = [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page, re.DOTALL)]
    assert len(charts) == 9
    assert {LABEL, NAME.replace("\n", " ")} <= {text for chart in charts for text in chart.itertext()}
    assert table(written, "labels")[0] == ["Model", "'" + LABEL]
    assert r"| Model | =症状\<script\>\|\_\&% |" in written["tables/labels.md"]
    assert r'| \[a\]\*\<img src="x"\>\\\$ b |' in written["tables/labels.md"]
    assert r"=症状\textless{}script\textgreater{}\textbar{}\_\&\% \\" in written["tables/labels.tex"]
    assert r'{[}a{]}{*}\textless{}img src="x"\textgreater{}\textbackslash{}\$ b &' in written["tables/labels.tex"]
