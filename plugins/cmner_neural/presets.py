"""Named settings. Where a paper gives no value, the one here is our choice."""

from typing import Any

Presets = dict[str, dict[str, Any]]

_PAPER = {"features": (), "scheme": "bio", "bigrams": 0, "unknown": 0.0, "decay": False, "averaging": 0.0, "copies": 0}
_PAPER |= {"min_steps": 0}
_PITUITARY = _PAPER | {"embedding": 100, "hidden": 100, "dropout": 0.5}
_CCKS = _PAPER | {"batch_size": 16, "epochs": 50, "patience": 50, "hidden": 256, "dropout": 0.5, "rate": 0.001}

RECURRENT: Presets = {
    "default": {},
    "pituitary": _PITUITARY | {"epochs": 30, "patience": 30, "batch_size": 16, "rate": 0.01, "clip": 5.0},
    "ccks": _CCKS,
}

# ONNX Runtime has no int8 GRU.
GRU: Presets = {name: preset | {"int8": False} for name, preset in RECURRENT.items()}

_BERT: dict[str, Any] = {
    "length": 128,
    "batch_size": 8,
    "dropout": 0.2,
    "unknown": 0.0,
    "rate": 0.003,
    "averaging": 0.98,
    "copies": 0,
}
_BERT |= {"min_steps": 500, "features": ("shape", "lexicon", "ending"), "hidden": 128}
_BEST = _BERT | {"layers": 0, "epochs": 3, "encoder_rate": 1e-4, "layer_decay": 0.9}
_PITUITARY_BERT = {"length": 128, "epochs": 40, "patience": 40, "batch_size": 32, "clip": 0.5}

BERT: Presets = {
    "fast": _BERT | {"layers": 6, "epochs": 2, "encoder_rate": 1e-4},
    "best": _BEST,
    # No better alone, but it errs differently, which an ensemble gains from.
    "long": _BEST | {"length": 256, "batch_size": 4, "copies": 1, "bigrams": 48},
    "pituitary": _PITUITARY | _PITUITARY_BERT | {"rate": 1e-5, "encoder_rate": 1e-5},
    "ccks": _CCKS | {"length": 128, "encoder_rate": 2e-5},
}
