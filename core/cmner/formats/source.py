"""What every reader is given: the user's choices, a file, and a place to note what was left out."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from cmner.document import Document
from cmner.errors import CmnerError, warn

#: A reader gives a fault in place of a record, so that its caller can choose to go on.
Records = Iterator[Document | CmnerError]

SHOWN = 5


@dataclass(frozen=True)
class Choices:
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    #: A field of `Document`, and the column that the user named for it.
    columns: Mapping[str, str] = field(default_factory=dict)
    annotated: bool = False
    annotations: bool = True


def readable(name: str) -> str:
    """A file's name as text that can be written. Unpacking a zip from Windows leaves names that aren't UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


class Remarks:
    """Counts what is left out or changed, and keeps the first few places of each kind."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.places: defaultdict[str, list[str]] = defaultdict(list)
        self.good_annotations = 0

    def add(self, what: str, place: str = "", count: int = 1) -> None:
        if count:
            self.counts[what] += count
            if place and len(self.places[what]) < SHOWN:
                self.places[what].append(place)

    def describe(self, what: str) -> str:
        places, count = self.places[what], self.counts[what]
        more = "; …" if count > len(places) else ""
        return f"{what}: {count:,}" + (f" ({'; '.join(places)}{more})" if places else "")

    def report(self) -> None:
        for what in self.counts:
            warn(self.describe(what))


@dataclass
class Source:
    """One file. `path` names it in messages, and `name` in the ids of notes that have none."""

    path: str
    name: str
    choices: Choices
    remarks: Remarks
    unit: str = "line"
    count: int = 0
    #: Gives the id of the note at a line, where a file's name and a count wouldn't serve.
    make_id: Callable[[int], str] | None = None

    def place(self, line: int | None) -> str:
        return self.path if line is None else f"{self.path}, {self.unit} {line}"

    def fault(self, line: int | None, message: object) -> CmnerError:
        return CmnerError(f"{self.place(line)}: {message}")

    def note(self, line: int | None, build: Callable[..., Document], *arguments: Any) -> Document | CmnerError:
        """Builds the next note, or says where and why it can't."""
        self.count += 1
        try:
            document = build(*arguments)
        except (CmnerError, msgspec.ValidationError) as error:
            return self.fault(line, error)
        if document.id is None:
            if line is None:
                document.id = readable(self.name).removesuffix(".txt")
            else:
                document.id = self.make_id(line) if self.make_id else f"{readable(self.name)}:{self.count}"
        return document
