"""Saved models, the bundled one, and the faults that users meet with them."""

import json
import shutil

import opencc
import pytest

import cmner
from cmner import CmnerError, Document, Entity
from cmner.document import MAX_NOTE_LENGTH, checksum
from cmner.sample import sample
from cmner.splits import hold_out
from cmner.store import bundled_model
from cmner.substitution import with_copies


@pytest.fixture(scope="module")
def model():
    return cmner.load()


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(bundled_model(), tmp_path / "model")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | changes))


def test_the_bundled_model_finds_entities_with_context(model):
    note = model.extract("患者3月前出现头痛，无恶心，查头颅MRI示垂体瘤，口服溴隐亭。")
    assert [(entity.text, entity.label, entity.assertion) for entity in note.entities] == [
        ("头痛", "symptom", "present"),
        ("恶心", "symptom", "absent"),
        ("头颅MRI", "imaging", "present"),
        ("垂体瘤", "disease", "present"),
        ("溴隐亭", "medication", "present"),
    ]


def test_the_bundled_model_is_small_and_made_from_todays_sample(model):
    assert sum(path.stat().st_size for path in bundled_model().rglob("*")) < 15e6
    assert model.manifest.training.checksum == checksum(sample()), "rebuild it: python -m cmner_starter"


@pytest.mark.parametrize("script", ["s2t", "s2tw", "s2hk"])
def test_traditional_characters_get_the_same_entities(model, script):
    texts = [note.text for note in sample()]
    traditional = model.stream(map(opencc.OpenCC(script).convert, texts))
    for one, other in zip(model.stream(texts), traditional, strict=True):
        assert [entity.key for entity in one.entities] == [entity.key for entity in other.entities]


def test_long_and_odd_notes(model):
    assert model.extract("好" * 50_000 + "，无\ud800，伴头痛。").entities[-1].start == 50_005
    with pytest.raises(CmnerError, match="limit"):
        model.extract("好" * (MAX_NOTE_LENGTH + 1))


def test_the_input_is_left_as_it_was(model):
    note = Document("伴头痛。", entities=[Entity(0, 1, "old")])
    assert [entity.label for entity in model.extract(note).entities] == ["symptom"]
    assert note.entities == [Entity(0, 1, "old", "伴")]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "data/weights.npz").write_bytes(b"PK"), "weights.npz is cut short"),
        (lambda folder: (folder / "data/template.tpl").unlink(), "template.tpl is missing"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "manifest.json").write_text('{"name": "x"}'), "another program's"),
        (lambda folder: edit_manifest(folder, format_version=2), "upgrade cmner"),
        (lambda folder: edit_manifest(folder, plugin="gone"), "unknown plugin 'gone'"),
        (lambda folder: edit_manifest(folder, labels=["a"]), "don't fit its manifest"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_damaged_or_foreign_model_is_refused(saved, damage, message):
    damage(saved)
    with pytest.raises(CmnerError, match=message):
        cmner.load(saved)


def test_saving_replaces_only_a_model(model, saved, tmp_path):
    cmner.train(None, "dictionary").save(saved)
    assert cmner.load(saved).manifest.plugin == "dictionary"
    (saved / "mine.txt").write_text("keep")
    for target in saved, tmp_path, saved / "mine.txt":
        with pytest.raises(CmnerError, match="won't be replaced"):
            model.save(target)
    assert (saved / "mine.txt").read_text() == "keep"


def test_an_interrupted_save_leaves_the_earlier_model(saved, monkeypatch):
    def interrupt(folder):
        raise KeyboardInterrupt

    new = cmner.train(None, "dictionary")
    monkeypatch.setattr(new.recognizer, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        new.save(saved)
    assert cmner.load(saved).manifest.plugin == "crf"
    assert list(saved.parent.iterdir()) == [saved]


def test_the_sample_is_split_by_patient_and_fully_marked_up():
    splits = [sample(name) for name in ("train", "dev", "test")]
    assert sum(map(len, splits)) == len({note.id for note in sample()}) >= 500
    assert sum(len({note.patient for note in split}) for split in splits) == len({note.patient for note in sample()})
    assert {note.type for note in sample()} == {"current", "past", "case", "family"}
    assert len({entity.label for note in sample() for entity in note.entities}) == 9
    assert [note.id for note in sample() if "|" in note.text] == []


def test_dev_is_every_tenth_patient_or_note():
    notes = [Document(str(number)) for number in range(1, 31)]
    assert [note.text for note in hold_out(notes)[1]] == ["10", "20", "30"]
    train, dev = hold_out(sample())
    assert dev
    assert {note.patient for note in train}.isdisjoint(note.patient for note in dev)


def test_substitution_changes_entities_and_nothing_else():
    def context(note):
        ends = [0] + [entity.end for entity in note.entities]
        return [(note.text[end : e.start], e.label) for end, e in zip(ends, note.entities, strict=False)]

    notes = sample("dev")
    copies = with_copies(notes, 1, seed=0)[len(notes) :]
    assert list(map(context, copies)) == list(map(context, notes))
    assert sum(copy.text != note.text for copy, note in zip(copies, notes, strict=True)) > len(notes) / 2
    assert copies == with_copies(notes, 1, seed=0)[len(notes) :]
