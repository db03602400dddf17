"""Scores the bundled model, which has seen no CCKS text, on the five CCKS 2019 labels that share its rules."""

import corpora

import cmner

LABELS = {"疾病和诊断": "disease", "手术": "surgery", "药物": "medication", "实验室检验": "lab", "影像检查": "imaging"}

parser = corpora.arguments(__doc__)
parser.add_argument("--on", choices=["train", "test"], default="test")
args = parser.parse_args()
corpus = corpora.ccks2019(args.data)
notes = corpus.test if args.on == "test" else corpus.train + corpus.dev
gold = [
    note.with_entities([cmner.Entity(e.start, e.end, LABELS[e.label]) for e in note.entities if e.label in LABELS])
    for note in notes
]
for name, model in ("bundled model", cmner.load()), ("bundled dictionaries alone", cmner.train(None, "dictionary")):
    found = [n.with_entities([e for e in n.entities if e.label in LABELS.values()]) for n in model.stream(notes)]
    scores = cmner.evaluate(gold, found)
    print(f"{name}: strict {scores.strict.f1:.2%}, relaxed {scores.relaxed.f1:.2%}")
    print(" ", *(f"{label} {own.strict.f1:.1%}/{own.relaxed.f1:.1%}" for label, own in scores.labels.items()))
