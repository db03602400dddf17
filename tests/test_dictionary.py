import json
import random
from collections import Counter

import pytest

import cmner
from cmner import Batch
from cmner.folding import fold_all
from cmner.matching import Matcher
from cmner.sample import parse_inline
from cmner.terms import bundled_terms


def found(model, text):
    return [(entity.text, entity.label) for entity in model.extract(text).entities]


@pytest.fixture
def term_file(tmp_path):
    def write(content):
        (tmp_path / "terms.tsv").write_text(content, "utf-8")
        return tmp_path / "terms.tsv"

    return write


def test_offset_cases(cli, cases):
    terms = f"terms={cases / 'offsets-terms.tsv'}"
    output = cli("extract", cases / "offsets.jsonl", "--plugin", "dictionary", "--set", terms).stdout

    def spans(lines):
        notes = map(json.loads, lines.strip().split("\n"))
        return [(n["id"], [(e["start"], e["end"], e["label"], e["text"]) for e in n["entities"]]) for n in notes]

    assert spans(output) == spans((cases / "offsets.jsonl").read_text("utf-8"))


def test_matches_are_leftmost_longest_within_each_note():
    generator = random.Random(0)

    def word(longest):
        return "".join(generator.choices("痛热𬌗é\0", k=generator.randint(1, longest)))

    for _ in range(200):
        terms = [word(4) for _ in range(generator.randrange(8))]
        batch = Batch(cmner.Document(word(15)) for _ in range(3))
        expected = []
        for offset, note in zip(batch.offsets, batch, strict=False):
            at = 0
            while at < len(note.text):
                longest = max((term for term in terms if note.text.startswith(term, at)), key=len, default="")
                if longest:
                    expected.append((offset + at, offset + at + len(longest), terms.index(longest)))
                at += len(longest) or 1
        assert list(zip(*Matcher(terms).find(batch).leftmost_longest(), strict=True)) == expected


def test_latin_words_and_numbers_are_not_split(term_file):
    model = cmner.train(None, "dictionary", terms=term_file("WBC\tlab\nCA12\tlab\nT3\tlab\nCT\timaging\n"))
    assert found(model, "wbc5.6，CA125，T3N0，ACTH，3-6CT") == [("wbc", "lab"), ("CT", "imaging")]


def test_learning_drops_terms_that_are_mostly_wrong():
    notes = [
        parse_inline(text) for text in ("[胃|body]痛", "胃镜，胃纳，胃管", "[咳嗽|symptom]", "[咳嗽|symptom]，咳嗽")
    ]
    assert found(cmner.train(notes, "dictionary"), "胃不适，咳嗽") == [("咳嗽", "symptom")]
    assert len(found(cmner.train(notes, "dictionary", min_precision=0), "胃不适，咳嗽")) == 2


def test_a_term_file_replaces_the_bundled_terms_and_is_saved(term_file, tmp_path):
    assert found(cmner.train(None, "dictionary"), "高血压，甲药") == [("高血压", "disease")]
    path = term_file("甲药\tmedication\t甲通用名\tX01\n")
    cmner.train(None, "dictionary", terms=path).save(tmp_path / "model")
    path.unlink()
    (entity,) = cmner.load(tmp_path / "model").extract("高血压，甲药").entities
    assert (entity.text, entity.name, entity.code) == ("甲药", "甲通用名", "X01")


def test_laid_over_terms_win(term_file):
    model = cmner.train(None, "dictionary").use(terms=term_file("血压\tvital\n"))
    assert found(model, "高血压，头痛") == [("血压", "vital"), ("头痛", "symptom")]


def test_bundled_terms_are_many_clean_and_distinct():
    terms = bundled_terms()
    assert len(terms) >= 10_000
    assert [term for term in terms if not term.text or term.text != term.text.strip()] == []
    assert [text for text, count in Counter(fold_all([term.text for term in terms])).items() if count > 1] == []
