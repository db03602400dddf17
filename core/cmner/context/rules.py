"""Compiles rule files into one matcher and the tables that the sweeps index."""

import re
from collections.abc import Sequence
from functools import cache
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Batch
from cmner.context import rulefile
from cmner.context.rulefile import BUNDLED, Assertion, Experiencer, Meaning, RuleFile, Scope, Section
from cmner.errors import CmnerError, unknown
from cmner.files import StrPath
from cmner.folding import fold_all
from cmner.matching import Matcher, Matches

VALUES: tuple[str, ...] = get_args(Assertion) + get_args(Experiencer)
SCOPES: tuple[str, ...] = get_args(Scope)

# The columns of `Rules.table`, and the roles that the first of them holds.
ROLE, VALUE, STEP, SCOPE, REACH, ENDS = range(6)
FALSE, FILLER, JOIN, CLOSER, STOP, CUE = range(6)
# The bits of a phrase's place, which index `Rules.rule_of`.
OPENS, CLOSES = 1, 2


class Rules:
    """The bundled rules, then each of these files. Of two rules for one phrase, the later holds."""

    def __init__(self, paths: Sequence[StrPath] = ()) -> None:
        #: Section 0 is the text under no heading.
        self.sections = [Section(name="")]
        self._meanings: list[Meaning] = []
        self._rows: list[tuple[int, ...]] = []
        self._words: dict[str, str] = {}
        self._phrases: dict[str, dict[int, int]] = {}
        self._headings: dict[str, int] = {}
        self._applies: dict[str, NDArray[np.bool_]] = {}
        for path in (BUNDLED, *paths):
            text = rulefile.read(path)
            try:
                self._add(rulefile.parse(text))
            except CmnerError as error:
                raise CmnerError(f"{path}: {error}") from None
        texts = list(self._phrases | self._headings)
        self._matcher = Matcher(texts)
        #: A row a rule.
        self.table = np.array(self._rows, np.int64)
        #: By matched text and place, its rule or -1.
        self.rule_of = np.full((len(texts), 4), -1, np.int64)
        for anchors in range(4):  # the more anchors, the later, so that the most specific rule holds
            found = np.array([self._phrases.get(text, {}).get(anchors, -1) for text in texts])
            for place in range(4):
                if place & anchors == anchors:
                    self.rule_of[found >= 0, place] = found[found >= 0]
        #: By matched text, the section that it heads or 0.
        self.section_of = np.array([self._headings.get(text, 0) for text in texts], np.int64)

    def find(self, batch: Batch) -> Matches:
        """Phrases and headings. The `type` feature and context share one search of a batch."""
        if self not in batch.shared:
            batch.shared[self] = self._matcher.find(batch)
        matches: Matches = batch.shared[self]
        return matches

    def applies(self, label: str) -> NDArray[np.bool_]:
        """Whether each rule, and then each section, bears on entities of this label."""
        if label not in self._applies:
            name = label.lower()
            self._applies[label] = np.array(
                [
                    name not in each.except_labels and (name in each.labels or not each.labels)
                    for each in (*self._meanings, *self.sections)
                ]
            )
        return self._applies[label]

    def _add(self, file: RuleFile) -> None:
        for name, pattern in file.words.items():
            self._words[name] = "|".join(self._expand([pattern]))
        for pattern in file.off:
            texts = [text for text, _ in self._anchored([pattern])]
            if not any(text in self._phrases or text in self._headings for text in texts):
                raise CmnerError(f"`off` names {pattern!r}, which no earlier rule has")
            for text in texts:
                self._phrases.pop(text, None)
                for spelling in _spaced(text):
                    self._headings.pop(spelling, None)
        plain = {FALSE: file.false_cues, FILLER: file.fillers, JOIN: file.joins, CLOSER: file.closers}
        for role, patterns in plain.items():
            self._add_rule(patterns, (role, 0, 0, 0, 0, 0), Meaning())
        for stop in file.stop:
            ends = sum(1 << VALUES.index(value) for value in set(stop.ends))
            self._add_rule(stop.phrases, (STOP, 0, 0, 0, 0, ends), Meaning())
        for cue in file.cue:
            value, step = VALUES.index(cue.assertion or cue.experiencer), 1 if cue.direction == "forward" else -1
            self._add_rule(cue.phrases, (CUE, value, step, SCOPES.index(cue.scope), cue.reach, 0), cue)
        for section in file.section:
            self._add_section(section)

    def _add_rule(self, patterns: list[str], row: tuple[int, ...], meaning: Meaning) -> None:
        for text, anchors in self._anchored(patterns):
            self._phrases.setdefault(text, {})[anchors] = len(self._rows)
        self._rows.append(row)
        self._expand_labels(meaning)
        self._meanings.append(meaning)

    def _add_section(self, section: Section) -> None:
        if not section.name.strip():
            raise CmnerError("a section needs a name")
        self._expand_labels(section)
        names = [known.name for known in self.sections]
        if section.name not in names:
            self.sections.append(section)
            names.append(section.name)
        elif section != Section(name=section.name, headings=section.headings):  # else it only adds headings
            self.sections[names.index(section.name)] = section
        for heading in fold_all([section.name, *self._expand(section.headings)]):
            self._headings.update(dict.fromkeys(_spaced(heading), names.index(section.name)))

    def _expand_labels(self, meaning: Meaning) -> None:
        meaning.labels = [label.lower() for label in self._expand(meaning.labels)]
        meaning.except_labels = [label.lower() for label in self._expand(meaning.except_labels)]

    def _anchored(self, patterns: list[str]) -> list[tuple[str, int]]:
        phrases = [
            (text.removeprefix("^").removesuffix("$"), OPENS * (text[0] == "^") + CLOSES * (text[-1] == "$"))
            for text in fold_all(self._expand(patterns))
        ]
        if not all(text for text, _ in phrases):
            raise CmnerError("a phrase is only an anchor")
        return phrases

    def _expand(self, patterns: list[str]) -> list[str]:
        """Every text that the patterns stand for: `|` parts choices, `{}` groups them, `<name>` is a word list."""
        expanded = []
        for pattern in patterns:
            texts = rulefile.choices(re.sub(r"<(\w+)>", self._word_list, pattern))
            if not all(texts):
                raise CmnerError(f"the pattern {pattern!r} allows an empty phrase")
            expanded += texts
        return expanded

    def _word_list(self, reference: re.Match[str]) -> str:
        if reference[1] not in self._words:
            raise unknown("word list", reference[1], self._words)
        return "{" + self._words[reference[1]] + "}"


@cache
def bundled_rules() -> Rules:
    return Rules()


def _spaced(heading: str) -> list[str]:
    """Forms pad short headings to one width: 主  诉, 体 格 检 查."""
    return [(" " * width).join(heading) for width in range({2: 5, 3: 3, 4: 3}.get(len(heading), 1))]
