"""Says of each entity whether it is denied, uncertain or planned, whose it is, and in which section it stands."""

import os
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cmner.batch import Batch, Ints, batches
from cmner.context.marks import marks_of
from cmner.context.rules import VALUES, Rules, bundled_rules
from cmner.context.scopes import Scopes
from cmner.context.sections import find_sections
from cmner.document import Document
from cmner.files import StrPath
from cmner.matching import Matches

PRESENT, PATIENT, FAMILY = map(VALUES.index, ("present", "patient", "family"))
_VALUES = np.array(VALUES, object)


class Context:
    """The bundled rules, extended by these rule files."""

    def __init__(self, rules: Sequence[StrPath] = ()) -> None:
        paths = [rules] if isinstance(rules, str | os.PathLike) else rules
        self._rules = Rules(paths) if paths else bundled_rules()
        sections = self._rules.sections
        self._names = np.array([section.name or None for section in sections], object)
        self._assertions = np.array([VALUES.index(section.assertion or "present") for section in sections])
        self._experiencers = np.array([VALUES.index(section.experiencer or "patient") for section in sections])

    def stream(self, documents: Iterable[Document]) -> Iterator[Document]:
        """`annotate` for any number of notes, in their order, holding one batch at a time."""
        for batch in batches(documents):
            self.annotate(batch)
            yield from batch

    def annotate(self, batch: Batch) -> None:
        """Sets `assertion`, `experiencer`, `cue` and `section` on every entity, in place."""
        entities = [entity for document in batch for entity in document.entities]
        if not entities:
            return
        counts = [len(document.entities) for document in batch]
        base = np.repeat(batch.offsets[:-1], counts)
        starts = base + np.array([entity.start for entity in entities], np.int64)
        ends = base + np.array([entity.end for entity in entities], np.int64)
        known: dict[str, int] = {}
        labels = np.array([known.setdefault(entity.label, len(known)) for entity in entities], np.int64)
        applies = np.stack([self._rules.applies(label) for label in known])

        marks = marks_of(batch)
        sections = find_sections(batch, self._rules, marks)
        scopes = Scopes(batch, self._rules, marks, Matches(starts, ends, labels), sections)
        what, whose = scopes.assertion_cues(applies), scopes.experiencer_cues(applies)

        # Headings join the cues, and speak where no cue does.
        stretches = sections.at(starts)
        kinds = sections.kinds[stretches]
        implied = np.where(applies[labels, len(self._rules.table) + kinds], kinds, 0)
        headings = len(scopes.values) + stretches
        assertions, experiencers = scopes.value_of(what, PRESENT), scopes.value_of(whose, PATIENT)
        headed = (assertions == PRESENT) & (self._assertions[implied] != PRESENT)
        assertions[headed], what[headed] = self._assertions[implied[headed]], headings[headed]
        headed = (whose < 0) & (self._experiencers[implied] == FAMILY)
        experiencers[headed], whose[headed] = FAMILY, headings[headed]

        decisive = np.where((assertions == PRESENT) & (experiencers == FAMILY), whose, what)
        cue_starts, cue_ends = (
            np.append(scopes.cues.starts, sections.starts),
            np.append(scopes.cues.ends, sections.ends),
        )
        cues = _texts(batch.text, cue_starts, cue_ends, decisive)
        experiencers[(whose < 0) & np.repeat([document.type == "family" for document in batch], counts)] = FAMILY
        experiencers[labels == known.get("family", -1)] = FAMILY

        columns = _VALUES[assertions].tolist(), _VALUES[experiencers].tolist(), cues, self._names[kinds].tolist()
        for entity, assertion, experiencer, cue, section in zip(entities, *columns, strict=True):
            entity.assertion, entity.experiencer, entity.cue, entity.section = assertion, experiencer, cue, section


def _texts(text: str, starts: Ints, ends: Ints, chosen: Ints) -> list[str | None]:
    """The text of each chosen span, or None for -1."""
    texts, some = np.full(len(chosen), None, object), chosen >= 0
    texts[some] = list(map(text.__getitem__, map(slice, starts[chosen[some]].tolist(), ends[chosen[some]].tolist())))
    found: list[str | None] = texts.tolist()
    return found
