from collections.abc import Sequence
from typing import Annotated

import typer

from cmner_cli.console import show_json, show_table
from cmner_cli.reading import Reading, with_reading
from cmner_cli.scores import Json, by_name, show

SHOWN = 20


@with_reading
def check(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="Annotated files or folders, each a split.")],
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Count a corpus, and find inconsistent labels, duplicates and leaks."""
    from cmner import checking

    found = checking.check({name: list(reading.read(path, annotated=True)) for name, path in by_name(data).items()})
    if as_json:
        show_json(found.to_dict())
        return
    from cmner.reports import tables

    show(tables.corpus("split", found.splits))
    show(tables.corpus("type", found.types))
    _show(
        "Mentions marked in different ways",
        ["Mention", "Marked as", "First at"],
        [
            [each.mention, _lines(each.markings), _lines([marking.first for marking in each.markings])]
            for each in found.inconsistent
        ],
    )
    _show("Spans with white space at an edge", ["Where"], [[place] for place in found.white_space])
    _show("Entities marked twice", ["Where"], [[place] for place in found.duplicate_entities])
    _show(
        "Notes that occur more than once in a split",
        ["Where", "Their entities"],
        [[_lines(each.places), "agree" if each.same_entities else "differ"] for each in found.duplicate_notes],
    )
    if len(data) > 1:
        _show("Leaks between splits", ["What"], [[leak] for leak in found.leaks])


def _show(title: str, header: list[str], rows: Sequence[Sequence[object]]) -> None:
    more = f" (the first {SHOWN}; --json has all)" if len(rows) > SHOWN else ""
    print(f"{title}: {f'{len(rows):,}' if rows else 'none'}{more}")
    if rows:
        show_table("", header, rows[:SHOWN], len(header))


def _lines(items: Sequence[object]) -> str:
    return "\n".join(map(str, [*items[:SHOWN], *["…"] * (len(items) > SHOWN)]))
