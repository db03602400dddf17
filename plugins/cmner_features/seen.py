"""A feature from the mentions that the training notes have."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cmner.batch import Batch, Ints
from cmner.features import ArrayExtractor, value_ids
from cmner.folding import fold_all
from cmner.matching import Matcher, Matches
from cmner.splits import groups
from cmner.tagging import labels_of
from cmner.terms import Term, load_terms, save_terms
from cmner_features.lexicon import TermIndex, role_names, roles

FOLDS = 5


class Seen(ArrayExtractor):
    """Where the character is in a mention of the training notes, with its usual label and how often that was right."""

    FILE = "seen.json"

    def __init__(self) -> None:
        self._index = TermIndex([])

    def categorize(self, batch: Batch) -> tuple[Ints, Sequence[str]]:
        starts, ends, terms = self._index.matcher.find(batch).leftmost_longest()
        return roles(len(batch.codes), starts, ends, self._index.label_of[terms]), role_names(self._index.labels)

    def fit(self, batch: Batch) -> Ints:
        labels = labels_of(batch)
        kinds = [f"{label}-{trust}" for label in labels for trust in ("rarely", "often", "mostly")]
        mentions = sorted(set(fold_all([entity.text for note in batch for entity in note.entities])))
        matches = Matcher(mentions).find(batch)
        folds = (np.array(groups(batch), np.int64) % FOLDS)[batch.note_of(matches.starts)]
        # counts[fold, mention, label], with a last label for the matches that are no entity.
        counts = np.zeros((FOLDS, len(mentions), len(labels) + 1), np.int64)
        np.add.at(counts, (folds, matches.terms, _gold_labels(batch, matches, labels)), 1)
        total = counts.sum(axis=0)
        known = zip(mentions, _kinds(total).tolist(), strict=True)
        self._index = TermIndex([Term(text, kinds[kind]) for text, kind in known if kind >= 0])
        # A training note is marked from the other folds alone, or the feature would be its answer key.
        held_out = np.stack([_kinds(total - own) for own in counts])[folds, matches.terms]
        marked = Matches(matches.starts, matches.ends, held_out).where(held_out >= 0).leftmost_longest()
        return value_ids(role_names(kinds)).take(roles(len(batch.codes), *marked))

    def save(self, folder: Path) -> None:
        save_terms(self._index.terms, folder / self.FILE)

    def load(self, folder: Path) -> None:
        self._index = TermIndex(load_terms(folder / self.FILE))


def _gold_labels(batch: Batch, matches: Matches, labels: list[str]) -> list[int]:
    gold = {
        (offset + entity.start, offset + entity.end): labels.index(entity.label)
        for offset, note in zip(batch.offsets.tolist(), batch, strict=False)
        for entity in note.entities
    }
    return [gold.get(span, len(labels)) for span in zip(matches.starts.tolist(), matches.ends.tolist(), strict=True)]


def _kinds(counts: Ints) -> Ints:
    """Each mention's usual label and trust as one index, or -1 if it never was an entity."""
    right = counts[:, :-1].max(axis=1)
    trust = np.digitize(right / counts.sum(axis=1).clip(1), (0.25, 0.7))
    return np.where(right > 0, 3 * counts[:, :-1].argmax(axis=1) + trust, -1)
