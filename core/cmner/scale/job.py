"""Checks what was asked for, and starts the right kind of job."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from cmner.document import Document
from cmner.errors import CmnerError
from cmner.files import StrPath
from cmner.formats import read
from cmner.formats.folders import as_paths
from cmner.formats.targets import is_stream
from cmner.formats.writer import output_format
from cmner.scale.archive import extract_archive
from cmner.scale.engines import choose
from cmner.scale.recipe import Recipe
from cmner.scale.stream import Stream
from cmner.scale.tally import Tally


def extract_files(
    notes: StrPath | Iterable[StrPath],
    output: StrPath | None = None,
    *,
    texts: Sequence[str] = (),
    to: str | None = None,
    model: StrPath | None = None,
    plugin: str | None = None,
    settings: Mapping[str, Any] | None = None,
    terms: StrPath | None = None,
    context: bool = True,
    rules: Sequence[StrPath] = (),
    device: str = "auto",
    workers: int | None = None,
    engine: str = "local",
    address: str | None = None,
    **reading: Any,
) -> int:
    """What `cmner extract` does. Other keywords are `cmner.read`'s. Returns the number of notes.

    If a record can't be read, the rest are done and written under another name, and a CmnerError is raised.
    """
    if plugin and model:
        raise CmnerError("give --model or --plugin, not both")
    if settings and not plugin:
        raise CmnerError("--set goes with --plugin; a saved model keeps its own options")
    paths, tally = as_paths(notes), Tally()
    # This checks the paths and options at once, and reads later.
    documents = chain(map(Document, texts), read(paths, annotations=False, on_error=tally.fault, **reading))
    recipe = Recipe(model, plugin, settings or {}, terms, context, as_paths(rules), device)
    chosen = choose(recipe, engine, workers, address, paths)
    inputs = [*paths, *(file for file in recipe.files if Path(file).is_file()), *filter(None, [model])]
    from_folder = len(paths) == 1 and not texts and Path(paths[0]).is_dir()

    if output is None or is_stream(output):
        bar = bool(paths) and not sys.stdout.isatty()  # results on the terminal show their own progress
        Stream(chosen, documents, output_format(output, to), tally).to_pipe(output, inputs, bar)
    elif _names_folder(output, from_folder) and (format := output_format(output, to or "jsonl")) != "brat":
        if not from_folder:
            raise CmnerError(f"{output} is a folder, which needs one folder of shards as the input; name a file")
        extract_archive(chosen, paths[0], output, format, inputs, reading, tally)
    else:
        Stream(chosen, documents, output_format(output, to), tally).to_file(output, inputs, bar=bool(paths))
    return tally.notes


def _names_folder(output: StrPath, from_folder: bool) -> bool:
    path = Path(output)
    return path.is_dir() or os.fspath(output).endswith(("/", os.sep)) or (from_folder and not path.suffix)
