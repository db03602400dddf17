"""Highlighted notes and their entities, for a terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from cmner.document import Document, Entity
from cmner.formats.highlight import Palette, facts, qualifiers, runs
from cmner.terminal import printable

_COLOURS = ("dark_orange3", "dodger_blue2", "red", "magenta", "medium_purple", "green", "yellow4", "cyan", "deep_pink3")
_STYLES = {"absent": "strike", "possible": "italic", "hypothetical": "italic"}
_OPTIONAL = ("score", "assertion", "experiencer", "section", "cue", "name", "code")


def _style(entity: Entity, palette: Palette) -> str:
    return f"{_COLOURS[palette[entity.label]]} {_STYLES.get(entity.assertion or '', 'bold underline')}"


def _highlighted(document: Document, palette: Palette) -> Text:
    text = Text()
    for run in runs(document):
        text.append(printable(run.text.replace("\r\n", "\n")), _style(run.entity, palette) if run.entity else "")
        for entity in run.ending:
            if words := qualifiers(entity):  # in words too, for terminals and eyes that miss the style
                text.append(printable(f"[{', '.join(words)}]"), "dim")
    return text


def _table(entities: list[Entity], palette: Palette) -> Table:
    # A column that says nothing would only squeeze the others.
    usual = (None, "patient")
    names = [name for name in _OPTIONAL if any(getattr(e, name) not in (*usual, e.text) for e in entities)]
    columns = [Column(name, overflow="fold") for name in ("text", "label", "span", *names)]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for entity in entities:
        values = (getattr(entity, name) for name in names)
        cells = [f"{value:.2f}" if isinstance(value, float) else printable(str(value or "")) for value in values]
        text = Text(printable(entity.text), _style(entity, palette))
        table.add_row(text, printable(entity.label), f"{entity.start}-{entity.end}", *cells)
    return table


def show(documents: Iterable[Document]) -> None:
    console, palette = Console(markup=False, highlight=False, emoji=False), Palette()
    for document in documents:
        if heading := " · ".join(filter(None, [document.id, *facts(document)])):
            console.rule(Text(printable(heading), "bold"), align="left", style="dim")
        # The terminal wraps: rich would break lines at spaces, of which Chinese has few.
        console.print(_highlighted(document, palette), soft_wrap=True, end="\n\n")
        console.print(_table(document.entities, palette) if document.entities else Text("No entities.", "dim"))
        console.print()
