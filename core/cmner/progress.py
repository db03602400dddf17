"""Lets long work report its progress without knowing who shows it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: float | None) -> Iterator[Advance]:
    yield lambda steps: None


display: ContextVar[Display] = ContextVar("display", default=_silent)


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Use as `with task("Training", 100) as advance: advance(1)`."""
    return display.get()(description, total)
