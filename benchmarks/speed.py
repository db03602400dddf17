"""Tagging speed on one core, each plugin beside what a user would otherwise run, on CCKS 2019's test notes."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ahocorasick
import corpora
import usual_crf

import cmner
from cmner.document import checksum
from cmner.files import cache_folder
from cmner.folding import fold


def rate(work, notes, rounds=1):
    """Characters a second in the best round, and the result."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return sum(len(note.text) for note in notes) / min(times), result


def show(name, ours, theirs, remark):
    print(f"{name}: {ours:,.0f} characters/s against {theirs:,.0f}, {ours / theirs:.2f}x; {remark}", flush=True)


def crf(corpus, folder, features=None, characters=10_000_000):
    """The whole command, start-up, scores, context and output included, against the bare loop."""
    train, test, columns = corpus.train + corpus.dev, corpus.test, features.split(",") if features else []
    model = corpora.model_folder(f"crf features={features}" if features else "crf", train)
    usual = cache_folder() / "benchmarks" / f"usual-{features}-{checksum(train)[:12]}"
    if not usual.exists():
        usual_crf.train(train, columns, usual)
    theirs, tags = rate(lambda: usual_crf.tag(test, columns, usual), test, rounds=3)
    notes = test * (characters // sum(len(note.text) for note in test) + 1)
    cmner.write((note.with_entities([]) for note in notes), folder / "notes.jsonl")
    command = [sys.executable, "-m", "cmner_cli", "extract", "--model", model, "--workers", "1"]
    subprocess.run([*command, "--text", "头痛"], check=True, capture_output=True)  # fills numba's cache
    ours, _ = rate(
        lambda: subprocess.run([*command, folder / "notes.jsonl", "-o", folder / "out.jsonl"], check=True), notes
    )
    baseline = 100 * cmner.evaluate(test, map(usual_crf.with_tags, test, tags)).strict.f1
    show(
        f"crf {features or ''}", ours, theirs, f"F1 {corpora.strict_f1(cmner.load(model), test):.2f} and {baseline:.2f}"
    )


def pos(corpus, folder):
    crf(corpus, folder, "pos,radical,type", 5_000_000)


def bilstm(corpus, folder, recipe="bilstm-crf", every=1):
    """Against the same network in PyTorch, on padded batches in input order, with pytorch-crf's decoding."""
    import torch
    import torchcrf

    from cmner_neural import fitting, pieces

    model, notes = corpora.trained(recipe, corpus.train, corpus.dev), corpus.test[::every]
    tagger = model.recognizer
    network, head = fitting.restore(tagger).eval(), torchcrf.CRF(len(tagger.tags), batch_first=True)
    chain = network.chain().constrained(tagger.tags)
    head.transitions.data, head.start_transitions.data, head.end_transitions.data = (
        torch.from_numpy(scores).float().clamp(-1e4) for scores in chain
    )

    @torch.inference_mode()
    def usual():
        batch = cmner.Batch(notes)
        ids, cut = (
            tagger.inputs.encode(batch),
            [piece for note in pieces.cut(batch, tagger.options.length) for piece in note],
        )
        tags = []
        for first in range(0, len(cut), 32):
            group = cut[first : first + 32]
            padded, lengths = map(torch.from_numpy, pieces.pad(ids, group))
            mask = torch.arange(padded.shape[1] - 2) < lengths[:, None] - 2
            for piece, path in zip(group, head.decode(network(padded, lengths)[:, 1:-1], mask), strict=True):
                tags += [
                    tagger.tags.names[tag]
                    for tag in path[piece.keep_start - piece.start : piece.keep_end - piece.start]
                ]
        return [
            usual_crf.with_tags(note, as_bio(tags[at : at + len(note.text)]))
            for note, at in zip(batch, batch.offsets, strict=False)
        ]

    def as_bio(tags):
        return [{"S": "B", "E": "I"}.get(tag[0], tag[0]) + tag[1:] for tag in tags]

    model.extract("头痛")
    rounds = 1 if network.bert else 3
    theirs, expected = rate(usual, notes, rounds)
    ours, found = rate(lambda: list(model.stream(notes)), notes, rounds)
    scores = [100 * cmner.evaluate(*pair).strict.f1 for pair in ((notes, found), (notes, expected), (expected, found))]
    show(recipe, ours, theirs, "F1 {:.2f} and {:.2f}, agreement {:.2f}".format(*scores))


def bert(corpus, folder):
    bilstm(corpus, folder, "bert-bilstm-crf preset=fast", every=3)


def dictionary(corpus, folder):
    """500,000 terms: the training mentions, and random runs of the training notes' Chinese characters."""
    generator, notes = random.Random(0), corpus.test * 5
    characters = [c for note in corpus.train for c in fold(note.text) if "一" <= c <= "鿿"]
    terms = {fold(e.text) for note in corpus.train for e in note.entities if all("一" <= c <= "鿿" for c in e.text)}
    while len(terms) < 500_000:
        terms.add("".join(generator.choices(characters, k=generator.randint(3, 9))))
    (folder / "terms.tsv").write_text("".join(f"{term}\tterm\n" for term in sorted(terms)), "utf-8")
    model = cmner.train(None, "dictionary", terms=folder / "terms.tsv").use(context=False)
    automaton = ahocorasick.Automaton(ahocorasick.STORE_LENGTH)
    for term in sorted(terms):
        automaton.add_word(term)
    automaton.make_automaton()

    def bare(text):
        spans, free = [], 0
        for start, size in sorted((last + 1 - size, -size) for last, size in automaton.iter(text)):
            if start >= free:
                free = start - size
                spans.append((start, free))
        return spans

    texts = [fold(note.text) for note in notes]
    theirs, expected = rate(lambda: [bare(text) for text in texts], notes, rounds=3)
    ours, found = rate(lambda: list(model.stream(notes)), notes, rounds=3)
    show("dictionary", ours, theirs, f"same spans: {expected == [[e.key[:2] for e in n.entities] for n in found]}")


PATHS = {path.__name__: path for path in (crf, pos, bilstm, bert, dictionary)}
parser = corpora.arguments(__doc__)
parser.add_argument("paths", nargs="*", help=", ".join(PATHS))
args = parser.parse_args()
for name in args.paths or PATHS:
    with tempfile.TemporaryDirectory() as scratch:
        PATHS[name](corpora.ccks2019(args.data), Path(scratch))
