"""Times `cmner.ablate` against python-crfsuite trainings run one after another, on CCKS 2019.

`type` is constant there, so both sides train only the eight subsets without it.
"""

import tempfile
import time
from pathlib import Path

import corpora
import usual_crf

import cmner

parser = corpora.arguments(__doc__)
parser.add_argument("--report", type=Path)
args = parser.parse_args()
corpus = corpora.ccks2019(args.data)
train, test = corpus.train + corpus.dev, corpus.test

with tempfile.TemporaryDirectory() as folder:
    started = time.perf_counter()
    comparison = cmner.ablate(args.report or Path(folder, "report"), train, test)
    ours, theirs = time.perf_counter() - started, 0.0
    print(f"ablate: {ours:.0f} s", flush=True)
    for result in comparison.results:
        if "type" not in result.features:
            started = time.process_time()  # it uses one core, so other work on the machine doesn't count against it
            usual_crf.train(train, result.features, Path(folder, "model"))
            tags = usual_crf.tag(test, result.features, Path(folder, "model"))
            theirs += time.process_time() - started
            baseline = cmner.evaluate(test, map(usual_crf.with_tags, test, tags)).strict.f1
            print(f"{result.name}: {result.evaluation.strict.f1:.2%}, python-crfsuite {baseline:.2%}", flush=True)
print(f"python-crfsuite: {theirs:.0f} s, of which ablate takes {ours / theirs:.2f}")
