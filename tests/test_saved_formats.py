"""A model of each released format must keep giving the answers that it gave when it was saved. Never remake these."""

import json
import shutil
from pathlib import Path

import pytest

import cmner

MODELS = Path(__file__).parent / "models"
MEMBERS = ["dictionary", "crf", "bilstm-crf", "bert-bilstm-crf"]


def check_answers(folder, name):
    expected = list(cmner.read(MODELS / f"format-1-{name}.jsonl"))
    found = [entity for note in cmner.load(folder).stream(expected) for entity in note.entities]
    wanted = [entity for note in expected for entity in note.entities]
    assert wanted
    assert [entity.key for entity in found] == [entity.key for entity in wanted]
    assert [entity.score or 0 for entity in found] == pytest.approx([entity.score or 0 for entity in wanted], abs=0.01)


@pytest.mark.parametrize("name", ["ensemble", *MEMBERS])
def test_format_1(name):
    folder = MODELS / "format-1"
    check_answers(folder / "data" / f"member-{MEMBERS.index(name) + 1}" if name in MEMBERS else folder, name)


@pytest.mark.parametrize("name", ["learnt", "soft-vote", "soft-learnt"])
def test_format_1_ensembles_of_the_same_members(name, tmp_path):
    path = shutil.copytree(MODELS / "format-1", tmp_path / "model") / "manifest.json"
    details = json.loads((MODELS / f"format-1-{name}.details.json").read_bytes())
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"details": details}))
    check_answers(path.parent, name)
