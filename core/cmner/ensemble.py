"""Combines saved models into one that works wherever a model does."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from cmner import joins, store
from cmner.batch import Batch, batches
from cmner.candidates import Candidate, candidates
from cmner.document import Document, Entity
from cmner.errors import CmnerError, log, warn
from cmner.evaluation import evaluate
from cmner.files import StrPath
from cmner.model import Model, load
from cmner.recognizer import NoOptions, Recognizer
from cmner.sources import Source, documents_of
from cmner.splits import groups
from cmner.stacking import Stacker
from cmner.tagging import labels_of
from cmner.training import describe
from cmner.voting import Rule

FOLDS = 5
# Chosen on the same notes, a smaller gain over the best member is as likely to be luck.
MIN_GAIN = 0.002


class Ensemble(Recognizer):
    """Several models as one. Make it with `cmner ensemble` or `cmner run --ensemble`."""

    members: list[Model]

    def fit(self, train: Sequence[Document], dev: Sequence[Document]) -> None:
        raise CmnerError("an ensemble is made from models: use `cmner ensemble` or `cmner run --ensemble`")

    def predict(self, batch: Batch) -> list[list[Entity]]:
        weights, best, soft = self.details.get("weights"), self.details.get("best"), self.details.get("soft", False)
        rule = Rule([member.labels for member in self.members], weights and Stacker(weights), best, soft)
        return [self.settle(rule, found) for found in self.gather(batch, soft)]

    def gather(self, batch: Batch, soft: bool) -> list[list[Candidate]]:
        answers = (member.propose(batch) if soft else member.recognize(batch) for member in self.members)
        return list(map(candidates, zip(*answers, strict=True)))

    def settle(self, rule: Rule, found: list[Candidate]) -> list[Entity]:
        return [part for entity in rule.decide(found) for part in joins.split(entity, self.details["kept_whole"])]

    def save(self, folder: Path) -> None:
        for number, member in enumerate(self.members, 1):
            member.save(folder / f"member-{number}")

    def load(self, folder: Path) -> None:
        numbers = range(1, len(self.details["members"]) + 1)
        self.members = [load(folder / f"member-{number}", context=False, device=self.device) for number in numbers]


def combine(models: Iterable[Model | StrPath], dev: Source | None = None, device: str = "auto") -> Model:
    """Without dev notes, a vote on spans. With them, the best of a vote, learnt weights, and the best member."""
    started = time.perf_counter()
    members = [model if isinstance(model, Model) else load(model, context=False, device=device) for model in models]
    if len(members) < 2:
        raise CmnerError("an ensemble needs at least two models")
    notes = documents_of(dev)
    _check(members, None if dev is None else notes)
    ensemble = Ensemble(NoOptions(), device)
    ensemble.members = members
    ensemble.labels = sorted({label for member in members for label in member.labels})
    kept_whole: dict[str, str] = {}
    for marks in [member.manifest.training.kept_whole for member in members] + [joins.marks_within(notes)]:
        kept_whole |= {label: "".join(sorted({*found, *kept_whole.get(label, "")})) for label, found in marks.items()}
    ensemble.details = {"method": "vote", "soft": True, "kept_whole": kept_whole}
    if notes:
        _learn(ensemble, notes)
    ensemble.details["members"] = [member.manifest.plugin for member in ensemble.members]
    fitted = {note.digest() for note in notes}.union(*(member.fitted for member in members))
    seconds = time.perf_counter() - started + sum(member.manifest.training.seconds for member in members)
    training = store.Training(len(fitted), len(notes), None, round(seconds, 2), kept_whole)
    return describe("ensemble", ensemble, training, fitted)


def _check(members: list[Model], dev: list[Document] | None) -> None:
    everything = {label for member in members for label in member.labels}
    for number, member in enumerate(members, 1):
        name = f"model {number} ({member.manifest.plugin})"
        if member.labels and (lacking := everything - set(member.labels)):
            warn(f"{name} lacks the labels {', '.join(sorted(lacking))}; the models that have them decide those")
        if seen := [place for place, note in enumerate(dev or (), 1) if note.digest() in member.fitted]:
            raise CmnerError(
                f"{name} was fitted on {len(seen):,} of the dev notes, the first being note {seen[0]}, "
                "so it would be trusted too much; give dev notes that no member was trained on"
            )
    if dev is not None and not labels_of(dev):
        raise CmnerError("the dev notes have no entities")
    if dev and everything and everything.isdisjoint(labels_of(dev)):
        raise CmnerError(f"the dev notes have none of the models' labels ({', '.join(sorted(everything))})")


def _learn(ensemble: Ensemble, dev: list[Document]) -> None:
    """Sets the method that does best on the dev notes. Learnt weights are scored by cross-validation."""
    known, labels = labels_of(dev), [member.labels for member in ensemble.members]
    answered, proposed = (
        [found for batch in batches(dev) for found in ensemble.gather(batch, soft)] for soft in (False, True)
    )
    pairs = [(at, candidate) for at, found in enumerate(proposed) for candidate in found]
    if not pairs:
        warn("none of the models finds anything in the dev notes, so they all get an equal vote")
        return
    gold = [{entity.key for entity in note.entities} for note in dev]
    right = np.array([candidate.entity.key in gold[at] for at, candidate in pairs], np.bool_)
    evidence = np.array([candidate.evidence for _, candidate in pairs], np.float64)
    pair_labels = np.array([candidate.entity.label for _, candidate in pairs], object)
    folds = [group % FOLDS for group in groups(dev)]
    pair_folds = np.array([folds[at] for at, _ in pairs], np.int64)

    def stacker(without: int | None = None) -> Stacker:
        rows = pair_folds != without
        return Stacker.fit(evidence[rows], pair_labels[rows], right[rows], known)

    def f1(rules: Sequence[Rule]) -> float:
        each = zip(rules, proposed if rules[0].soft else answered, strict=True)
        answers = ([entity for entity in ensemble.settle(*pair) if entity.label in known] for pair in each)
        return evaluate(dev, Batch(dev).with_entities(answers)).strict.f1

    by_fold = [Rule(labels, stacker(without=fold), soft=True) for fold in range(FOLDS)]
    scores = {"learnt": f1([by_fold[fold] for fold in folds]), "vote": f1([Rule(labels, soft=True)] * len(dev))}
    alone = [f1([Rule(labels, best=member)] * len(dev)) for member in range(len(labels))]
    method, best = max(scores, key=scores.__getitem__), alone.index(max(alone))
    if scores[method] < alone[best] + MIN_GAIN:
        method, chosen = "best member", ensemble.members[best]
        others = [member for member in ensemble.members if not set(member.labels) <= set(chosen.labels)]
        ensemble.members = [chosen, *others]
        ensemble.details.update(best=0, soft=False)
    elif method == "learnt":
        ensemble.details["weights"] = stacker().weights
    ensemble.details.update(method=method, dev_f1=scores | {"members": alone})
    log.info(
        f"Ensemble on dev: learnt {scores['learnt']:.2%}, vote {scores['vote']:.2%}, "
        f"best member {alone[best]:.2%} (model {best + 1}). Using: {method}"
    )
