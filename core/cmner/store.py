"""The saved-model folder: a JSON manifest and the data files that it has checksums of."""

from collections.abc import Callable, Iterable
from importlib import resources
from pathlib import Path
from typing import Any

import msgspec

from cmner.errors import CmnerError
from cmner.files import StrPath, sha256, staged

MANIFEST = "manifest.json"
FORMAT = "cmner-model"
FORMAT_VERSION = 1


class Header(msgspec.Struct):
    """What every version of the manifest has."""

    format: str = ""
    format_version: int = 0
    plugin: str = ""
    files: dict[str, str] = {}


class Training(msgspec.Struct):
    notes: int = 0
    dev_notes: int = 0
    checksum: str | None = None
    seconds: float = 0.0
    #: For each label, which of ? and + the training notes have inside an entity.
    kept_whole: dict[str, str] = {}


class Manifest(Header, kw_only=True):
    options: dict[str, Any]
    labels: list[str]
    versions: dict[str, str]
    training: Training
    details: dict[str, Any]


def bundled_model() -> Path:
    return Path(str(resources.files("cmner_starter") / "model"))


def check_target(target: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuses a place where saving would destroy anything but a model. Call it before long training."""
    folder = Path(target)
    for source in inputs:
        if folder.resolve().is_relative_to(Path(source).resolve()):
            raise CmnerError(f"{folder} is, or lies in, the input {source}; choose another folder")
    if not folder.exists():
        if not next(parent for parent in folder.resolve().parents if parent.exists()).is_dir():
            raise CmnerError(f"{folder} can't be made: a file is in its path")
    elif not folder.is_dir() or any(folder.iterdir()):
        try:
            header = read_header(folder)
        except CmnerError:
            raise CmnerError(f"{folder} exists and is not a cmner model, so it won't be replaced") from None
        if others := sorted(set(_files(folder)) - set(header.files) - {".DS_Store", "Thumbs.db"}):
            raise CmnerError(f"{folder} holds {others[0]}, which is not the model's, so it won't be replaced")


def save(target: StrPath, manifest: Manifest, write_data: Callable[[Path], None]) -> None:
    check_target(target)
    with staged(target) as folder:
        folder.mkdir(mode=0o700)  # a model holds fragments of its training notes
        write_data(folder)
        files = {name: sha256(folder / name) for name in _files(folder)}
        manifest = msgspec.structs.replace(manifest, format=FORMAT, format_version=FORMAT_VERSION, files=files)
        (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a model whose files are all there, unchanged."""
    header = read_header(folder)
    if header.format_version != FORMAT_VERSION:
        raise CmnerError(
            f"{folder} has model format {header.format_version}, and this cmner reads {FORMAT_VERSION}: upgrade cmner"
        )
    present = set(_files(folder))
    for name, expected in header.files.items():
        if name not in present:
            raise CmnerError(f"{folder} is damaged: {name} is missing")
        if sha256(folder / name) != expected:
            raise CmnerError(f"{folder} is damaged: {name} is cut short or changed")
    try:
        return msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except msgspec.DecodeError as error:
        raise CmnerError(f"{folder} is damaged: {MANIFEST}: {error}") from None


def read_header(folder: Path) -> Header:
    if not (folder / MANIFEST).is_file():
        reason = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise CmnerError(f"{folder} is not a cmner model: {reason}")
    try:
        header = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CmnerError(f"{folder} is damaged or not a cmner model: {MANIFEST}: {error}") from None
    if header.format != FORMAT:
        raise CmnerError(f"{folder} is not a cmner model: its {MANIFEST} is another program's")
    return header


def _files(folder: Path) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in names if name != MANIFEST)
