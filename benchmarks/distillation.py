"""What a CRF gains from a teacher's labels. A fifth of CCKS 2019's training notes keep their labels."""

import corpora

import cmner

parser = corpora.arguments(__doc__)
parser.add_argument("--teacher", nargs="+", default=["crf", "bilstm-crf"], help="recipes; several make an ensemble")
args = parser.parse_args()
corpus = corpora.ccks2019(args.data)
gold = corpus.train[::5]
hidden = [note.with_entities([]) for number, note in enumerate(corpus.train) if number % 5]

members = [corpora.trained(recipe, gold, corpus.dev) for recipe in args.teacher]
teacher = cmner.combine(members, corpus.dev) if len(members) > 1 else members[0]
models = {
    f"crf on {len(gold)} gold notes": corpora.trained("crf", gold, corpus.dev),
    "the teacher, on the same": teacher,
    f"crf on those and {len(hidden)} that the teacher labelled": cmner.distill(teacher, hidden, "crf", gold=gold),
}
for name, model in models.items():
    print(f"{name}: strict F1 {corpora.strict_f1(model, corpus.test):.2f}")
