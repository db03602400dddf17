import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

import cmner
from cmner.sample import sample

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.skipif(not shutil.which("shuf"), reason="the guide uses a POSIX shell")
def test_the_guide_runs(tmp_path):
    notes = sample("test")
    book = openpyxl.Workbook()
    for row in [("病案号", "病历内容"), *((note.patient, note.text) for note in notes)]:
        book.active.append(row)
    book.save(tmp_path / "export.xlsx")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for block in blocks("docs/guide.md", "sh"):
        subprocess.run(["sh", "-ec", block], cwd=tmp_path, env=environment, check=True)
        if "tasks.json" in block:  # stands in for the person who accepts each pre-annotation
            tasks = json.loads((tmp_path / "tasks.json").read_text("utf-8"))
            corrected = [{"data": task["data"], "annotations": task["predictions"]} for task in tasks]
            (tmp_path / "corrected.json").write_text(json.dumps(corrected))
    assert cmner.load(tmp_path / "our-model").manifest.training.notes == 100 + len(sample())
    patients = [row[0] for row in openpyxl.load_workbook(tmp_path / "patients.xlsx").worksheets[0].values]
    assert set(patients[1:]) == {note.patient for note in notes}


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cmner.write(sample("train")[::10], "notes.jsonl")
    cmner.write(sample("test")[::10], "held-out.jsonl")
    exec(blocks("docs/models.md", "python")[0], {})
    lines = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"1 3 symptom 恶心 [\d.]+ absent", lines[0])
    assert 0.2 < float(lines[-1]) < 1


def test_links_lead_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor and target.exists() else []
            anchors = ["", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)]
            if not target.exists() or anchor not in anchors:
                broken.append((page.name, path, anchor))
    assert broken == []
