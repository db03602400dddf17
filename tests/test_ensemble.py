import pytest

import cmner
from cmner import CmnerError, CmnerWarning, Document, Entity
from cmner.candidates import candidates
from cmner.joins import marks_within, split
from cmner.sample import parse_inline
from cmner.voting import Rule


@pytest.fixture
def member(tmp_path):
    def make(**terms):
        lines = [f"{text}\t{label}\n" for label, texts in terms.items() for text in texts.split()]
        (tmp_path / "terms.tsv").write_text("".join(lines), "utf-8")
        return cmner.train(None, "dictionary", terms=tmp_path / "terms.tsv")

    return make


def texts(model, text):
    return [entity.text for entity in model.extract(text).entities]


def decided(proposals, **settings):
    found = candidates([Document("甲乙丙丁戊", entities=entities) for entities in proposals])
    return Rule([["a"]] * len(proposals), **settings).decide(found)


def dev_notes(marked):
    return [parse_inline(f"第{number}天，{marked}") for number in range(40)]


def test_a_vote_keeps_what_half_of_the_members_find(member, tmp_path):
    cmner.combine([member(s="头痛 发热"), member(s="头痛 咳嗽"), member(s="咳嗽 恶心")]).save(tmp_path / "vote")
    assert texts(cmner.load(tmp_path / "vote"), "头痛，发热，咳嗽，恶心") == ["头痛", "咳嗽"]


def test_overlaps_go_to_the_surer_then_the_longer_in_any_order():
    short, long, sure = Entity(0, 2, "a", score=0.6), Entity(0, 4, "a", score=0.6), Entity(3, 5, "a", score=0.9)
    for proposals, expected in ([[short], [long]], [long]), ([[short, sure], [long]], [short, sure]):
        for order in proposals, proposals[::-1]:
            assert [e.key for e in decided(order)] == [e.key for e in expected]


def test_a_span_that_is_everyones_second_choice_can_win():
    shared = Entity(0, 3, "a", score=0.45)
    [winner] = decided([[Entity(0, end, "a", score=0.55), shared] for end in (2, 4, 5)], soft=True)
    assert (winner.key, winner.score) == (shared.key, 0.45)
    assert not decided([[Entity(0, 2, "a", score=0.6)], []], soft=True)


def test_a_match_with_no_score_yields_only_to_a_sure_tagger():
    for score, end in (0.98, 4), (0.7, 2):
        assert [e.end for e in decided([[Entity(0, 2, "a")], [Entity(0, 4, "a", score=score)]], soft=True)] == [end]


def test_a_taggers_doubts_reach_the_ensemble(member):
    marked = ["[头痛|s]"] * 3 + ["头痛"] * 7
    tagger = cmner.train([parse_inline(f"伴{text}。") for text in marked * 4], "crf", features="none")
    assert texts(tagger, "伴头痛。") == []
    [entity] = cmner.combine([tagger, member(s="头痛")]).extract("伴头痛。").entities
    assert entity.score == pytest.approx((0.3 + 0.9) / 2, abs=0.03)


def test_it_learns_to_refuse_a_span_that_leaves_a_bracket_open(member):
    members = [member(s="头痛（左 咳嗽伴痰 腹痛（右")] * 2
    model = cmner.combine(members, dev_notes("头痛（左）。[咳嗽伴痰|s]。"))
    assert texts(model, "今日，腹痛（右）。咳嗽伴痰。") == ["咳嗽伴痰"]


def test_dev_notes_in_which_nothing_is_found_leave_a_vote(member):
    with pytest.warns(CmnerWarning, match="finds anything"):
        model = cmner.combine([member(s="咳嗽"), member(s="发热")], dev_notes("[头痛|s]"))
    assert texts(model, "咳嗽，发热") == ["咳嗽", "发热"]


def test_it_learns_whom_to_trust_for_each_label(member, tmp_path):
    members = [member(s="头痛", d="正常"), member(s="良好", d="肺炎"), member(s="良好", d="正常")]
    model = cmner.combine(members, dev_notes("[头痛|s]，[肺炎|d]，良好，正常"))
    model.save(tmp_path / "learnt")
    assert model.manifest.details["method"] == "learnt"
    assert texts(cmner.load(tmp_path / "learnt"), "正常，肺炎，良好，头痛") == ["肺炎", "头痛"]


def test_it_falls_back_on_the_best_member_and_keeps_other_labels(member):
    with pytest.warns(CmnerWarning, match="lacks the labels dose"):
        model = cmner.combine([member(s="良好"), member(s="头痛"), member(dose="一片")], dev_notes("[头痛|s]，良好"))
    assert model.manifest.details["method"] == "best member"
    assert len(model.recognizer.members) == 2
    assert texts(model, "良好，头痛，一片") == ["头痛", "一片"]


def test_dev_notes_that_a_member_was_fitted_on_are_refused(member, tmp_path):
    notes = dev_notes("[头痛|s]")
    cmner.train(notes[:21], "dictionary").save(tmp_path / "fitted")
    with pytest.raises(CmnerError, match=r"model 2 .* fitted on 1 of the dev notes"):
        cmner.combine([member(s="头痛"), tmp_path / "fitted"], notes[20:])


def test_run_together_entities_split_unless_training_marks_them_whole():
    kept_whole = marks_within([parse_inline("[甲切除+乙切除|surgery]，[顺铂|drug]，[肺炎？|disease]")])

    def parts(text, label):
        return [(e.start, e.text) for e in split(Entity(10, 10 + len(text), label, text), kept_whole)]

    assert parts("顺铂 ＋紫杉醇", "drug") == [(10, "顺铂"), (14, "紫杉醇")]
    assert parts("肺炎？结核", "disease") == [(10, "肺炎"), (13, "结核")]
    assert parts("甲切除+丙切除", "surgery") == [(10, "甲切除+丙切除")]
    assert parts("CD4+T", "unseen") == [(10, "CD4+T")]


def test_the_ensemble_applies_the_clean_up(member):
    model = cmner.combine([member(drug="顺铂+紫杉醇"), cmner.train(dev_notes("[甲药|drug]"), "dictionary")])
    assert texts(model, "予顺铂+紫杉醇") == ["顺铂", "紫杉醇"]


def test_a_student_learns_from_the_teacher_and_from_gold(member):
    notes = [Document(f"第{number}天，咳嗽") for number in range(5)]
    student = cmner.distill(member(s="咳嗽"), notes, "dictionary", gold=dev_notes("[头痛|s]"))
    assert texts(student, "头痛，咳嗽") == ["头痛", "咳嗽"]
    with pytest.raises(CmnerError, match="teacher lacks the labels d"):
        cmner.distill(member(s="咳嗽"), notes, gold=dev_notes("[肺炎|d]"))
