"""Says which model a job uses, so that each worker can load its own and progress can be tied to it."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from cmner import registry, store
from cmner.files import StrPath, sha256

if TYPE_CHECKING:
    from cmner.model import Model


@dataclass(frozen=True)
class Recipe:
    model: StrPath | None = None
    plugin: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    terms: StrPath | None = None
    context: bool = True
    rules: Sequence[StrPath] = ()
    device: str = "auto"

    def load(self) -> "Model":
        import cmner  # its names load on first use: a process that only feeds workers never pays for numba

        if self.plugin:
            model = cmner.train(None, self.plugin, device=self.device, **self.settings)
            return model.use(terms=self.terms, context=self.context, rules=self.rules)
        return cmner.load(self.model, terms=self.terms, context=self.context, rules=self.rules, device=self.device)

    @property
    def folder(self) -> Path:
        return Path(self.model or store.bundled_model())

    @property
    def files(self) -> list[StrPath]:
        """What loading reads besides the model. Any option that names a file is taken to be read."""
        named = [value for value in self.settings.values() if isinstance(value, str | os.PathLike)]
        return [*filter(None, [self.terms]), *self.rules, *(name for name in named if os.access(name, os.F_OK))]

    @property
    def rereadable(self) -> bool:
        """Whether a second load would give the same. A pipe can be read only once."""
        return all(Path(file).is_file() or Path(file).is_dir() for file in self.files)

    def wants_gpu(self, available: bool) -> bool:
        if self.device != "auto":
            return self.device != "cpu"
        return available and "torch" in self._libraries()

    def fingerprint(self, *more: object) -> bytes:
        """Equal for two recipes only if they give the same entities."""
        if not self.rereadable:
            return os.urandom(32)
        versions = {}
        for library in sorted(self._libraries()):
            with suppress(metadata.PackageNotFoundError):
                versions[library] = metadata.version(library)
        files = [sha256(file) for file in (*self._manifests(), *self.files) if Path(file).is_file()]
        parts = self.plugin, self.settings, bool(self.terms), len(self.rules), self.context, self.device
        return hashlib.sha256(msgspec.json.encode([parts, versions, files, more], enc_hook=str)).digest()

    def _manifests(self) -> list[Path]:
        """The model's, which has the checksums of its files, and those of an ensemble's members."""
        if self.plugin:
            return []
        paths = (self.folder / name for name in (store.MANIFEST, *store.read_header(self.folder).files))
        return [path for path in paths if path.name == store.MANIFEST]

    def _libraries(self) -> set[str]:
        names = {"cmner"}
        point = registry.installed(registry.RECOGNIZERS).get(self.plugin) if self.plugin else None
        if point and point.dist:
            names.add(point.dist.name)
        for path in self._manifests():
            with suppress(OSError, msgspec.DecodeError):  # loading says what is wrong
                names.update(msgspec.json.decode(path.read_bytes(), type=store.Manifest).versions)
        return names
