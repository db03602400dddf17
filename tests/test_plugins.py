import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cmner
from cmner import registry, testing
from cmner_features import characters

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", registry.installed(registry.FEATURES))
def test_extractors_conform(name):
    testing.check_extractor(name)


@pytest.mark.parametrize(("name", "settings"), [("dictionary", {}), ("crf", {"iterations": 20})])
def test_recognizers_conform(name, settings, cases):
    model = testing.check_recognizer(name, **settings)
    for note in model.stream(cmner.read(cases / "offsets.jsonl")):
        assert all(note.text[entity.start : entity.end] == entity.text for entity in note.entities)


def test_conformance_notices_a_result_that_depends_on_the_batch(monkeypatch):
    plugin = registry.recognizer("dictionary")
    predict = plugin.predict
    monkeypatch.setattr(plugin, "predict", lambda self, batch: predict(self, batch) if len(batch) != 1 else [[]])
    with pytest.raises(AssertionError, match="depends on its batch"):
        testing.check_recognizer("dictionary")


def test_listing_imports_nothing_heavy():
    code = (
        "import sys; from cmner import registry as r; r.listing(r.RECOGNIZERS); r.listing(r.FEATURES);"
        "print(*{'torch', 'transformers', 'onnxruntime', 'jieba', 'xmnlp', 'pycrfsuite', 'gensim'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_radicals_need_only_xmnlps_table(monkeypatch):
    characters._radicals.cache_clear()
    monkeypatch.setitem(sys.modules, "xmnlp", None)  # its import fails beside a newer tokenizers
    assert registry.extractor("radical")().extract(cmner.Document("痛肝a")) == ["疒", "月", "N"]


@pytest.fixture(scope="module")
def with_example(tmp_path_factory):
    """An environment in which the example is really installed, beside a plugin that is broken."""
    folder = tmp_path_factory.mktemp("example")
    shutil.copytree(ROOT / "examples" / "cmner-regex", folder / "source")
    install = "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder / "site"
    subprocess.run([sys.executable, "-m", "pip", *install, folder / "source"], check=True)
    broken = folder / "site" / "broken-1.dist-info"
    broken.mkdir()
    (broken / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (broken / "entry_points.txt").write_text("[cmner.recognizers]\nbroken = no_such_module:Thing\n")
    return os.environ | {"PYTHONPATH": str(folder / "site")}


def test_a_broken_plugin_breaks_only_itself(cli, with_example):
    listed = cli("plugins", env=with_example).stdout
    assert all(word in listed for word in ("cmner-regex", "dose", "bert-bilstm-crf", "is broken"))
    assert "no_such_module" in cli("extract", "--plugin", "broken", "--text", "x", env=with_example, fails=True).stderr


def test_the_example_recognizer_works_alone_and_in_an_ensemble(cli, with_example, tmp_path):
    def entities(*arguments):
        output = cli("extract", "--text", "口服阿司匹林100mg", *arguments, env=with_example).stdout
        return [(entity["text"], entity["label"]) for entity in json.loads(output)["entities"]]

    assert entities("--plugin", "regex", "--set", "label=剂量") == [("100mg", "剂量")]
    for plugin in "regex", "dictionary":
        cli("train", "--plugin", plugin, "-o", tmp_path / plugin, env=with_example)
    said = cli(
        "ensemble", tmp_path / "regex", tmp_path / "dictionary", "-o", tmp_path / "both", env=with_example
    ).stderr
    assert "lacks the labels dose" in said
    assert entities("--model", tmp_path / "both") == [("阿司匹林", "medication"), ("100mg", "dose")]


def test_the_example_conforms_and_its_feature_trains(cli, with_example, tmp_path):
    code = "from cmner.testing import *; check_recognizer('regex'); check_extractor('dose')"
    subprocess.run([sys.executable, "-c", code], env=with_example, check=True)
    output = cli("ablate", "--features", "dose", "--set", "iterations=25", "-o", tmp_path, "--json", env=with_example)
    results = json.loads(output.stdout)["results"]
    assert [result["name"] for result in results] == ["crf", "crf+dose"]
    assert results[1]["strict"]["f1"] > 0.4
    assert results[1]["strict"] != results[0]["strict"]
