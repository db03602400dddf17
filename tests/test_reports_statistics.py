import random
from collections import Counter

import numpy as np
import pytest

from cmner import Document, Entity, evaluate, read
from cmner.reports.analysis import Share, analyse
from cmner.reports.mistakes import outcomes
from cmner.reports.resampling import Resampler, holm
from cmner.results import Comparison, Result


def counts(*models):
    """One gold and one predicted entity a unit, so that F1 is the share of hits."""
    return np.array([[(hit, 2) for hit in unit] for unit in zip(*models, strict=True)], float)


def notes(*texts, **fields):
    return [Document(text, entities=[Entity(0, 2, "s")], **fields) for text in texts]


def result(name, gold, missing=(), **facts):
    predicted = [note.with_entities([]) if index in missing else note for index, note in enumerate(gold)]
    return Result(name, gold, predicted, **facts)


def test_the_interval_is_the_binomial_one():
    interval = Resampler(counts([1] * 320 + [0] * 80), 0).interval(0)
    margin = 1.96 * (0.8 * 0.2 / 400) ** 0.5
    assert (interval.low, interval.value, interval.high) == pytest.approx((0.8 - margin, 0.8, 0.8 + margin), abs=0.003)


def test_the_paired_test_is_the_sign_test():
    # Of ten units that differ, nine favour the second: p = 2 (1 + 10) / 2¹⁰.
    before, after = [0] * 9 + [1] + [1, 0] * 20, [1] * 9 + [0] + [1, 0] * 20
    gain, loss = Resampler(counts(before, after), 0).differences([[(0, 1)], [(1, 0)]])
    assert (gain.value, loss.value) == pytest.approx((0.16, -0.16))
    assert gain.p == loss.p == pytest.approx(22 / 1024, abs=0.005)
    assert 0 < gain.low < gain.value < gain.high


def test_three_notes_prove_nothing():
    (gain,) = Resampler(counts([0, 0, 0], [1, 1, 1]), 0).differences([[(0, 1)]])
    assert gain.p == pytest.approx(0.25, abs=0.02)
    assert not gain.significant


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_many_comparisons_cost_significance_but_copies_do_not():
    baseline, better = [0] * 20, [1] * 6 + [0] * 14
    rivals = [[0] * 10 + [1] * size + [0] * (10 - size) for size in (1, 2, 3)]
    contrasts = [[(0, index)] for index in range(1, 5)]
    copies = Resampler(counts(baseline, better, better, baseline, better), 0).differences(contrasts)
    assert [each.significant for each in copies] == [True, True, False, True]
    first = Resampler(counts(baseline, better, *rivals), 0).differences(contrasts)[0]
    assert first.p < 0.05 < first.adjusted_p == pytest.approx(4 * first.p)


def test_the_seed_decides_the_draws():
    data = np.random.default_rng(0).integers(1, 20, (50, 1, 1)) * [1.0, 0] + [0, 40]
    assert Resampler(data, 1).interval(0) == Resampler(data, 1).interval(0) != Resampler(data, 2).interval(0)


def test_a_patients_notes_are_drawn_together():
    texts = [f"头痛{index}" for index in range(40)]
    apart, together = notes(*texts), [notes(text, patient=f"p{index // 10}")[0] for index, text in enumerate(texts)]
    narrow, wide = (analyse(Comparison([result("m", gold, range(20))])) for gold in (apart, together))
    assert (narrow.resampling.units, wide.resampling.units, wide.resampling.unit) == (40, 4, "patients")
    assert wide.models[0].intervals["strict"].low < narrow.models[0].intervals["strict"].low - 0.1


def test_the_kinds_of_error(cases):
    gold, predicted = (list(read(cases / f"scoring-{name}.jsonl")) for name in ("gold", "predicted"))
    (model,) = analyse(Comparison([Result("m", gold, predicted)])).models
    assert model.errors == {"correct": 1, "boundary": 4, "label": 1, "missed": 3, "spurious": 2}
    assert {(each.gold, each.predicted): each.count for each in model.confusion} == {
        ("s", "s"): 3, ("s", None): 3, ("b", "b"): 1, (None, "b"): 1, (None, "s"): 1, ("d", "s"): 1, ("m", "m"): 1,
    }  # fmt: skip


def test_each_entity_has_one_outcome():
    rng = random.Random(0)
    for _ in range(300):
        starts = [[rng.randrange(8) for _ in range(rng.randrange(7))] for _ in range(2)]
        gold, predicted = ([Entity(at, at + rng.randint(1, 3), rng.choice("ab")) for at in side] for side in starts)
        found = outcomes(gold, predicted)
        assert Counter(each.gold.key for each in found if each.gold) == Counter(entity.key for entity in gold)
        assert Counter(e.predicted.key for e in found if e.predicted) == Counter(entity.key for entity in predicted)
        strict = evaluate(*([Document("字" * 12, entities=side)] for side in (gold, predicted))).strict
        assert sum(each.kind == "correct" for each in found) == strict.matched


def test_seen_mentions_are_those_of_the_training_notes():
    test = notes("头痛a", "头痛b", "发热c", "咳嗽d")
    (model,) = analyse(Comparison([result("m", test, {0, 3})], train=notes("头痛"), dev=notes("发热"))).models
    assert model.recall == {"seen": Share(2, 1), "unseen": Share(2, 1)}


def test_with_folds_seen_means_in_another_fold():
    test = notes("头痛a", "头痛b", "发热c", "发热d", "咳嗽e")
    analysis = analyse(Comparison([result("m", test, {0})], train=test, folds=[0, 1, 0, 0, 1]))
    assert analysis.models[0].recall == {"seen": Share(2, 1), "unseen": Share(3, 3)}
    assert {name: each.notes for name, each in analysis.splits.items()} == {"fold 1": 3, "fold 2": 2}


def test_types_agreement_and_overlap():
    gold = notes("头痛a", "头痛b", type="past") + notes("发热c", "发热d", type="case")
    first, second = result("a", gold, {0}), result("b", gold, {2, 3})
    second.predicted[3] = gold[3].with_entities([Entity(0, 1, "s")])
    second.predicted.reverse()
    analysis = analyse(Comparison([first, second], dev=gold))
    assert analysis.types["past"].notes == 2
    a, b = analysis.models
    assert (a.types, b.types) == ({"case": 1, "past": 2 / 3}, {"case": 0, "past": 1})
    assert b.agreement == [evaluate(first.predicted, second.predicted).strict.f1, 1] == [1 / 3, 1]
    assert b.overlap == {"both": Share(1, 1), "model": Share(2, 1), "baseline": Share(2, 2)}


def test_a_features_effect_is_its_mean_gain():
    gold = notes(*(f"头痛{index}" for index in range(40)))
    missed = {(): 20, ("pos",): 10, ("type",): 20, ("pos", "type"): 10}
    rows = [result("+".join(row), gold, range(size), features=row) for row, size in missed.items()]
    pos, constant = analyse(Comparison([*rows, result("other", gold)], constant_features=["type"])).features
    assert (pos.feature, pos.pairs, pos.helped, pos.effect.significant) == ("pos", 2, 2, True)
    assert pos.effect.value == pytest.approx(60 / 70 - 40 / 60)
    assert (constant.constant, constant.effect.value, constant.effect.p) == (True, 0, 1)
