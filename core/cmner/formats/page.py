"""One self-contained HTML page of highlighted notes."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from html import escape
from importlib.resources import files
from operator import attrgetter
from typing import IO

from cmner.document import Document, Entity
from cmner.formats.highlight import Palette, facts, qualifiers, runs
from cmner.terminal import printable

_DETAILS = ("score", "assertion", "experiencer", "section", "cue", "name", "code")
_MARKED = {"absent", "possible", "hypothetical", "allergy", "family"}


def highlight_css() -> str:
    """The styles of what `highlighted` gives."""
    return files(__package__).joinpath("highlight.css").read_text("utf-8")


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    text = "" if value is None else str(value)
    return escape(text if text.isprintable() else printable(text.replace("\r\n", "\n").replace("\r", "\n")))


def _classes(entity: Entity, palette: Palette) -> str:
    return " ".join([f"c{palette[entity.label]}", *(word for word in qualifiers(entity) if word in _MARKED)])


def highlighted(document: Document, palette: Palette) -> str:
    """A note's text as HTML. Labels are drawn from attributes, so that searching and copying see only the note."""
    parts = []
    for run in runs(document):
        if run.entity is None:
            parts.append(_shown(run.text))
            continue
        nested = " nested" * (run.depth > 1)
        parts.append(f'<mark class="{_classes(run.entity, palette)}{nested}">{_shown(run.text)}</mark>')
        for entity in run.ending:
            tag = _shown(" · ".join([entity.label, *qualifiers(entity)]))
            parts.append(f'<span class="tag {_classes(entity, palette)}" data-tag="{tag}"></span>')
    return f'<p class="note" lang="zh-Hans">{"".join(parts)}</p>'


@lru_cache(4096, typed=True)
def _cell(value: object) -> str:
    return f"<td>{_shown(value)}</td>"


def _table(entities: list[Entity]) -> str:
    names = ["text", "label", "start", "end"]
    names += [name for name in _DETAILS if any(getattr(entity, name) is not None for entity in entities)]
    header = "".join(f"<th>{name}</th>" for name in names)
    rows = ("".join(map(_cell, row)) for row in map(attrgetter(*names), entities))
    return f"<table><tr>{header}</tr>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def write(documents: Iterable[Document], stream: IO[bytes]) -> None:
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    top, bottom = template.replace("/* highlight.css */", highlight_css()).split("<!-- notes -->")
    stream.write(top.encode())
    palette, labels = Palette(), Counter[str]()
    notes = without = 0
    for notes, document in enumerate(documents, 1):
        labels.update(entity.label for entity in document.entities)
        without += not document.entities
        heading = f"<h2>{_shown(document.id or notes)} <small>{_shown(' · '.join(facts(document)))}</small></h2>"
        found = '<p class="none">No entities</p>'
        if document.entities:
            summary = _counted(len(document.entities), "entity", "entities")
            found = f"<details><summary>{summary}</summary>{_table(document.entities)}</details>"
        stream.write(f"<article>{heading}{highlighted(document, palette)}{found}</article>\n".encode())
    # The totals are known only now. The page's layout lifts them to the top.
    totals = f"{_counted(labels.total(), 'entity', 'entities')} in {_counted(notes, 'note', 'notes')}"
    totals += f"; {without:,} without any" * bool(without)
    key = " ".join(
        f'<span class="key c{palette[name]}">{_shown(name)} {n:,}</span>' for name, n in labels.most_common()
    )
    stream.write(bottom.replace("<!-- totals -->", f"<h1>{totals}</h1><p>{key}</p>").encode())
