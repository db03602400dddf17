import json

from cmner import Document, Entity, write
from cmner.checking import Place, check, leaks
from cmner.counting import Counts
from cmner_cli.scores import by_name


def note(text, *entities, **fields):
    return Document(text, entities=[Entity(*entity) for entity in entities], **fields)


WHOLE = note("双下肢水肿", (0, 5, "symptom"), id="whole", patient="p1", type="current")
SPLIT = note("见双下肢水肿", (1, 4, "body"), (4, 6, "symptom"), id="split", patient="p2", type="past")
NESTED = note("左肾囊肿", (0, 4, "disease"), (0, 2, "body"), (2, 4, "finding"))


def test_counts_by_split_and_type():
    found = check({"a": [WHOLE, SPLIT], "b": [NESTED]})
    assert found.splits["a"] == Counts(2, 2, 11, 3, 0, {"body": 1, "symptom": 2})
    assert found.splits["b"].overlapping == 2
    assert {name: each.entities for name, each in found.types.items()} == {"(no type)": 3, "current": 1, "past": 2}
    assert not check({"b": [NESTED]}).types


def test_a_mention_with_two_labels_or_two_boundaries():
    other = note("无水肿", (1, 3, "disease"))
    found = check({"a": [WHOLE, SPLIT, NESTED], "b": [SPLIT, other]}).inconsistent
    assert {each.mention: [f"{marking} at {marking.first}" for marking in each.markings] for each in found} == {
        "双下肢水肿": ["2 × 双下肢 (body) + 水肿 (symptom) at a, split, 1-6", "1 × symptom at a, whole, 0-5"],
        "水肿": ["2 × symptom at a, split, 4-6", "1 × disease at b, note 2, 1-3"],
    }


def test_white_space_and_entities_marked_twice():
    found = check({"a": [note("头痛\u3000恶 心", (0, 3, "s"), (3, 6, "s"), (3, 6, "s"))]})
    assert found.white_space == [Place("a", 1, None, 0, 3)]
    assert found.duplicate_entities == [Place("a", 1, None, 3, 6)]


def test_duplicate_notes():
    shifted = note(" 双下肢水肿\n", (1, 6, "symptom"))
    found = check({"a": [WHOLE, SPLIT, shifted, note(SPLIT.text), note(""), note("")], "b": [WHOLE]}).duplicate_notes
    assert [([place.note for place in each.places], each.same_entities) for each in found] == [
        ([1, 3], True),
        ([2, 4], False),
    ]


def test_leaks_name_each_pair_and_quote_nothing():
    splits = {
        "train": [WHOLE, SPLIT, note("")],
        "dev": [note("咳嗽", patient="p1"), NESTED, note(" ")],
        "test": [note(WHOLE.text + "\r\n"), SPLIT],
    }
    assert leaks(splits) == [
        "train and dev share 1 patient, so scores across them may be too high",
        "train and test share 2 notes and 1 patient, so scores across them may be too high",
    ]
    assert leaks({"train": [WHOLE], "dev": [], "test": [SPLIT]}) == []


def test_paths_get_distinct_names():
    paths = ["x/a.jsonl", "x/b.jsonl", "y/b.jsonl", "y/b.jsonl", "."]
    assert list(by_name(paths)) == ["a.jsonl", "x/b.jsonl", "y/b.jsonl", "y/b.jsonl (4)", "."]


def test_the_command(cli, tmp_path):
    paths = tmp_path / "train.jsonl", tmp_path / "test.jsonl"
    write([WHOLE, SPLIT], paths[0])
    write([SPLIT], paths[1])
    shown = " ".join(cli("check", *paths).stdout.split())
    assert "Entities 3 2" in shown
    assert "双下肢水肿 2 × 双下肢 (body) + 水肿 (symptom) train.jsonl, split, 1-6" in shown
    assert "Spans with white space at an edge: none" in shown
    assert "train.jsonl and test.jsonl share 1 note and 1 patient" in shown
    found = json.loads(cli("check", *paths, "--json").stdout)
    assert found["splits"]["test.jsonl"]["labels"] == {"body": 1, "symptom": 1}
    assert [marking["count"] for marking in found["inconsistent"][0]["markings"]] == [2, 1]
