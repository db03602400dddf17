"""A slow model labels unannotated notes, and a fast one learns from them."""

from typing import Any

from cmner import progress, training
from cmner.batch import batches
from cmner.errors import CmnerError, log, warn
from cmner.files import StrPath
from cmner.model import Model, load
from cmner.sources import Source, documents_of
from cmner.splits import hold_out
from cmner.tagging import labels_of


def distill(
    teacher: Model | StrPath,
    notes: Source,
    plugin: str | None = None,
    *,
    gold: Source | None = None,
    dev: Source | None = None,
    device: str = "auto",
    **settings: Any,
) -> Model:
    """Trains `plugin` on the teacher's labels for `notes`, and on any `gold` notes. Other keywords are its options."""
    plugin = plugin or training.default_plugin()
    student = training.create(plugin, settings, device)
    teacher = teacher if isinstance(teacher, Model) else load(teacher, context=False, device=device)
    gold_notes, dev_notes = documents_of(gold), documents_of(dev)
    labels = set(labels_of(gold_notes))
    if teacher.labels and (lacking := labels - set(teacher.labels)):
        raise CmnerError(f"the teacher lacks the labels {', '.join(sorted(lacking))}, so it would teach their absence")
    if labels and (extra := set(teacher.labels) - labels):
        warn(f"the gold notes lack the teacher's labels {', '.join(sorted(extra))}, so those are left out")
    if student.needs_dev and not dev_notes:
        gold_notes, dev_notes = hold_out(gold_notes)  # epochs are best judged by people's labels
    annotated = {note.text for note in gold_notes + dev_notes}
    unlabelled = [note for note in documents_of(notes, annotated=False) if note.text not in annotated]
    if not unlabelled:
        raise CmnerError("there are no notes for the teacher to label, apart from gold and dev notes")
    taught = []
    with progress.task("Labelling", len(unlabelled)) as advance:
        for batch in batches(unlabelled):
            for note in teacher.recognize(batch):
                taught.append(note.with_entities([e for e in note.entities if not labels or e.label in labels]))
            advance(len(batch))
    log.info(f"Training on {len(taught):,} notes that the teacher labelled and {len(gold_notes):,} gold notes")
    model = training.fit(plugin, student, gold_notes + taught, dev_notes)
    model.fitted |= teacher.fitted  # what the teacher knows by heart, the student may too
    return model
