"""The options of every command that reads notes.

@with_reading
def check(data: list[str], reading: Reading) -> None:
    documents = reading.read(data, annotated=True)
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from cmner.document import Document
    from cmner.files import StrPath

_FORMATS = (
    "jsonl, ccks2019, ccks2017, cmeee, cluener, conll, brat, doccano, label-studio, csv, xlsx, parquet, text, lines"
)


def _column(what: str) -> Any:
    return typer.Option(metavar="NAME", help=f"The column of {what}, if not found by its name.")


@dataclass(frozen=True)
class Reading:
    format: Annotated[
        str | None, typer.Option("--from", metavar="FORMAT", help=f"The input's format, if not recognised: {_FORMATS}.")
    ] = None
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The input's encoding, if not UTF-8, GB18030 or UTF-16.")
    ] = None
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet, by name or number.")] = None
    text_column: Annotated[str | None, _column("the note's text")] = None
    id_column: Annotated[str | None, _column("the note's id")] = None
    patient_column: Annotated[str | None, _column("the patient's id")] = None
    encounter_column: Annotated[str | None, _column("the stay's or visit's id")] = None
    date_column: Annotated[str | None, _column("the note's date")] = None
    type_column: Annotated[str | None, _column("the document type")] = None

    def read(self, paths: "StrPath | Iterable[StrPath]", **more: Any) -> "Iterator[Document]":
        """`cmner.read` with these options, and any more of its own."""
        from cmner.formats import read

        return read(paths, **asdict(self) | more)


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the fields of `Reading` in place of the command's parameter `reading`."""
    signature = inspect.signature(command, eval_str=True)
    own = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    # Renamed, so that a command may have a `format` of its own.
    fields = inspect.signature(Reading).parameters
    added = [
        field.replace(name="from_" if name == "format" else name, kind=field.KEYWORD_ONLY)
        for name, field in fields.items()
    ]

    @wraps(command)
    def run(**arguments: Any) -> None:
        reading = Reading(*(arguments.pop(parameter.name) for parameter in added))
        command(reading=reading, **arguments)

    run.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return run
