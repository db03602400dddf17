import json
import random
import re
import time
from pathlib import Path

import pytest

from cmner import Batch, CmnerError, Document, Entity, read
from cmner.context import Context
from cmner.context.sections import section_types

CASES = Path(__file__).parent / "cases"
SIGNS = {"": "present", "-": "absent", "?": "possible", "~": "hypothetical", "!": "allergy"}
INLINE = re.compile(r"\[([-?~!]?)(@?)([^|\]]+)(?:\|(\w+))?\]")
SENTENCES = [
    line.replace("\\n", "\n")
    for line in (CASES / "context-sentences.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
]


def parse(line, **fields):
    """The note, and what is expected of its entities."""
    text, entities, expected, done = "", [], [], 0
    for match in INLINE.finditer(line):
        sign, family, words, label = match.groups()
        text += line[done : match.start()] + words
        entities.append(Entity(len(text) - len(words), len(text), label or "symptom"))
        expected.append((words, SIGNS[sign], "family" if family else "patient"))
        done = match.end()
    return Document(text + line[done:], entities=entities, **fields), expected


def found(note):
    return [(entity.text, entity.assertion, entity.experiencer) for entity in note.entities]


def annotated(line, rules=(), **fields):
    note, expected = parse(line, **fields)
    Context(rules).annotate(Batch([note]))
    assert found(note) == expected
    return note.entities


def rule_file(tmp_path, text, name="rules.toml"):
    (tmp_path / name).write_text(text, "utf-8")
    return tmp_path / name


@pytest.mark.parametrize("line", SENTENCES, ids=range(len(SENTENCES)))
def test_sentence(line):
    annotated(line)


def test_notes_in_one_batch_do_not_affect_each_other():
    lines = [*SENTENCES, "", "无", "[发热]", "家族史：", "[发热]", "阴性", "（无", "[发热]）", "否", "认[发热]"]
    notes, expected = zip(*map(parse, lines), strict=True)
    assert [found(note) for note in Context().stream(notes)] == list(expected)


def test_command_gives_the_shared_cases_their_context(cli, tmp_path):
    expected = list(read(CASES / "context.jsonl"))
    bare = [
        {"text": n.text, "entities": [dict(zip(("start", "end", "label"), e.key, strict=True)) for e in n.entities]}
        for n in expected
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, bare)))
    cli("context", tmp_path / "in.jsonl", "-o", tmp_path / "out.jsonl")
    assert [found(note) for note in read(tmp_path / "out.jsonl")] == [found(note) for note in expected]


def test_cue_is_the_text_that_decided():
    entities = annotated("[咳嗽]，否認[-肝炎]，[-压痛]（－）。父亲患[@痛风]。家族史：[@肝癌]。鉴别诊断：[?肺炎]")
    assert [entity.cue for entity in entities] == [None, "否認", "（－）", "父亲", "家族史", "鉴别诊断"]


def test_earlier_context_is_replaced():
    note = Document(
        "发热", entities=[Entity(0, 2, "x", assertion="absent", experiencer="family", cue="无", section="主诉")]
    )
    Context().annotate(Batch([note]))
    assert note.entities == [Entity(0, 2, "x", "发热", assertion="present", experiencer="patient")]


def test_a_family_note_is_about_relatives_unless_it_says_otherwise():
    annotated("[@高血压]，无[-@肿瘤]，本人[肥胖]。", type="family")


def test_nested_overlapping_and_unsorted_entities():
    text = "腹部无压痛，动脉导管未闭、房缺，无胸痛心悸"
    spans = {
        "房缺": "present",
        "压痛": "absent",
        "腹部无压痛": "present",
        "动脉导管": "present",
        "动脉导管未闭": "present",
    }
    spans |= {"痛心悸": "absent", "胸痛": "absent"}
    note = Document(text, entities=[Entity(text.index(s), text.index(s) + len(s), "任意") for s in spans])
    Context().annotate(Batch([note]))
    assert [(entity.text, entity.assertion) for entity in note.entities] == list(spans.items())


@pytest.mark.parametrize(
    ("line", "sections"),
    [
        ("[发热]。主诉：[头痛]。现病史:[呕吐]", [None, "主诉", "现病史"]),
        ("主  诉：[头痛]\n体 格 检 查\n[水肿]\n二、初步診斷：[肾炎]", ["主诉", "体格检查", "初步诊断"]),
        ("【既往史】[乙肝]，入院查体：[黄染]", ["既往史", "体格检查"]),
        ("既往史 [乙肝]\r\n出院诊断\r\n[肝癌]", ["既往史", "出院诊断"]),
        ("现病史：结合既往史及辅助检查，[贫血]明确，外院诊断：[胃癌]", ["现病史", "现病史"]),
        ("家族史：\r\n[@肝癌]\r\n[@肺癌]\r\n\r\n[发热]", ["家族史", "家族史", None]),
        ("家族史：[@肝癌]\n\n[发热]", ["家族史", None]),
        ("既往史：无\n\n[乙肝]", ["既往史"]),
    ],
)
def test_sections(line, sections):
    assert [entity.section for entity in annotated(line)] == sections


def test_section_types():
    batch = Batch(map(Document, ["男。现病史：痛。既往史：无。查体：可", "", "痛", "家族史：无\n病例特点：男"]))
    indices, values = section_types(batch)
    expected = [""] * 2 + ["current"] * 6 + ["past"] * 6 + [""] * 5 + ["family"] * 6 + ["case"] * 6
    assert [values[index] for index in indices] == expected
    assert len(section_types(Batch([]))[0]) == 0


def test_rule_files_extend_replace_and_switch_off(tmp_path):
    first = rule_file(
        tmp_path,
        """\ufeff
        off = ["考虑", "个人史"]
        false_cues = ["无锡"]
        [words]
        never = "冇|唔{见|觉}"
        [[cue]]
        assertion = "absent"
        phrases = ["<never>|NO"]
        [[cue]]
        assertion = "possible"
        phrases = ["否认"]
        labels = ["Disease"]
        [[cue]]
        experiencer = "family"
        phrases = ["老豆"]
        [[stop]]
        phrases = ["净系"]
        [[section]]
        name = "家族史"
        headings = ["FH"]
        [[section]]
        name = "知情同意"
        assertion = "hypothetical"
        """,
    )
    annotated("冇[-发热]净系[咳嗽]，唔見[-皮疹]，no [-pain]，nose [bleed]。无[-头痛]。", [first])
    annotated("考虑[肺炎]，在无锡[发热]，否认[?肝炎|disease]、[乏力]，老豆[@中风]。", [first])
    entities = annotated("个人史：[吸烟]。知情同意：[~出血]。FH：[@痛风]", [first])
    assert [entity.section for entity in entities] == [None, "知情同意", "家族史"]
    annotated("冇[发热]，唔觉[-痛]", [first, rule_file(tmp_path, 'off = ["冇"]', "second.toml")])
    annotated("冇[发热]，考虑[?肺炎]")  # the bundled rules are as they were


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("off = [", "not valid TOML"),
        ("cues = []", "unknown field `cues`"),
        ('[[cue]]\nphrases = ["冇"]\nassertion = "negated"', r"'negated' - at `\$.cue\[0\].assertion`"),
        ('[[cue]]\nphrases = ["冇"]', "either `assertion` or `experiencer`"),
        ('[[cue]]\nphrases = "冇"\nassertion = "absent"', "Expected `array`"),
        ('off = ["冇"]', "no earlier rule has"),
        ('fillers = ["{a|b"]', "has a { with no }"),
        ('fillers = ["a|b}"]', "has a } with no {"),
        ('fillers = ["a|"]', "empty phrase"),
        ('fillers = ["^$"]', "only an anchor"),
        ('fillers = ["<kin>"]', "unknown word list 'kin'"),
        ('fillers = ["<relative><relative><relative><relative>"]', "more than 100,000 phrases"),
    ],
)
def test_a_bad_rule_file_is_named_with_its_fault(tmp_path, text, message):
    with pytest.raises(CmnerError, match=f"rules.toml: .*{message}"):
        Context([rule_file(tmp_path, text)])


def test_command_reports_a_missing_rule_file(cli, tmp_path):
    done = cli(
        "context", CASES / "context.jsonl", "--rules", tmp_path / "no.toml", "-o", tmp_path / "o.jsonl", fails=True
    )
    assert "no.toml: No such file" in done.stderr
    assert not (tmp_path / "o.jsonl").exists()


def test_the_documented_rule_file_works(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "context.md").read_text("utf-8")
    rules = rule_file(tmp_path, re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    annotated("在无锡[发热]，冇[-咳嗽]净系[乏力]，考虑[肺炎]。知情同意：[~出血]", [rules])


def test_any_text_and_spans_give_the_same_alone_as_in_a_batch():
    pieces = [*"无未不痛，、。：（）? \n.1及等𠮷\0\ud800", "阴性", "家族史：", "父亲", "过敏", "如有", "未见"]
    chance = random.Random(0)
    notes = []
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 20)))
        starts = chance.choices(range(len(text)), k=4)
        notes.append(
            Document(text, entities=[Entity(s, min(len(text), s + chance.randint(1, 4)), "x") for s in starts])
        )
    context = Context()
    together = [[(e.assertion, e.experiencer, e.cue, e.section) for e in n.entities] for n in context.stream(notes)]
    for note, expected in zip(notes, together, strict=True):
        context.annotate(Batch([note]))
        assert [(e.assertion, e.experiencer, e.cue, e.section) for e in note.entities] == expected


@pytest.mark.parametrize("unit", ["无", " ", "痛，", "（", "家族史：\n"])
def test_the_longest_note_takes_linear_time(unit):
    annotated("无[-痛]")  # compiles
    text = unit * (999_990 // len(unit)) + "。无发热"
    entities = [Entity(at, at + 1, "x") for at in range(0, 200_000, 2)] + [Entity(len(text) - 2, len(text), "x")]
    batch = Batch([Document(text, entities=entities)])
    started = time.process_time()
    Context().annotate(batch)
    assert time.process_time() - started < 5
    assert entities[-1].assertion == "absent"
