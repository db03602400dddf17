"""A job on a folder of shards: each worker reads a shard and writes its results, and this process only gathers them."""

import hashlib
import os
import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from cmner import progress
from cmner.document import Document
from cmner.errors import CmnerError, CmnerWarning, log, warn
from cmner.files import StrPath, sha256, staged
from cmner.formats import read, write
from cmner.formats.reader import note_files
from cmner.formats.targets import MARK, Inputs, check_folder
from cmner.scale.engines import Engine
from cmner.scale.tally import Tally
from cmner.scale.worker import messages
from cmner.scale.workspace import Workspace, publish

if TYPE_CHECKING:
    from cmner.model import Model

_SUFFIXES = {"ccks2019": "jsonl", "doccano": "jsonl", "cmeee": "json", "label-studio": "json"}


class Receipt(msgspec.Struct):
    """Written after a shard's results, so it vouches for them."""

    key: str
    tally: Tally
    warnings: list[str] = []
    #: None if the shard couldn't be read.
    size: int | None = None
    reused: bool = False


@dataclass(frozen=True)
class ShardTask:
    source: Path
    saved: Path
    fingerprint: bytes
    format: str
    reading: Mapping[str, Any]

    def __call__(self, model: "Model", name: bytes) -> bytes:
        if not (self.source.is_dir() and self.saved.is_dir()):
            raise CmnerError(
                f"a worker can't see {self.source} or {self.saved.parent}. A folder as output needs a disk that all "
                "workers share, at the same path and as the same user; a file as output doesn't"
            )
        shard = self.source / os.fsdecode(name)
        try:
            key = hashlib.sha256(self.fingerprint + sha256(shard).encode() + name).hexdigest()
        except OSError as error:
            return msgspec.msgpack.encode(Receipt("", Tally(0, 1, [f"{shard}: {error.strerror}"])))
        return msgspec.msgpack.encode(self._earlier(key) or self._extract(model, shard, key))

    def _earlier(self, key: str) -> Receipt | None:
        with suppress(OSError, msgspec.DecodeError):
            receipt = msgspec.msgpack.decode((self.saved / f"{key}.receipt").read_bytes(), type=Receipt)
            if (self.saved / key).stat().st_size == receipt.size:
                return msgspec.structs.replace(receipt, reused=True)
        return None

    def _extract(self, model: "Model", shard: Path, key: str) -> Receipt:
        tally = Tally()
        notes = read(shard, root=self.source, annotations=False, on_error=tally.fault, **self.reading)
        with warnings.catch_warnings(record=True, action="always", category=CmnerWarning) as said:
            write(model.stream(_counted(notes, tally)), self.saved / key, format=self.format)
        size = (self.saved / key).stat().st_size if tally.notes or not tally.unreadable else None
        receipt = Receipt(key, tally, messages(said), size)
        if not tally.unreadable:  # a fault may pass, so such a shard is tried again
            with staged(self.saved / f"{key}.receipt") as new:
                new.write_bytes(msgspec.msgpack.encode(receipt))
        return receipt


def _counted(notes: Iterable[Document], tally: Tally) -> Iterator[Document]:
    try:
        for note in notes:
            tally.notes += 1
            yield note
    except CmnerError as error:  # one broken shard doesn't stop the others
        tally.fault(error)


def extract_archive(
    engine: Engine, source: str, output: StrPath, format: str, inputs: Inputs, reading: Mapping[str, Any], tally: Tally
) -> None:
    check_folder(output, inputs, _listing)
    names = note_files(source)
    space = Workspace(output)
    with space.held():
        task = ShardTask(Path(source).resolve(), space.saved, engine.fingerprint(format, reading), format, reading)
        made = space.draft / "output"
        made.mkdir()
        reused = 0
        said: set[str] = set()
        with (
            closing(engine.run(task, map(os.fsencode, names), shards=True)) as results,
            progress.task("Shards", len(names)) as advance,
        ):
            for name, result in zip(_output_names(names, format), results, strict=True):
                receipt = msgspec.msgpack.decode(result, type=Receipt)
                if receipt.size is not None:
                    _link(space.saved / receipt.key, made / name)
                    space.advanced()
                for message in sorted(set(receipt.warnings) - said):
                    warn(message)
                said.update(receipt.warnings)
                tally.add(receipt.tally)
                tally.report()
                reused += receipt.reused
                advance(1)
        if reused:
            log.info(f"Resumed: {reused:,} of {len(names):,} shards were done earlier")
        (made / MARK).write_text(_listing(made), "ascii")
        check_folder(target := tally.target(output), inputs, _listing)
        publish(made, target)
        tally.check(output)  # a long job's progress stays, so that only the mended shards are done again


def _output_names(names: Sequence[str], format: str) -> list[Path]:
    """`a.csv` gives `a.jsonl` or, where two shards would get one name, `a.csv.jsonl`."""
    suffix = "." + _SUFFIXES.get(format, format)
    short = [Path(name).with_suffix(suffix) for name in names]
    return short if len({str(path).casefold() for path in short}) == len(names) else [Path(n + suffix) for n in names]


def _link(result: Path, path: Path) -> None:
    """The result stays where a later run looks for it until the whole folder is in place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.hardlink_to(result)
    except OSError:
        shutil.copyfile(result, path)


def _listing(folder: Path) -> str:
    """A hash of the files' names and sizes. An archive's results are too many to read again."""
    total = hashlib.sha256()
    for file in sorted(folder.rglob("*")):
        if file.is_file() and file != folder / MARK:
            total.update(b"%b\0%d\0" % (os.fsencode(file.relative_to(folder)), file.stat().st_size))
    return total.hexdigest()
