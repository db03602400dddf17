"""What runs wherever the work is done: in this process, in a local worker or on a Ray node."""

import traceback
import warnings
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from cmner.errors import CmnerError, CmnerWarning, warn

if TYPE_CHECKING:
    from cmner.model import Model

#: Items and results are bytes, which cross between processes as a plain copy.
Task = Callable[["Model", bytes], bytes]


class Reply(NamedTuple):
    """A fault travels as a message, since an exception would carry note text into logs and tracebacks."""

    result: bytes
    warnings: list[str]
    fault: str | None


class Worker:
    def __init__(self, load: Callable[[], "Model"], task: Task) -> None:
        self._model, self._task = cache(load), task

    def __call__(self, item: bytes | None) -> Reply:
        """With no item, it only loads the model."""
        result, fault = b"", None
        with warnings.catch_warnings(record=True, action="always", category=CmnerWarning) as said:
            try:
                model = self._model()
                if item is not None:
                    result = self._task(model, item)
            except Exception as error:
                fault = _describe(error)
        return Reply(result, messages(said), fault)


def messages(said: list[warnings.WarningMessage]) -> list[str]:
    """cmner's own warnings. Another library's might quote a note."""
    return [str(warning.message) for warning in said if issubclass(warning.category, CmnerWarning)]


def _describe(error: Exception) -> str:
    if isinstance(error, CmnerError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"extraction failed with {type(error).__name__} at {place.filename}, line {place.lineno}. "
        "Its message may quote a note; to see it, call model.extract() from Python"
    )


def receive(reply: Reply, said: set[str]) -> bytes:
    """The result, once the warnings that haven't been `said` are passed on."""
    for message in reply.warnings:
        if message not in said:
            said.add(message)
            warn(message)
    if reply.fault is not None:
        raise CmnerError(reply.fault)
    return reply.result
