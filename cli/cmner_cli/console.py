"""Tables on standard output; progress, warnings and errors on standard error."""

import json
import logging
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from cmner import progress
from cmner.errors import CmnerWarning, log
from cmner.terminal import printable

if TYPE_CHECKING:
    from rich.console import Console

LOG_INTERVAL = 30


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    # Markup is off because labels, ids and file names are the user's text. A pipe has no width to squeeze tables into.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say(message: str, style: str = "") -> None:
    console(stderr=True).print(printable(message), style=style, soft_wrap=True)


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """The columns after the first `text_columns` hold numbers, and align right."""
    from rich import box
    from rich.table import Column, Table

    columns = [
        Column(printable(name), justify="left" if index < text_columns else "right", overflow="fold")
        for index, name in enumerate(header)
    ]
    table = Table(*columns, title=printable(title), title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    console().print(table)


def show_json(value: Any) -> None:
    sys.stdout.buffer.write(json.dumps(value, ensure_ascii=False, indent=2).encode() + b"\n")


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[progress.Advance]:
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

    count = TextColumn("{task.percentage:.0f}%" if total else "{task.completed:,.0f}")
    columns = TextColumn("{task.description}", markup=False), BarColumn(), count, TimeElapsedColumn()
    with Progress(
        *columns, TimeRemainingColumn(), console=console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda steps: bar.advance(task, steps)


@contextmanager
def _lines(description: str, total: float | None) -> Iterator[progress.Advance]:
    started = shown = time.monotonic()
    done = 0.0

    def advance(steps: float) -> None:
        nonlocal done, shown
        done += steps
        if done and time.monotonic() - shown > LOG_INTERVAL:
            shown = time.monotonic()
            if total:
                left = (shown - started) * (total - done) / done
                say(f"{description}: {done / total:.0%}, about {left / 60:.1f} min left")
            else:
                say(f"{description}: {done:,.0f}")

    yield advance


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "dim")


@contextmanager
def messages() -> Iterator[None]:
    """Shows the core's progress, remarks and warnings while a command runs."""
    handler = _Handler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    progress.display.set(_bar if sys.stderr.isatty() else _lines)
    said: set[str] = set()

    def show_once(message: Warning | str, *where: Any, **more: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(f"Warning: {message}", "yellow")

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", CmnerWarning)
            warnings.showwarning = show_once
            yield
    finally:
        log.removeHandler(handler)
