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

PRESENT, PATIENT, FAMILY = map(VALUES.index, ("present", "patient", "family"))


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
        starts = base + np.array([entity.start for entity in entities])
        ends = base + np.array([entity.end for entity in entities])
        known: dict[str, int] = {}
        labels = np.array([known.setdefault(entity.label, len(known)) for entity in entities])
        applies = np.stack([self._rules.applies(label) for label in known])

        marks = marks_of(batch)
        sections = find_sections(batch, self._rules, marks)
        scopes = Scopes(batch, self._rules, marks, starts, ends, sections.starts)
        # The last item of each stands for "no cue", which is -1.
        rules, values = np.append(scopes.cues.terms, 0), np.append(scopes.values, -1)

        def reaching(experiencer: bool, step: int) -> Ints:
            cues = scopes.reaching(experiencer, step)
            return np.where(applies[labels, rules[cues]], cues, -1)

        before, after = reaching(False, 1), reaching(False, -1)
        values[:-1] = scopes.values  # a sweep can turn a denial into a condition
        # 无发热、咳嗽好转: what is said of the item itself outweighs a cue from earlier in the list.
        affirmed = (values[after] == PRESENT) & ~scopes.in_same_item(before) & (values[before] == VALUES.index("absent"))
        what = np.where(affirmed | (values[after] > values[before]), after, before)
        before, after = reaching(True, 1), reaching(True, -1)
        whose = np.where(after >= 0, after, before)

        stretches = sections.at(starts)
        kinds = sections.kinds[stretches]
        implied = np.where(applies[labels, len(self._rules.table) + kinds], kinds, 0)
        by_heading = (values[what] <= PRESENT) & (self._assertions[implied] != PRESENT)
        assertions = np.where(by_heading, self._assertions[implied], values[what].clip(PRESENT))
        in_family_note = np.repeat([document.type == "family" for document in batch], counts)
        usual = np.where(in_family_note, FAMILY, self._experiencers[implied])
        experiencers = np.where(whose >= 0, values[whose], usual)
        experiencers[labels == known.get("family", -1)] = FAMILY

        # One table of spans, for cues and then headings, from which each entity takes the one that decided it.
        headings = len(scopes.values) + stretches
        relative = np.where(whose >= 0, whose, np.where(self._experiencers[implied] == FAMILY, headings, -1))
        relative[(experiencers != FAMILY) | (values[whose] == PATIENT)] = -1
        decisive = np.where(by_heading, headings, np.where((assertions != PRESENT) | (relative < 0), what, relative))
        cued = decisive >= 0
        firsts = np.append(scopes.cues.starts, sections.starts)[decisive[cued]].tolist()
        limits = np.append(scopes.cues.ends, sections.ends)[decisive[cued]].tolist()
        cues = np.full(len(entities), None, object)
        cues[cued] = [batch.text[first:limit] for first, limit in zip(firsts, limits, strict=True)]

        names = np.array(VALUES, object)
        columns = names[assertions].tolist(), names[experiencers].tolist(), cues.tolist(), self._names[kinds].tolist()
        for entity, entity.assertion, entity.experiencer, entity.cue, entity.section in zip(entities, *columns):
            pass
