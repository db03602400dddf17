"""Find symptoms, diseases, drugs and operations in Chinese medical records."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cmner.ablation import ablate as ablate
    from cmner.batch import Batch as Batch
    from cmner.context import Context as Context
    from cmner.distillation import distill as distill
    from cmner.document import Document as Document
    from cmner.document import Entity as Entity
    from cmner.ensemble import combine as combine
    from cmner.errors import CmnerError as CmnerError
    from cmner.errors import CmnerWarning as CmnerWarning
    from cmner.evaluation import evaluate as evaluate
    from cmner.experiment import run as run
    from cmner.features import FeatureExtractor as FeatureExtractor
    from cmner.formats import read as read
    from cmner.formats import write as write
    from cmner.model import Model as Model
    from cmner.model import load as load
    from cmner.options import option as option
    from cmner.patients import patient_table as patient_table
    from cmner.recognizer import Recognizer as Recognizer
    from cmner.scale import extract_files as extract_files
    from cmner.training import train as train

# ONNX Runtime reports to its makers from the moment of import unless this is set.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# Names load on first use, so that `cmner --help` pays for neither NumPy nor numba.
_MODULES = {
    "Batch": "batch",
    "CmnerError": "errors",
    "CmnerWarning": "errors",
    "Context": "context",
    "Document": "document",
    "Entity": "document",
    "FeatureExtractor": "features",
    "Model": "model",
    "Recognizer": "recognizer",
    "ablate": "ablation",
    "combine": "ensemble",
    "distill": "distillation",
    "evaluate": "evaluation",
    "extract_files": "scale",
    "load": "model",
    "option": "options",
    "patient_table": "patients",
    "read": "formats",
    "run": "experiment",
    "train": "training",
    "write": "formats",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cmner' has no attribute {name!r}")
    return getattr(import_module(f"cmner.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
