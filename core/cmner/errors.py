"""What cmner tells its users. No message ever quotes a note."""

import logging
import warnings
from collections.abc import Iterable

log = logging.getLogger("cmner")


class CmnerError(Exception):
    """A fault that the user can fix, said in one message."""


class CmnerWarning(UserWarning):
    """Something that the user should know, though the work goes on."""


def warn(message: str) -> None:
    warnings.warn(message, CmnerWarning, stacklevel=2)


def unknown(kind: str, name: str, known: Iterable[str]) -> CmnerError:
    return CmnerError(f"unknown {kind} {name!r}; the known ones are: {', '.join(sorted(known)) or 'none'}")


def missing_extra(what: str, extra: str) -> CmnerError:
    return CmnerError(f'{what} needs the [{extra}] extra: in cmner\'s source folder, run pip install ".[{extra}]"')
