"""Works out which cues reach each entity. Every loop here passes over the text once."""

import numpy as np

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
    STEP,
    STOP,
    VALUE,
    VALUES,
    Rules,
)
from cmner.folding import Codes
from cmner.jit import jit
from cmner.matching import Matches

ABSENT, HYPOTHETICAL, PATIENT = map(VALUES.index, ("absent", "hypothetical", "patient"))
FULL_STOP = ord(".")

# A character's bits: it is in an entity, one starts at it, one ends before it, one runs on into it.
COVERED, STARTS, ENDED, CONTINUES = 1, 2, 4, 8
# A lone entity between commas is taken for a list item up to this length. Longer ones are mostly statements.
LONGEST_ITEM = 4


class Scopes:
    """The cues of a batch, given the spans of its entities in the joined text."""

    def __init__(self, batch: Batch, rules: Rules, marks: Marks, starts: Ints, ends: Ints, breaks: Ints) -> None:
        """No scope crosses one of `breaks`, which are where notes and sections start."""
        self._table, self._starts, self._ends = rules.table, starts, ends
        self._breaks = np.append(breaks, len(marks))
        self._cover = _cover(starts, ends, len(marks))
        found = rules.find(batch)
        chosen = _choose_rules(*found, rules.rule_of, marks, self._cover, batch.offsets)
        cues = Matches(found.starts, found.ends, chosen).where(chosen >= 0).leftmost_longest()
        #: The phrases that count, with their rules as `terms`.
        self.cues = cues.where(rules.table[cues.terms, ROLE] != FALSE)
        #: What each cue says, as an index into VALUES.
        self.values = rules.table[self.cues.terms, VALUE]
        self._marks = marks.copy()
        self._cue_at, self._items = _refine(self._marks, batch.codes, self._cover, *self.cues, rules.table, self._breaks)

    def reaching(self, experiencer: bool, step: int) -> Ints:
        """For each entity, the cue of this kind and direction whose scope it is in, or -1."""
        text = self._marks, self._cover, self._cue_at, self._breaks
        held = _sweep(*text, *self.cues, self.values, self._table, experiencer, step)
        return held[self._starts if step > 0 else self._ends - 1]

    def in_same_item(self, cues: Ints) -> Marks:
        """Whether no punctuation or joining word parts each entity from its cue."""
        same: Marks = self._items[np.append(self.cues.starts, 0)[cues]] == self._items[self._starts]
        return same


@jit
def _cover(starts: Ints, ends: Ints, size: int) -> Marks:
    cover, furthest = np.zeros(size + 1, np.uint8), np.zeros(size + 1, np.int64)
    for index in range(len(starts)):
        cover[starts[index]] |= STARTS
        cover[ends[index]] |= ENDED
        furthest[starts[index]] = max(furthest[starts[index]], ends[index])
    end = 0
    for at in range(size):
        if at < end:
            cover[at] |= CONTINUES
        end = max(end, furthest[at])
        if at < end:
            cover[at] |= COVERED
    return cover


@jit
def _choose_rules(starts: Ints, ends: Ints, terms: Ints, rule_of: Ints, marks: Marks, cover: Marks, offsets: Ints) -> Ints:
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
        closes = after == offsets[note + 1] or marks[after] >= CLOSE
        rules[index] = rule_of[terms[index], OPENS * opens + CLOSES * closes]
        for at in range(starts[index] + 1, ends[index]):
            if cover[at] & (STARTS | ENDED):
                rules[index] = -1
    return rules


@jit
def _refine(
    marks: Marks, codes: Codes, cover: Marks, starts: Ints, ends: Ints, rules: Ints, table: Ints, breaks: Ints
) -> tuple[Ints, Ints]:
    """Corrects the marks that depend on their neighbours. Returns each character's cue and the number of its item."""
    cue_at, items = np.full(len(marks), -1, np.int64), np.zeros(len(marks) + 1, np.int64)
    for cue in range(len(starts)):
        for at in range(starts[cue], ends[cue]):
            cue_at[at] = cue
    item = 0
    for stretch in range(len(breaks) - 1):
        first, limit = breaks[stretch], breaks[stretch + 1]
        last, written = LINE, first - 1  # the last mark and place that are no space or quote
        for at in range(first, limit):
            mark = marks[at]
            if mark >= SPACE:
                follows = written >= first and cover[written] & COVERED != 0
                if codes[at] == FULL_STOP and last == DIGIT and at + 1 < limit and marks[at + 1] == DIGIT:
                    mark = DIGIT
                elif last == ITEM and mark in (LINE, COMMA):  # a wrapped line, or a slip
                    mark = QUOTE
                elif follows and (mark == COMMA or (codes[at] == FULL_STOP and last == TEXT)):
                    if _is_item(marks, cover, cue_at, rules, table, at + 1, limit):
                        mark = LIST_COMMA
                elif follows and mark == SPACE and at + 1 < limit and marks[at + 1] == TEXT and cue_at[at + 1] < 0:
                    mark = LIST_COMMA if _is_item(marks, cover, cue_at, rules, table, at + 1, limit) else COMMA
                marks[at] = mark
            if mark != SPACE and mark != QUOTE:
                last, written = mark, at
            if mark >= ITEM or (cue_at[at] >= 0 and table[rules[cue_at[at]], ROLE] == JOIN):
                item += 1
            items[at] = item
    return cue_at, items


@jit
def _is_item(marks: Marks, cover: Marks, cue_at: Ints, rules: Ints, table: Ints, at: int, limit: int) -> bool:
    """Whether what starts here is only an entity, of which nothing is said: the 呕吐 of 无恶心，呕吐，腹痛好转."""
    length = 0
    for _ in range(4 * LONGEST_ITEM):
        if at < limit and cover[at] & COVERED:
            length += 1
        elif at == limit or marks[at] >= ITEM or (length and marks[at] == SPACE):
            return 0 < length <= LONGEST_ITEM
        elif marks[at] != SPACE and marks[at] != QUOTE:
            role = table[rules[cue_at[at]], ROLE] if cue_at[at] >= 0 else FALSE
            return length > 0 and (role == CLOSER or role == JOIN)
        at += 1
    return False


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
        cue = outside_entity = -1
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
                if role == CUE and (values[here] >= PATIENT) == experiencer:
                    if table[rule, STEP] == step:
                        if cue >= 0 and values[cue] == HYPOTHETICAL and values[here] == ABSENT and not parted:
                            values[here] = HYPOTHETICAL  # 如无发热, 建议CT排除肺栓塞
                        cue, gap, fresh, parted = here, 0, True, False
                    elif step < 0 or mark >= SENTENCE:
                        cue = -1
                elif cue >= 0 and role == STOP and not (fresh and step > 0) and table[rule, ENDS] >> values[cue] & 1:
                    cue = -1
                elif cue >= 0 and role == JOIN and not fresh:
                    gap = 0
                    if table[rules[cue], SCOPE] == 0:
                        cue = -1
                elif mark >= SENTENCE:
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
                    if scope < min(mark, COMMA) - ITEM + 1 or (fresh and mark == ITEM and step > 0 and scope < 3):
                        cue = -1
                    gap, fresh, parted = 0, False, True
            elif cue >= 0 and mark <= DIGIT:
                gap, fresh = gap + 1, False
                if gap > table[rules[cue], REACH]:
                    cue = -1
            if covered and not cover[ahead] & CONTINUES:  # what is said inside an entity stays inside it
                cue, gap, fresh = outside_entity, 0, fresh and outside_entity == here
    return held
