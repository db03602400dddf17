"""A plugin's options: one dataclass gives `--set`, the help and the manifest."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from cmner.errors import CmnerError, unknown

T = TypeVar("T")


def option(default: T, help: str) -> T:
    """A dataclass field with the line that `cmner plugins NAME` shows for it."""
    return dataclasses.field(default=default, metadata={"help": help})


def names(options: type) -> list[str]:
    return [field.name for field in dataclasses.fields(options)]


def parse_settings(settings: Iterable[str]) -> dict[str, str]:
    """Reads `key=value` pairs."""
    parsed = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise CmnerError(f"--set takes key=value, not {setting!r}")
        parsed[key.strip()] = value
    return parsed


def split_names(value: str | Iterable[str]) -> tuple[str, ...]:
    """Reads `a,b` as two names and `none` as no name."""
    parts = value.replace("，", ",").split(",") if isinstance(value, str) else value
    return tuple(dict.fromkeys(name for part in parts if (name := part.strip()) not in ("", "none")))


def convert(options: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Checks values, typed or as text, against the dataclass's fields."""
    hints = get_type_hints(options, include_extras=True)
    converted = {}
    for key, value in values.items():
        if key not in names(options):
            raise unknown("option", key, names(options))
        hint = hints[key]
        if isinstance(value, str) and any(get_origin(kind) is tuple for kind in (hint, *get_args(hint))):
            value = split_names(value)
        elif hasattr(value, "__fspath__"):
            value = str(value)
        try:
            converted[key] = msgspec.convert(value, hint, strict=False)
        except msgspec.ValidationError as error:
            help = options.__dataclass_fields__[key].metadata.get("help", "")  # type: ignore[attr-defined]
            raise CmnerError(f"option {key}={value}: {error}. {help}".strip()) from None
    return converted


def describe(options: Any) -> list[tuple[str, str, str]]:
    """Each option's name, its value as `--set` takes it, and its help."""
    rows = []
    for field in dataclasses.fields(options):
        value = getattr(options, field.name)
        shown = (",".join(map(str, value)) or "none") if isinstance(value, tuple) else str(value)
        rows.append((field.name, "" if value is None else shown, field.metadata.get("help", "")))
    return rows
