import json
import logging

import pytest

import cmner
from cmner import CmnerWarning, Document, ablation, registry
from cmner.sample import sample

QUICK = {"iterations": 12}


@pytest.fixture(scope="module")
def splits():
    return sample("train")[::15], sample("test")[::10]


def test_every_subset_scores_as_it_does_alone(splits, tmp_path):
    comparison = cmner.ablate(tmp_path, *splits, features="radical,lexicon", plugins=["dictionary"], settings=QUICK)
    names = ["crf", "crf+radical", "crf+lexicon", "crf+radical+lexicon", "dictionary"]
    assert [result["name"] for result in json.loads((tmp_path / "results.json").read_text("utf-8"))["results"]] == names
    alone = cmner.run("crf", *splits, settings=QUICK | {"features": "radical,lexicon"}).results[0]
    assert comparison.results[3].evaluation == alone.evaluation != comparison.results[0].evaluation
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "results.json", "tables"]


def test_it_resumes_only_with_the_same_data_and_options(splits, tmp_path, monkeypatch, caplog):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    def attempt(train, settings):
        caplog.clear()
        with pytest.raises(KeyboardInterrupt), caplog.at_level(logging.INFO, "cmner"):
            cmner.ablate(tmp_path, train, splits[1], features="shape", settings=settings, workers=1)
        return caplog.text

    monkeypatch.setattr(ablation, "write_report", interrupt)
    assert "Resuming" not in attempt(splits[0], QUICK)
    assert "2 of 2 runs are done" in attempt(splits[0], QUICK)
    assert "Resuming" not in attempt(splits[0][1:], QUICK)
    assert "Resuming" not in attempt(splits[0], QUICK | {"c1": 0.3})


def test_folds_keep_patients_whole_and_a_constant_feature_is_not_trained(tmp_path, monkeypatch):
    notes = [Document(n.text, type="current", patient=n.patient, entities=n.entities) for n in sample("dev")[:30]]
    run_missing, counts = ablation._run_missing, []
    monkeypatch.setattr(
        ablation, "_run_missing", lambda jobs, *more: (counts.append(len(jobs)), run_missing(jobs, *more))
    )
    with pytest.warns(CmnerWarning, match="type has one value"):
        comparison = cmner.ablate(tmp_path, notes, features="type", folds=3, settings=QUICK)
    assert counts == [3]
    assert comparison.constant_features == ["type"]
    assert sorted(note.text for note in comparison.test) == sorted(note.text for note in notes)
    placed = set(zip((note.patient for note in comparison.test), comparison.folds, strict=True))
    assert len(placed) == len({note.patient for note in notes})


def test_a_run_takes_its_columns_from_the_one_extraction(splits, tmp_path, monkeypatch):
    columns, _, _ = ablation._extract(["radical"], cmner.Batch(splits[0] + splits[1]))
    monkeypatch.setattr(registry.extractor("radical"), "encode", None)
    row = ablation.Row("row", "crf", QUICK | {"features": "radical"}, ("radical",))
    ablation._run(row, ablation.Fold(splits[0], [], splits[1]), columns, "cpu", tmp_path / "outcome.json")
    ablation.extracted.set(None)
    assert len(json.loads((tmp_path / "outcome.json").read_text())["spans"]) == len(splits[1])
