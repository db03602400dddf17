"""Works out which cues reach each entity. Every loop here passes over the text once."""

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Batch, Ints
from cmner.context.marks import (
    CLOSE,
    COLON,
    COMMA,
    DIGIT,
    ITEM,
    LINE,
    LIST_COMMA,
    OPEN,
    QUOTE,
    SENTENCE,
    SPACE,
    TEXT,
    Marks,
)
from cmner.context.rules import (
    CLOSER,
    CLOSES,
    CUE,
    ENDS,
    FALSE,
    JOIN,
    OPENS,
    REACH,
    ROLE,
    SCOPE,
    SCOPES,
    STEP,
    STOP,
    VALUE,
    VALUES,
    Rules,
)
from cmner.context.sections import Sections
from cmner.folding import Codes
from cmner.jit import jit
from cmner.matching import Matches

Flags = NDArray[np.bool_]

PRESENT, ABSENT, HYPOTHETICAL, PATIENT = map(VALUES.index, ("present", "absent", "hypothetical", "patient"))
CLAUSE, LIST, WHOLE_SENTENCE = map(SCOPES.index, ("clause", "list", "sentence"))
FULL_STOP = ord(".")

# A character's bits: it is in an entity, one starts at it, one ends before it, one runs on into it.
COVERED, STARTS, ENDED, CONTINUES = 1, 2, 4, 8
# A lone entity between commas is taken for a list item up to this length. Longer ones are mostly statements.
LONGEST_ITEM = 3
# How far past a comma to look for the end of a list.
LONGEST_LIST = 60


class Scopes:
    """The cues of a batch, given its entities as spans of the joined text, with label numbers as `terms`."""

    def __init__(self, batch: Batch, rules: Rules, marks: Marks, spans: Matches, sections: Sections) -> None:
        self._table, self._spans = rules.table, spans
        self._breaks = np.append(sections.starts, len(marks))  # no scope leaves its section or its note
        self._cover, label_at = _cover(*spans, len(marks))
        found = rules.find(batch)
        chosen = _choose_rules(*found, rules.rule_of, marks, self._cover, batch.offsets)
        cues = Matches(found.starts, found.ends, chosen).where(chosen >= 0).leftmost_longest()
        in_heading = cues.starts < sections.ends[sections.at(cues.starts)]  # the 计划 of 诊疗计划
        #: The phrases that count, with their rules as `terms`.
        self.cues = cues.where((rules.table[cues.terms, ROLE] != FALSE) & ~in_heading)
        #: What each cue says, as an index into VALUES.
        self.values = rules.table[self.cues.terms, VALUE]
        self._marks = marks.copy()
        self._cue_at = _spread(self.cues.starts, self.cues.ends, len(marks))
        rows = rules.table[self.cues.terms]
        # A cue that follows a whole list closes it too: 对青霉素，头孢过敏. The last role is for no cue.
        roles = np.append(np.where((rows[:, STEP] < 0) & (rows[:, SCOPE] >= LIST), CLOSER, rows[:, ROLE]), FALSE)
        self._items = _refine(self._marks, batch.codes, self._cover, label_at, self._cue_at, roles, self._breaks)

    def assertion_cues(self, applies: Flags) -> Ints:
        """For each entity, the cue that decides its assertion, or -1. `applies` has `Rules.applies` for each label."""
        before, after = self._reaching(applies, False, 1), self._reaching(applies, False, -1)
        earlier, later = self.value_of(before, -1), self.value_of(after, -1)
        # What is said of the item itself outweighs a denial from earlier in the list: 无发热、咳嗽好转.
        apart = self._items[np.append(self.cues.starts, 0)[before]] != self._items[self._spans.starts]
        return np.where((later > earlier) | ((later == PRESENT) & (earlier == ABSENT) & apart), after, before)

    def experiencer_cues(self, applies: Flags) -> Ints:
        after = self._reaching(applies, True, -1)
        return np.where(after >= 0, after, self._reaching(applies, True, 1))

    def value_of(self, cues: Ints, otherwise: int) -> Ints:
        return np.append(self.values, otherwise)[cues]

    def _reaching(self, applies: Flags, experiencer: bool, step: int) -> Ints:
        text = self._marks, self._cover, self._cue_at, self._breaks
        held = _sweep(*text, *self.cues, self.values, self._table, experiencer, step)
        starts, ends, labels = self._spans
        cues = held[starts if step > 0 else ends - 1]
        return np.where(applies[labels, np.append(self.cues.terms, 0)[cues]], cues, -1)


@jit
def _cover(starts: Ints, ends: Ints, labels: Ints, size: int) -> tuple[Marks, Ints]:
    """Each character's bits, and the label of the entity over it that goes on furthest."""
    cover, furthest, label_at = np.zeros(size + 1, np.uint8), np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64)
    for index in range(len(starts)):
        cover[starts[index]] |= STARTS
        cover[ends[index]] |= ENDED
        if ends[index] > furthest[starts[index]]:
            furthest[starts[index]], label_at[starts[index]] = ends[index], labels[index]
    end = label = 0
    for at in range(size):
        if at < end:
            cover[at] |= CONTINUES
        if furthest[at] > end:
            end, label = furthest[at], label_at[at]
        if at < end:
            cover[at] |= COVERED
            label_at[at] = label
    return cover, label_at


@jit
def _spread(starts: Ints, ends: Ints, size: int) -> Ints:
    """Which of these spans each character is in, or -1."""
    spread = np.empty(size, np.int64)
    index = 0
    for at in range(size):
        if index < len(ends) and ends[index] <= at:
            index += 1
        spread[at] = index if index < len(ends) and starts[index] <= at else -1
    return spread


@jit
def _choose_rules(
    starts: Ints, ends: Ints, terms: Ints, rule_of: Ints, marks: Marks, cover: Marks, offsets: Ints
) -> Ints:
    """Each match's rule, by its place in its clause. One that an entity's edge cuts has none: 无痛 in 无[痛经]."""
    rules = np.empty(len(starts), np.int64)
    note = 0
    for index in range(len(starts)):
        while offsets[note + 1] < ends[index]:
            note += 1
        before, after = starts[index] - 1, ends[index]
        while before >= offsets[note] and marks[before] == SPACE:
            before -= 1
        while after < offsets[note + 1] and (marks[after] == SPACE or marks[after] == QUOTE):
            after += 1
        opens = before < offsets[note] or marks[before] >= OPEN
        closes = after == offsets[note + 1] or (marks[after] >= CLOSE and marks[after] != COLON)
        rules[index] = rule_of[terms[index], OPENS * opens + CLOSES * closes]
        for at in range(starts[index] + 1, ends[index]):
            if cover[at] & (STARTS | ENDED):
                rules[index] = -1
    return rules


@jit
def _refine(marks: Marks, codes: Codes, cover: Marks, label_at: Ints, cue_at: Ints, roles: Ints, breaks: Ints) -> Ints:
    """Corrects the marks that depend on their neighbours, and gives each character the number of its list item."""
    items = np.zeros(len(marks) + 1, np.int64)
    item = 0
    for stretch in range(len(breaks) - 1):
        first, limit = breaks[stretch], breaks[stretch + 1]
        last, written = LINE, -1  # the last mark and place that are no space or quote
        for at in range(first, limit):
            mark = marks[at]
            if mark >= SPACE:
                following = marks[at + 1] if at + 1 < limit else LINE
                stop = codes[at] == FULL_STOP
                gap = mark == SPACE and following == TEXT and cue_at[at + 1] < 0
                if stop and last == DIGIT and following == DIGIT:
                    mark = DIGIT
                elif last == ITEM and mark in (LINE, COMMA):  # a wrapped line, or a slip
                    mark = QUOTE
                elif (mark == COMMA or stop or gap) and written >= 0 and cover[written] & COVERED:
                    label = label_at[written] if roles[cue_at[written]] != CLOSER else -1
                    if _continues_list(marks, cover, label_at, cue_at, roles, label, at + 1, limit):
                        mark = LIST_COMMA
                    elif gap:
                        mark = COMMA
                marks[at] = mark
            if mark != SPACE and mark != QUOTE:
                last, written = mark, at
            if mark >= ITEM or roles[cue_at[at]] == JOIN:
                item += 1
            items[at] = item
    return items


@jit
def _continues_list(
    marks: Marks, cover: Marks, label_at: Ints, cue_at: Ints, roles: Ints, label: int, start: int, limit: int
) -> bool:
    """Whether the clause only names more of the same: 呕吐 in 无恶心，呕吐，but not in 无恶心，呕吐好转."""
    length = 0
    leading, short, named = True, True, False  # in its first item; that item is short; an entity came last
    for at in range(start, min(limit, start + LONGEST_LIST)):
        mark, role = marks[at], roles[cue_at[at]]
        if cover[at] & COVERED:
            length = length + 1 if cover[at] & CONTINUES else 1
            if leading and label_at[at] != label:
                return False
            short, named = short and (length <= LONGEST_ITEM or not leading), True
        elif role == CLOSER:
            return length > 0
        elif mark >= COMMA or (mark == SPACE and named and at + 1 < limit and cover[at + 1] & COVERED):
            return short and named
        elif mark == ITEM or role == JOIN:
            if length == 0:
                return False
            leading = named = False
        elif mark != SPACE and mark != QUOTE:
            if leading:
                return False
            named = False
    return short and named and limit <= start + LONGEST_LIST


@jit
def _sweep(
    marks: Marks,
    cover: Marks,
    cue_at: Ints,
    breaks: Ints,
    starts: Ints,
    ends: Ints,
    rules: Ints,
    values: Ints,
    table: Ints,
    experiencer: bool,
    step: int,
) -> Ints:
    """The cue that holds as the sweep comes to each character, or -1."""
    held = np.empty(len(marks), np.int64)
    for stretch in range(len(breaks) - 1):
        first, limit = breaks[stretch], breaks[stretch + 1]
        cue = displaced = outside_entity = -1
        outside_bracket = -2  # in no bracket
        gap = 0  # plain characters since the cue, the last entity or the last item
        fresh = False  # nothing but other rules' phrases since the cue
        parted = False  # punctuation since the cue
        for count in range(limit - first):
            at = first + count if step > 0 else limit - 1 - count
            held[at] = cue
            mark, here, covered = marks[at], cue_at[at], cover[at] & COVERED
            if cue < 0 and here < 0 and mark <= SPACE and not covered:
                continue
            behind, ahead = (at, at + 1) if step > 0 else (at + 1, at)
            if covered and not cover[behind] & CONTINUES:
                outside_entity = cue
            if here >= 0:
                rule = rules[here]
                role = table[rule, ROLE]
                if at != (ends[here] - 1 if step > 0 else starts[here]):
                    continue
                if mark >= SENTENCE:  # ? is a cue too
                    cue = -1
                if role == CUE and (values[here] >= PATIENT) == experiencer:
                    if table[rule, STEP] == step:
                        if cue >= 0 and values[cue] == HYPOTHETICAL and values[here] == ABSENT and not parted:
                            values[here] = HYPOTHETICAL  # 如无发热, 建议CT排除肺栓塞
                        displaced, cue, gap, fresh, parted = cue, here, 0, True, False
                    elif step < 0:
                        cue = -1
                elif cue >= 0 and role == STOP:
                    part_of_cue = fresh and step > 0 and not experiencer  # 否认有
                    if table[rule, ENDS] >> values[cue] & 1 and not part_of_cue:
                        cue = -1
                elif cue >= 0 and role == JOIN and not fresh:
                    gap = 0
                    if table[rules[cue], SCOPE] < CLAUSE:
                        cue = -1
                if covered and not (cover[starts[here]] | cover[ends[here]]) & CONTINUES:
                    outside_entity = cue  # the cue is itself an entity, not part of one
            elif covered:
                pass
            elif mark == (OPEN if step > 0 else CLOSE):
                outside_bracket = cue
            elif mark in (OPEN, CLOSE):
                if outside_bracket > -2:
                    cue, gap, outside_bracket = outside_bracket, 0, -2
            elif mark >= SENTENCE:
                cue, outside_bracket = -1, -2
            elif cue >= 0 and mark >= ITEM:
                if not (fresh and mark == COLON):
                    scope = table[rules[cue], SCOPE]
                    if scope < (CLAUSE if mark == ITEM else LIST if mark == LIST_COMMA else WHOLE_SENTENCE):
                        cue = -1
                    gap, fresh, parted = 0, False, True
            elif cue >= 0 and mark <= DIGIT:
                gap += 1
                if gap > table[rules[cue], REACH]:
                    # One that reached nothing was no cue, and the one before goes on: 无视物不清、复视.
                    cue = displaced if fresh else -1
                fresh = False
            if covered and not cover[ahead] & CONTINUES:  # what is said inside an entity stays inside it
                cue, gap, fresh = outside_entity, 0, fresh and outside_entity == here
    return held
