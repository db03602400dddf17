"""Trains recipes on a public corpus and scores them on its test file, or on its dev notes while choosing.

python benchmarks/accuracy.py DATA crf "bilstm-crf preset=pituitary" [--ensemble] [--corpus cmedqaner] [--report DIR]
"""

import resource
import time

import corpora

import cmner
from cmner.experiment import measure
from cmner.reports import write_report
from cmner.reports.analysis import analyse
from cmner.results import Comparison


def arguments(description):
    parser = corpora.arguments(description)
    parser.add_argument("--corpus", choices=["ccks2019", "cmedqaner"], default="ccks2019")
    parser.add_argument("--on", choices=["dev", "test"], default="test")
    parser.add_argument("--report")
    return parser


def compare(args, recipes, ensemble, with_dev=False):
    corpus = getattr(corpora, args.corpus)(args.data)
    train, dev = (corpus.train + corpus.dev, []) if with_dev else (corpus.train, corpus.dev)
    models = {recipe: corpora.trained(recipe, train, dev) for recipe in recipes}
    if ensemble:
        fitted = {note.digest() for note in train}
        models["ensemble"] = cmner.combine(models.values(), [note for note in dev if note.digest() not in fitted])
    results = [measure(name, model, getattr(corpus, args.on)) for name, model in models.items()]
    comparison = Comparison(results, train, dev)
    for result, analysis in zip(results, analyse(comparison).models, strict=True):
        strict = analysis.intervals["strict"]
        print(
            f"{args.corpus} {args.on}, {result.name}: strict {strict.value:.2%} ({strict.low:.2%} to {strict.high:.2%})"
            f", relaxed {result.evaluation.relaxed.f1:.2%}, trained in {result.training_seconds:.0f} s"
            f", tags {result.characters_per_second:,.0f} characters a second"
        )
        if result.history:
            print("  dev F1 at seconds:", *(f"{epoch['f1']:.2%}@{epoch['seconds']:.0f}" for epoch in result.history))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"This run: {time.process_time():.0f} CPU seconds, {peak:.1f} GB at most")
    if args.report:
        write_report(comparison, args.report)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--ensemble", action="store_true", help="also combine the recipes, on the dev notes")
    parser.add_argument("--with-dev", action="store_true", help="train on the dev notes too, where none are needed")
    args = parser.parse_args()
    compare(args, args.recipes, args.ensemble, args.with_dev)
