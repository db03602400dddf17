"""Annotated corpora: the cases, round trips, and annotations that are wrong."""

import json
import random
import shutil
import warnings
from pathlib import Path

import pytest

from cmner import CmnerError, CmnerWarning, Document, Entity, read, write
from cmner.document import outermost

pytestmark = pytest.mark.filterwarnings("error")
ANNOTATED = Path(__file__).parent / "cases" / "annotated"


def content(documents):
    return [(document.text, sorted(entity.key for entity in document.entities)) for document in documents]


def mentions(path, **options):
    return [[entity.text for entity in document.entities] for document in read(path, **options)]


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((text if isinstance(text, str) else json.dumps(text, ensure_ascii=False, indent=1)).encode())
    return path


@pytest.mark.parametrize("name", sorted(path.name for path in ANNOTATED.iterdir()))
def test_each_case_reads_with_no_flag(name):
    expected = [json.loads(line) for line in (ANNOTATED / "expected.jsonl").read_text("utf-8").splitlines()]
    spans = [(note["text"], [(e["start"], e["end"], e["label"]) for e in note["entities"]]) for note in expected]
    assert content(read(ANNOTATED / name, annotated=True)) == spans
    assert content(read(ANNOTATED / name, annotations=False)) == [(text, []) for text, _ in spans]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_cases_saved_in_other_ways_under_a_name_that_says_nothing(tmp_path, encoding, end):
    expected = content(read(ANNOTATED / "expected.jsonl"))
    for name in "bio.txt tags.bmes ccks2019.txt cluener.json cmeee.json doccano.jsonl label-studio.json".split():  # noqa: SIM905
        text = (ANNOTATED / name).read_text("utf-8-sig")
        (path := tmp_path / "语料 一.dat").write_bytes((end + text.replace("\n", end)).encode(encoding))
        assert content(read(path)) == expected, name


def test_a_ccks_folder_gives_the_type_and_either_kind_of_end(tmp_path):
    save(tmp_path / "出院情况/a-10.txtoriginal.txt", "头痛 发热")
    save(tmp_path / "出院情况/a-10.txt", "头痛\t0\t2\t症状\r\n")
    save(tmp_path / "出院情况/a-2.txtoriginal.txt", "无特殊")
    save(tmp_path / "出院情况/a-2.txt", "")
    assert [(d.id, d.type, [e.key for e in d.entities]) for d in read(tmp_path)] == [
        ("出院情况/a-2", "出院情况", []),
        ("出院情况/a-10", "出院情况", [(0, 2, "症状")]),
    ]
    assert {document.type for document in read(ANNOTATED / "ccks2017")} == {"case"}


def random_notes(seed, nested):
    chance = random.Random(seed)
    pieces = [*'头痛发热 O#-,"\\\t\u3000\u2028\u200baB1𬌗😀', "\r\n", "\n", "\r", "\\n"]
    for number in range(40):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 30)))
        starts = chance.choices(range(len(text)), k=chance.randint(0, 5))
        keys = {(s, min(len(text), s + chance.randint(1, 6)), chance.choice(["疾病", "a-b", "B_x"])) for s in starts}
        entities = [Entity(*key) for key in sorted(keys)]
        yield Document(text, f"n{number}", entities=entities if nested else outermost(entities))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "format", ["jsonl", "json", "conll", "bioes", "bmes", "brat", "doccano", "label-studio", "ccks2019", "cmeee"]
)
def test_round_trip(tmp_path, format, seed):
    tagged = format in ("conll", "bioes", "bmes")
    warnings.filterwarnings("ignore", "tasks that nobody has annotated")
    notes = list(random_notes(seed, nested=not tagged))
    write(notes, tmp_path / "out", format=format)
    back = list(read(tmp_path / "out", annotated=True))
    assert content(back) == content(notes)
    assert tagged or [note.id for note in back] == [note.id for note in notes]


def test_own_lines_keep_everything(tmp_path):
    entity = Entity(1, 3, "symptom", "恶心", 0.5, "absent", "patient", "history", "无", "恶心", "R11")
    note = Document("无恶心", "n1", "current", "007", "e1", "2024-01-02", {"ward": [1]}, [entity])
    write([note], tmp_path / "a.jsonl")
    assert list(read(tmp_path / "a.jsonl")) == [note]


def test_own_lines_as_people_write_them(tmp_path):
    path = save(
        tmp_path / "a.jsonl",
        '{"id": 320500000000000019, "text": "头痛", "patient": 7.0, "ward": "A", "content": 1, "meta": {"bed": 2}}\n'
        '{"病历内容": "发热", "文书类型": "既往史", "病案号": NaN}\n',
    )
    assert list(read(path)) == [
        Document("头痛", "320500000000000019", patient="7", meta={"bed": 2, "ward": "A", "content": 1}),
        Document("发热", "a.jsonl:2", "past"),
    ]
    assert [d.text for d in read(save(tmp_path / "b.json", '{\n "text": "甲"\n}\n{\n "text": "乙"\n}'))] == ["甲", "乙"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "机密", "entities": [{"start": 1, "end": 9, "label": "x"}]}', "1-9 is empty or outside"),
        ('{"text": "机密", "entities": [{"start": 0, "end": 1, "label": "x", "text": "密"}]}', "another text"),
        ('{"text": "机密", "entities": [{"start": "机密", "end": 1, "label": "x"}]}', "Expected `int`"),
        ('{"text": "机密', "broken JSON"),
        ('{"text": "机密\\ud800"}', "surrogate"),
        ('{"text": null}', "must be a string"),
        ('{"机密，机密。": 1}', "--text-column"),
        ('"机密"', "JSON object"),
        pytest.param("[" * 100_000, "broken JSON", id="deep"),
        pytest.param('{"text": "%s"}' % ("a" * 1_000_001), "limit is 1,000,000", id="long"),
    ],
)
def test_a_bad_record_is_named_and_can_be_passed(tmp_path, line, message):
    path = save(tmp_path / "a.jsonl", f'{{"text": "甲"}}\n\n{line}\n{{"text": "乙"}}')
    with pytest.raises(CmnerError, match=f"a.jsonl, line 3: .*{message}") as caught:
        list(read(path))
    assert "密" not in str(caught.value)
    errors = []
    assert [document.id for document in read(path, on_error=errors.append)] == ["a.jsonl:1", "a.jsonl:3"]
    assert [str(error) for error in errors] == [str(caught.value)]


def test_broken_json_is_never_taken_for_a_note(tmp_path):
    with pytest.raises(CmnerError, match="line 1: broken JSON"):
        list(read(save(tmp_path / "a.txt", '// export\n{"text": "甲"}\n')))
    with pytest.raises(CmnerError, match="line 3: broken JSON"):
        list(read(save(tmp_path / "b.txt", '[\n{"text": "甲"},\n{"text": "乙"}')))


def cmeee(*spans):
    return {"text": "头痛伴发热。", "entities": [dict(start_idx=s, end_idx=e, type="x", entity=m) for s, e, m in spans]}  # noqa: C408


def test_mentions_settle_the_ends_and_a_misfit_is_counted_not_shifted(tmp_path):
    assert mentions(save(tmp_path / "a", [cmeee((0, 2, "头痛"), (3, 5, "发热"))])) == [["头痛", "发热"]]
    path = save(tmp_path / "b.json", [cmeee(), cmeee((0, 1, "头痛"), (3, 4, "发热"), (3, 5, "发热"), (2, 1, ""))])
    with pytest.warns(CmnerWarning, match=r"fit their text: 2 \(.*b.json, line 6: 3-5 has another text") as caught:
        assert mentions(path) == [[], ["头痛", "发热"]]
    assert "发热" not in str(caught[0].message)
    with pytest.raises(CmnerError, match="no annotation is usable"):
        mentions(save(tmp_path / "c.json", [cmeee((1, 2, "头痛"))]))


def test_brat_line_wraps_gaps_and_attributes(tmp_path):
    save(tmp_path / "a.txt", "左肺\r\n结节及右肺")
    save(
        tmp_path / "a.ann",
        "T1\tx 0 2;4 6\t左肺 结节\nT2\tx 7 9;4 6\t右肺 结节\nA1\tAssertion T1 absent\nR1\tOf Arg1:T1 Arg2:T2\n",
    )
    with pytest.warns(CmnerWarning) as caught:
        (note,) = read([tmp_path / "a.ann", tmp_path / "a.txt"])
    assert note.entities == [Entity(0, 6, "x", "左肺\r\n结节", assertion="absent")]
    assert [str(warning.message).split(" (")[0] for warning in caught] == [
        "brat relations, events, links and other attributes left out: 1",
        "discontinuous entities left out: 1",
    ]


@pytest.mark.parametrize(
    ("text", "start"),
    [("甲\r\n\r\n头痛", 5), ("甲\r\n\r\n头痛", 3), ("甲\n\n头痛", 5), ("𬌗头痛", 2), ("\ufeff甲头痛", 2)],
)
def test_brat_offsets_however_they_were_counted(tmp_path, text, start):
    save(tmp_path / "a.TXT", text)
    assert mentions(save(tmp_path / "a.ANN", f"T1\tx {start} {start + 2}\t头痛\r\n")) == [["头痛"]]


def test_label_studio_picks_one_annotation(tmp_path):
    def annotation(start, **more):
        choice = {"type": "choices", "value": {"choices": ["ok"]}}
        return {"result": [choice, {"value": {"start": start, "end": start + 2, "labels": ["x"]}}], **more}

    tasks = [
        {"data": {"text": "头痛发热"}, "annotations": [annotation(0), annotation(2, was_cancelled=True)]},
        {"data": {"text": "头痛发热"}, "annotations": [annotation(0), annotation(2)], "predictions": [4]},
        {"data": {"text": "头痛发热"}, "annotations": [annotation(0, was_cancelled=True)]},
        {"text": "头痛发热", "annotation_id": 1, "ner": [{"start": 2, "end": 4, "text": "发热", "labels": ["x"]}]},
    ]
    with pytest.warns(CmnerWarning) as caught:
        assert mentions(save(tmp_path / "a.json", tasks)) == [["头痛"], ["发热"], [], ["发热"]]
    assert len(caught) == 2


def test_doccano_relation_projects_count_utf16_too(tmp_path):
    lines = '{"text": "无", "entities": []}\n'
    lines += '{"text": "𬌗痛", "entities": [{"start_offset": 2, "end_offset": 3, "label": "x"}]}'
    assert mentions(save(tmp_path / "a.jsonl", lines)) == [[], ["痛"]]


def test_conll_as_it_is_found(tmp_path):
    text = "-DOCSTART- O\n\n头 n B-a\n痛 n I-a\n发 v B-a\nO\n\u3000 O\n# S-b\n \n热 I-a\nCT O\nscan O"
    with pytest.warns(CmnerWarning, match=r"inside or end tag, kept: 1 \(.*line 10\)"):
        assert content(read(save(tmp_path / "a.txt", text))) == [
            ("头痛发 \u3000#", [(0, 2, "a"), (2, 3, "a"), (5, 6, "b")]),
            ("热CT scan", [(0, 1, "a")]),
        ]
    errors = []
    path = save(tmp_path / "b.txt", "头 O\n痛\n甲 O\n\n发 B-a\n热 I-a\n")
    assert mentions(path, on_error=errors.append) == [["发热"]]
    assert "b.txt, line 2: expected a character and a tag" in str(errors[0])


def test_a_conversion_says_what_it_loses(tmp_path):
    note = Document("左肺结节", patient="1", entities=[Entity(0, 4, "disease", score=0.5), Entity(0, 2, "body")])
    with pytest.warns(CmnerWarning) as caught:
        write([note], tmp_path / "a.bmes")
    assert [str(warning.message) for warning in caught] == [
        "bmes has no place for: patient (1 notes), score (1 entities)",
        "nested or overlapping entities left out, as CoNLL has one tag a character: 1",
    ]
    assert (tmp_path / "a.bmes").read_text("utf-8") == "左\tB-disease\n肺\tM-disease\n结\tM-disease\n节\tE-disease\n\n"


def test_brat_file_names_stay_in_the_folder_and_apart(tmp_path):
    with pytest.warns(CmnerWarning, match="ids changed.*: 3"):
        write([Document("甲", name) for name in ("../a", "n", "N", "con")], tmp_path / "out", format="brat")
    assert sorted(path.name for path in tmp_path.rglob("*.txt")) == ["N-3.txt", "_._a.txt", "_con.txt", "n.txt"]


def test_training_refuses_what_has_no_annotations(tmp_path, cases):
    plain = save(tmp_path / "a.txt", "头痛"), save(tmp_path / "b.jsonl", '{"text": "头痛"}')
    for path in (*plain, *(cases / "notes").glob("*.[ctx][sxl]*")):
        with pytest.raises(CmnerError, match="no annotations"):
            list(read(path, annotated=True))
    save(shutil.copytree(ANNOTATED / "brat", tmp_path / "brat") / "README.txt", "说明")
    with pytest.warns(CmnerWarning, match="no annotations: 1"):
        assert len(list(read(tmp_path / "brat", annotated=True))) == 3


def test_public_corpora(real_data):
    def size(path):
        notes = list(read(real_data / path, annotated=True))
        return len(notes), sum(len(note.entities) for note in notes)

    assert size("ccks2019/subtask1_test_set_with_answer.jsonl") == (379, 6002)
    assert size("cmedqaner/train.txt") == (1673, 12490)
