import json
import random

import pytest

from cmner import CmnerError, Document, Entity, evaluate
from cmner.evaluation import Score, align, overlap_pairs


def note(*entities, text="字" * 30, **fields):
    return Document(text, entities=[Entity(*entity) for entity in entities], **fields)


def random_spans(rng):
    starts = [rng.randrange(14) for _ in range(rng.randrange(7))]
    return [(start, start + rng.choice([1, 1, 2, 3, 8])) for start in starts]


def most_matches(gold, predicted):
    """Tries every partner, and none, for each gold span."""
    if not gold:
        return 0
    (start, end), rest = gold[0], gold[1:]
    taken = [
        1 + most_matches(rest, predicted[:index] + predicted[index + 1 :])
        for index, other in enumerate(predicted)
        if start < other[1] and other[0] < end
    ]
    return max([most_matches(rest, predicted), *taken])


def test_the_scoring_case(cases):
    scores = evaluate(cases / "scoring-gold.jsonl", cases / "scoring-predicted.jsonl")
    assert (scores.strict, scores.relaxed) == (Score(1, 8, 9), Score(5, 8, 9))
    assert (scores.relaxed.precision, scores.relaxed.recall, scores.relaxed.f1) == (5 / 8, 5 / 9, 10 / 17)
    assert {label: each.relaxed.matched for label, each in scores.labels.items()} == {"b": 1, "d": 0, "m": 1, "s": 3}
    assert scores.macro["strict"]["f1"] == 0.25


def test_strict_scores_equal_seqeval():
    from seqeval.metrics import classification_report
    from seqeval.scheme import IOB2

    rng = random.Random(0)
    notes, tags = ([], []), ([], [])
    for _ in range(200):
        for side in 0, 1:
            entities, row = [], []
            while len(row) < 12:
                label, length = rng.choice("abcO"), rng.randint(1, 2)
                entities += [(len(row), len(row) + length, label)] * (label != "O")
                row += ["O"] * length if label == "O" else [f"B-{label}"] + [f"I-{label}"] * (length - 1)
            notes[side].append(note(*entities))
            tags[side].append(row + ["O"] * (13 - len(row)))
    theirs = classification_report(*tags, mode="strict", scheme=IOB2, output_dict=True)
    ours = evaluate(*notes)
    assert ours.strict.matched > 50
    figures = {label: each.strict.to_dict() for label, each in ours.labels.items()}
    figures |= {"micro avg": ours.strict.to_dict(), "macro avg": ours.macro["strict"]}
    for name, own in figures.items():
        expected = [theirs[name][key] for key in ("precision", "recall", "f1-score")]
        assert [own["precision"], own["recall"], own["f1"]] == pytest.approx(expected)


def test_relaxed_matching_is_a_maximum_on_nested_spans():
    rng = random.Random(0)
    for _ in range(1500):
        gold, predicted = random_spans(rng), random_spans(rng)
        scores = evaluate(*([note(*((*span, "a") for span in side))] for side in (gold, predicted)))
        pairs = overlap_pairs(gold, predicted)
        assert scores.relaxed.matched == len(pairs) == most_matches(gold, predicted)
        assert len({a for a, _ in pairs}) == len({b for _, b in pairs}) == len(pairs)
        assert all(gold[a][0] < predicted[b][1] and predicted[b][0] < gold[a][1] for a, b in pairs)


def test_a_repeated_prediction_matches_once():
    scores = evaluate([note((0, 2, "a"))], [note((0, 2, "a"), (0, 2, "a"))])
    assert scores.strict == scores.relaxed == Score(1, 2, 1)


def test_no_entities_score_zero():
    scores = evaluate([note()], [note()])
    assert (scores.strict.precision, scores.strict.recall, scores.strict.f1, scores.labels) == (0, 0, 0, {})


def test_notes_pair_by_text_and_then_by_id():
    gold = [note(id="1"), note(id="2"), note(text="咳嗽", id="3")]
    assert align(gold, gold[::-1]) == gold
    renamed = [note(text="咳嗽", id="x"), note(id="y"), note(id="z")]
    assert [each.id for each in align(gold, renamed)] == ["y", "z", "x"]


@pytest.mark.parametrize("texts", [["头痛"], ["头痛", "发热", "咳嗽"], ["头痛", "发烧"], ["头痛", "头痛"]])
def test_notes_that_differ_are_an_error(texts):
    with pytest.raises(CmnerError, match="not the same notes") as caught:
        evaluate([note(text="头痛"), note(text="发热")], [note(text=text) for text in texts])
    assert str(caught.value).isascii()


def test_the_command_scores_each_file(cli, cases, tmp_path):
    gold, predicted = cases / "scoring-gold.jsonl", cases / "scoring-predicted.jsonl"
    printed = json.loads(cli("evaluate", gold, predicted, gold, "--json", "--report", tmp_path).stdout)["results"]
    assert [(each["name"], each["strict"]["f1"]) for each in printed] == [(predicted.name, 2 / 17), (gold.name, 1)]
    assert json.loads((tmp_path / "results.json").read_bytes())["results"] == printed


def test_the_command_shows_labels_as_they_are(cli, tmp_path):
    for name, label in ("gold", "[bold]药[/]"), ("other", "\x1b[2J"):
        entities = [{"start": 0, "end": 1, "label": "[bold]药[/]"}, {"start": 1, "end": 2, "label": label}]
        (tmp_path / name).write_text(json.dumps({"text": "头痛", "entities": entities}))
    done = cli("evaluate", tmp_path / "gold", tmp_path / "other")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["[bold]药[/]", *["100.00", "50.00", "66.67"] * 2, "2", "1"] in rows
    assert ["macro", "average", *["50.00", "25.00", "33.33"] * 2] in rows
    assert "other has labels that the gold doesn't" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_the_command_refuses_other_notes(cli, cases):
    done = cli("evaluate", cases / "scoring-gold.jsonl", cases / "annotated" / "expected.jsonl", fails=True)
    assert "not the same notes: the gold has 7" in done.stderr
    assert not done.stdout
