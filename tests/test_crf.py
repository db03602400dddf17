import re

import numpy as np
import pycrfsuite
import pytest

import cmner
from cmner import Batch, CmnerError, CmnerWarning, Document, registry
from cmner.decoding import Lattice, best_path
from cmner.features import Columns
from cmner.sample import sample
from cmner.tagging import TagSet, labels_of
from cmner_crf import suite, templates
from cmner_feature_templates import compose


@pytest.fixture(scope="module")
def notes():
    return sample("train")[::12]


def expand_as_text(source, rows):
    """CRF++'s own way, with strings."""

    def value(at, column):
        return f"_B{at}" if at < 0 else f"_B+{at - len(rows) + 1}" if at >= len(rows) else f"<{rows[at][column]}>"

    lines = [line for line in source.splitlines() if line.startswith("U")]
    macro = re.compile(r"%x\[(-?\d+),(\d+)\]")
    return [
        [macro.sub(lambda match, at=at: value(at + int(match[1]), int(match[2])), line) for line in lines]
        for at in range(len(rows))
    ]


def as_text(source, columns, batch):
    return [expand_as_text(source, rows.tolist()) for rows in np.split(columns.T, batch.offsets[1:-1])]


def test_keys_are_equal_exactly_where_crfpp_strings_are():
    source = "U0:%x[-8,0]\nU0:%x[8,0]\nU1:%x[-1,0]/%x[2,1]\nU2:%x[0,1]\nUbias\n"
    batch = Batch(Document("痛" * size) for size in (30, 1, 0, 3, 9))
    columns = np.random.default_rng(0).integers(0, 3, (2, len(batch.text)))
    keys = templates.parse(source, "t", ("x",)).expand(columns, batch.offsets).T.ravel().tolist()
    strings = [string for note in as_text(source, columns, batch) for row in note for string in row]
    assert len(set(keys)) == len(set(strings)) == len(set(zip(keys, strings, strict=True)))


@pytest.mark.parametrize("scheme", ["bio", "bioes"])
def test_crfsuite_on_strings_gives_the_same_paths_and_marginals(notes, scheme, tmp_path):
    source, tags, columns = compose(["shape"]), TagSet(labels_of(notes), scheme), Columns(["shape"])
    template, train, test = templates.parse(source, "t", ("shape",)), Batch(notes[:12]), Batch(notes[12:16])
    parameters = {"c1": 0.05, "c2": 0.05, "max_iterations": 12, "feature.possible_transitions": True}
    gold = tags.encode(train)
    weights = suite.train(
        template.expand(columns.fit(train), train.offsets), gold, train.offsets, len(tags), parameters
    )
    trainer = pycrfsuite.Trainer("lbfgs", parameters, verbose=False)
    for items, path in zip(
        as_text(source, columns.fit(train), train), np.split(gold, train.offsets[1:-1]), strict=True
    ):
        trainer.append(items, list(map(str, path)))
    trainer.train(str(tmp_path / "oracle"))
    oracle = pycrfsuite.Tagger()
    oracle.open(str(tmp_path / "oracle"))

    emissions = weights.emissions(template.expand(columns.encode(test), test.offsets))
    emissions[:, np.setdiff1d(range(len(tags)), gold)] = -1000  # CRFsuite has only the tags that it saw
    path = best_path(weights.chain, emissions, test.offsets)
    marginals = Lattice(weights.chain, emissions, test.offsets).marginals()
    assert path.any()
    for offset, items in zip(test.offsets, as_text(source, columns.encode(test), test), strict=False):
        assert oracle.tag(items) == list(map(str, path[offset : offset + len(items)]))
        for tag in oracle.labels():
            expected = [oracle.marginal(tag, at) for at in range(len(items))]
            assert marginals[offset : offset + len(items), int(tag)] == pytest.approx(expected, abs=1e-4)


def test_parts_compose_with_their_own_columns():
    source = compose(["pos", "radical", "type", "index"])
    assert "Uradical-0:%x[-2,2]" in source
    assert "Uindex-4:%x[2,4]" in source
    assert len(templates.parse(source, "t", ("a", "b", "c", "d")).seeds) == 12 + 5 + 5 + 1 + 5


@pytest.mark.parametrize(
    ("line", "problem"),
    [("U1:%x[0,1]", "no such column"), ("U1:%x[9,0]", "between"), ("B1:%x[0,0]", "bare B"), ("U:%x[0]", "macro")],
)
def test_a_bad_template_is_named_by_line(notes, tmp_path, line, problem):
    (tmp_path / "own.tpl").write_text(f"# mine\nU0:%x[0,0]\n{line}\n")
    with pytest.raises(CmnerError, match=f"own.tpl, line 3: .*{problem}"):
        cmner.train(notes, "crf", template=tmp_path / "own.tpl")


@pytest.mark.parametrize("transitions", ["B", ""])
def test_a_users_template_is_used_and_saved(notes, tmp_path, transitions):
    source = f"# 模板\r\nU0:%x[0,0]/%x[1,0]\r\nU1:%x[-1,0]/%x[0,0]\r\n\r\nU2:%x[0,1]\r\n{transitions}"
    (tmp_path / "own.tpl").write_bytes(source.encode("utf-16"))
    cmner.train(notes, "crf", template=tmp_path / "own.tpl", features="shape", iterations=80).save(tmp_path / "model")
    (tmp_path / "own.tpl").unlink()
    model = cmner.load(tmp_path / "model")
    assert cmner.evaluate(notes, model.stream(notes)).strict.f1 > 0.7
    assert model.recognizer._weights.chain.transitions.any() == bool(transitions)


@pytest.mark.parametrize(
    ("feature", "note", "expected"),
    [
        ("pos", Document("患者出现，"), ["n", "n", "v", "v", "x"]),
        ("radical", Document("肝病A"), ["月", "疒", "N"]),
        ("index", Document("头痛\r\n发热"), ["0", "1", "2", "3", "0", "1"]),
        ("type", Document("头痛", type="past"), ["past", "past"]),
        ("type", Document("既往史：无。\n家族史：无"), ["past"] * 7 + ["family"] * 5),
        ("lexicon", Document("无高血压"), ["O", "B-disease", "I-disease", "E-disease"]),
        ("clause", Document("行切除术，好"), ["术"] * 4 + [",", "好"]),
    ],
)
def test_feature_values(feature, note, expected, capsys):
    assert list(registry.extractor(feature)().extract(note)) == expected
    assert capsys.readouterr() == ("", "")


def test_missing_types_warn_and_go_on(notes):
    untyped = [Document(note.text, entities=note.entities) for note in notes]
    with pytest.warns(CmnerWarning, match="no document types"):
        cmner.train(untyped, "crf", features="type", iterations=2)
    typed = cmner.train(notes, "crf", features="type", iterations=30)
    with pytest.warns(CmnerWarning, match="trained with note types"):
        assert cmner.evaluate(untyped, typed.stream(untyped)).strict.f1 > 0.7
