import json
import os

import pytest

import cmner
from cmner.sample import sample

MARKER = "甲乙丙丁MARKER"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "语料.jsonl"
    notes = sample("train")[::8]
    for note in notes:
        note.text += MARKER
    cmner.write(notes, path)
    return path


def test_run_with_no_data_uses_the_sample_and_says_so(cli):
    done = cli("run", "--plugin", "crf", "--features", "pos,radical,type", "--set", "iterations=30", "--json")
    (result,) = json.loads(done.stdout)["results"]
    assert "bundled sample" in done.stderr
    assert 0.5 < result["strict"]["f1"] < result["relaxed"]["f1"] < 1
    assert result["options"]["features"] == ["pos", "radical", "type"]


def test_run_compares_saves_and_reports(cli, corpus, tmp_path):
    plugins = "--plugin", "dictionary", "--plugin", "crf", "--set", "crf.iterations=15", "--ensemble"
    done = cli("run", *plugins, "--train", corpus, "--save", tmp_path / "m", "--report", tmp_path / "r")
    assert "held out and scored" in done.stderr
    results = json.loads((tmp_path / "r" / "results.json").read_text("utf-8"))["results"]
    assert [result["name"] for result in results] == ["dictionary", "crf", "ensemble"]
    assert cmner.load(tmp_path / "m" / "crf").manifest.options["iterations"] == 15
    assert cmner.load(tmp_path / "m" / "ensemble").extract("伴头痛、恶心。").entities


def test_run_warns_of_leaks(cli, corpus):
    assert "train and test share" in cli("run", "--plugin", "dictionary", "--train", corpus, "--test", corpus).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--plugin", "crff"], "bilstm-crf, cnn-lstm, crf"),
        (["run", "--features", "poss"], "pos, pos-hmm, radical"),
        (["run", "--set", "c3=1"], "c1, c2"),
        (["run", "--set", "c1=much"], "option c1=much"),
        (["run", "--set", "c1"], "key=value"),
        (["run", "--plugin", "bilstm", "--set", "preset=x"], "ccks, default, pituitary"),
        (["extract", "--plugin", "crf", "--text", "x"], "must be trained"),
        (["extract", "--model", "nowhere", "--text", "x"], "not a cmner model"),
        (["train", "empty.jsonl", "-o", "model"], "nothing to learn"),
        (["train", "outside.jsonl", "-o", "model"], "outside.jsonl, line 2"),
        (["train", "outside.jsonl", "-o", "."], "won't be replaced"),
    ],
)
def test_bad_input_gets_one_clear_error(cli, tmp_path, arguments, message):
    (tmp_path / "empty.jsonl").write_text('{"text": "x", "entities": []}\n')
    (tmp_path / "outside.jsonl").write_text(
        '{"text": "x", "entities": []}\n{"text": "x", "entities": [{"start": 0, "end": 5, "label": "a"}]}\n'
    )
    done = cli(*arguments, cwd=tmp_path, fails=True)
    assert message in done.stderr
    assert done.stdout == ""
    assert len(list(tmp_path.iterdir())) == 2


def test_no_command_leaves_a_note_anywhere_but_its_output(cli, corpus, tmp_path):
    scratch, out = tmp_path / "scratch", tmp_path / "out"
    scratch.mkdir()
    out.mkdir()
    environment = os.environ | dict.fromkeys(("TMPDIR", "HOME", "CMNER_CACHE"), str(scratch))
    environment.pop("ORT_DISABLE_TELEMETRY")
    quick = "--set", "iterations=15"
    commands = [
        ("train", corpus, *quick, "-o", "crf"),
        ("train", corpus, "--plugin", "bilstm-crf", "--set", "epochs=1", "--set", "hidden=8", "-o", "neural"),
        ("ensemble", "crf", "neural", "-o", "both"),
        ("distill", "crf", corpus, *quick, "-o", "student"),
        ("extract", corpus, "--model", "both", "--workers", "2", "-o", "found.jsonl"),
        ("evaluate", corpus, "found.jsonl", "--report", "scores"),
        ("context", corpus, "-o", "context.jsonl"),
        ("patients", "found.jsonl", "-o", "patients.xlsx"),
        ("convert", corpus, "-o", "converted.xlsx"),
        ("check", corpus),
        ("run", "--train", corpus, *quick, "--report", "run"),
        ("ablate", "--train", corpus, "--features", "shape", *quick, "-o", "ablation"),
    ]
    for command in commands:
        done = cli(*command, cwd=out, env=environment)
        assert "MARKER" not in done.stderr + done.stdout
    assert [path for path in scratch.rglob("*") if path.is_file()] == []  # no library's telemetry queue either
    assert list(out.rglob(".*")) == []
    holders = {path.name for path in out.rglob("*") if path.is_file() and b"MARKER" in path.read_bytes()}
    assert holders == {"found.jsonl", "context.jsonl"}


def test_real_notes(cli, real_data, tmp_path):
    folder = real_data / "ccks2019"
    train, test = folder / "subtask1_training_part1.jsonl", folder / "subtask1_training_part2.jsonl"
    cli("train", train, "--set", "iterations=30", "-o", tmp_path / "model")
    cli("extract", test, "--model", tmp_path / "model", "-o", tmp_path / "found.jsonl")
    (result,) = json.loads(cli("evaluate", test, tmp_path / "found.jsonl", "--json").stdout)["results"]
    assert result["strict"]["f1"] > 0.6
