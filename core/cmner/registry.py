"""Finds plugins through their entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, NamedTuple

from cmner.errors import CmnerError, unknown

if TYPE_CHECKING:
    from cmner.features import FeatureExtractor
    from cmner.recognizer import Recognizer

RECOGNIZERS = "cmner.recognizers"
FEATURES = "cmner.features"


class Listing(NamedTuple):
    name: str
    package: str
    summary: str


@cache
def installed(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in sorted(entry_points(group=group), key=lambda point: point.name)}


def recognizer(name: str) -> "type[Recognizer]":
    found: type[Recognizer] = _load(RECOGNIZERS, name)
    return found


def extractor(name: str) -> "type[FeatureExtractor]":
    found: type[FeatureExtractor] = _load(FEATURES, name)
    return found


def listing(group: str) -> list[Listing]:
    """Every plugin of a group. A broken one has its error as its summary."""
    rows = []
    for name, point in installed(group).items():
        try:
            summary = (_load(group, name).__doc__ or "").strip().partition("\n")[0]
        except CmnerError as error:
            summary = str(error)
        rows.append(Listing(name, point.dist.name if point.dist else "", summary))
    return rows


def _load(group: str, name: str) -> Any:
    from cmner.features import FeatureExtractor
    from cmner.recognizer import Recognizer

    kind, base = ("plugin", Recognizer) if group == RECOGNIZERS else ("feature", FeatureExtractor)
    if name not in installed(group):
        raise unknown(kind, name, installed(group))
    try:
        found = installed(group)[name].load()
    except Exception as error:
        raise CmnerError(f"the {kind} {name!r} is broken: {type(error).__name__}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise CmnerError(f"the {kind} {name!r} is broken: it is no subclass of cmner.{base.__name__}")
    return found
