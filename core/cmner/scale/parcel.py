"""Carries a model, its terms and its rules to a machine that shares no disk with this one."""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cmner.errors import CmnerError
from cmner.scale.recipe import Recipe

if TYPE_CHECKING:
    from cmner.model import Model


def pack(recipe: Recipe) -> tuple[Recipe, dict[str, bytes]]:
    """The recipe with relative paths, and the files at them. Loading it first finds faults before Ray starts."""
    if not recipe.rereadable:
        missing = next(file for file in recipe.files if not Path(file).is_file())
        raise CmnerError(f"{missing}: Ray's workers need a file to copy, and this is missing or a pipe")
    model = replace(recipe, device="cpu" if recipe.wants_gpu(False) else recipe.device).load()
    with tempfile.TemporaryDirectory(prefix="cmner-") as private:
        if recipe.plugin:  # its options may name files that only this machine has
            model.save(private)
        folder = Path(private) if recipe.plugin else recipe.folder
        found = (path for path in folder.rglob("*") if path.is_file())
        files = {f"model/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in found}
    terms = None
    if recipe.terms:
        files[terms := "terms" + Path(recipe.terms).suffix] = Path(recipe.terms).read_bytes()
    rules = {f"rules-{n}{Path(path).suffix}": Path(path).read_bytes() for n, path in enumerate(recipe.rules)}
    return Recipe("model", None, {}, terms, recipe.context, list(rules), recipe.device), files | rules


def unpack(recipe: Recipe, files: dict[str, bytes]) -> "Model":
    # Any warning about these files was given where they have the user's names.
    with tempfile.TemporaryDirectory(prefix="cmner-") as private, warnings.catch_warnings(action="ignore"):
        for name, content in files.items():
            Path(private, name).parent.mkdir(parents=True, exist_ok=True)
            Path(private, name).write_bytes(content)
        terms = Path(private, recipe.terms) if recipe.terms else None
        rules = [Path(private, name) for name in recipe.rules]
        return replace(recipe, model=Path(private, "model"), terms=terms, rules=rules).load()
