"""Finds the section headings of a note."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cmner.batch import Batch, Ints
from cmner.context.marks import CLOSE, COLON, DIGIT, LINE, OPEN, SENTENCE, SPACE, TEXT, Marks, marks_of
from cmner.context.rules import Rules, bundled_rules
from cmner.folding import Codes
from cmner.jit import jit

# An unknown heading has at most this many characters.
LONGEST_HEADING = 8
CR, LF = map(ord, "\r\n")


class Sections(NamedTuple):
    """The stretches of a batch's text, in order. Each lasts until the next starts, and its heading ends at `ends`."""

    starts: Ints
    ends: Ints
    #: Indices into `Rules.sections`.
    kinds: Ints

    def at(self, positions: Ints) -> Ints:
        return np.searchsorted(self.starts, positions, side="right") - 1


def find_sections(batch: Batch, rules: Rules, marks: Marks) -> Sections:
    matches = rules.find(batch)
    starts, ends, terms = matches.where(rules.section_of[matches.terms] > 0).leftmost_longest()
    brief = np.array([section.brief for section in rules.sections], np.int64)
    return Sections(*_stretches(starts, ends, rules.section_of[terms], brief, marks, batch.codes, batch.offsets))


def section_types(batch: Batch) -> tuple[Ints, Sequence[str]]:
    """For each character an index into the document types that headings imply. The type is "" under no such heading."""
    rules = bundled_rules()
    values = sorted({section.type for section in rules.sections})
    types = np.array([values.index(section.type) for section in rules.sections], np.int64)
    found = find_sections(batch, rules, marks_of(batch))
    return np.repeat(types[found.kinds], np.diff(found.starts, append=len(batch.codes))), values


@jit
def _stretches(
    starts: Ints, ends: Ints, kinds: Ints, brief: Ints, marks: Marks, codes: Codes, offsets: Ints
) -> tuple[Ints, Ints, Ints]:
    found = np.zeros((3, 2 * len(starts) + len(offsets)), np.int64)
    count = index = 0
    for note in range(len(offsets) - 1):
        first, limit = offsets[note], offsets[note + 1]
        found[0, count] = found[1, count] = first
        count += 1
        while True:
            more = index < len(starts) and starts[index] < limit
            if more and not _is_heading(marks, starts[index], ends[index], first, limit):
                index += 1
                continue
            if brief[found[2, count - 1]]:
                until = starts[index] if more else limit
                end = _paragraph_end(marks, codes, found[1, count - 1], until)
                if end < until:
                    found[0, count] = found[1, count] = end
                    count += 1
            if not more:
                break
            found[0, count], found[1, count], found[2, count] = starts[index], ends[index], kinds[index]
            count += 1
            index += 1
    return found[0, :count], found[1, :count], found[2, :count]


@jit
def _is_heading(marks: Marks, start: int, end: int, first: int, limit: int) -> bool:
    """No word leads into it, and a colon, brackets, the end of the line or white space set it off."""
    before = marks[start - 1] if start > first else LINE
    if before == TEXT:
        return False
    at = end
    while at < limit and marks[at] == SPACE:
        at += 1
    after = marks[at] if at < limit else LINE
    if after == COLON or (before == OPEN and after == CLOSE):
        return True
    return after == LINE or (at > end and (before == SPACE or before >= SENTENCE))


@jit
def _paragraph_end(marks: Marks, codes: Codes, start: int, limit: int) -> int:
    """The start of the first line, after some text, that follows a blank line or has a heading of its own."""
    written = False
    breaks = 0
    line = -1
    for at in range(start, limit):
        mark = marks[at]
        if mark == LINE:
            breaks += 0 if codes[at] == LF and codes[at - 1] == CR else 1
            line = at + 1 if written else -1
        elif mark == COLON and line >= 0 and at - line <= LONGEST_HEADING:
            return line
        elif mark != SPACE:
            if written and breaks > 1:
                return line
            if mark != TEXT:
                line = -1
            written = written or mark <= DIGIT
            breaks = 0
    return limit
