"""Standard names and codes: which column a way of writing a thing belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

from cmner.folding import fold
from cmner.terms import Term, bundled_terms


class Column(NamedTuple):
    label: str
    name: str


class Names:
    """Gives each way of writing a thing its column."""

    def __init__(self, own: Sequence[Term]) -> None:
        self.codes: dict[Column, dict[str, None]] = {}
        self._columns: dict[tuple[str, str], Column] = {}
        self._cache: dict[tuple[str, str, str | None, str | None], Column] = {}
        self._bundled = {(term.label, fold(term.text)): term.name for term in reversed(bundled_terms())}
        self._own = {fold(term.text): term for term in own if term.name or term.code}
        for term in own:  # a standard name stands for itself
            if term.name:
                self._own.setdefault(fold(term.name), term)
        # Terms with a code and no name share the column of the first term with that code.
        self._coded = {(term.label, term.code): term.name or term.text for term in reversed(own)}

    def column(self, label: str, text: str, name: str | None = None, code: str | None = None) -> Column:
        key = label, text, name, code
        if key not in self._cache:
            name, code = self._standard(*key)
            column = self._cache[key] = self._columns.setdefault((label, fold(name)), Column(label, name))
            self.codes.setdefault(column, {}).update({code: None} if code else {})
        return self._cache[key]

    def _standard(self, label: str, text: str, name: str | None, code: str | None) -> tuple[str, str | None]:
        text = " ".join(text.split()) or text
        if name:
            term = self._own.get(fold(name))
            return name, code or (term.code if term else None)
        name = self._bundled.get((label, fold(text))) or text
        if term := self._own.get(fold(text)) or self._own.get(fold(name)):
            return term.name or self._coded[term.label, term.code], code or term.code
        return name, code
