"""Folds width, case and traditional script, always one character to one, so that offsets hold."""

import sys
import unicodedata
from functools import cache
from typing import Any

import numpy as np
import opencc
from numpy.typing import NDArray

Codes = NDArray[np.uint32]

# OpenCC changes these only within a word, as in 反覆 and 軟顎.
_WITHIN_WORDS = str.maketrans("覆甦瞭颚", "复苏了腭")

# Filled as characters turn up: folding all of Unicode would take longer than a short command does.
_table = np.zeros(sys.maxunicode + 1, np.uint32)


def code_points(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def from_code_points(codes: Codes) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


def fold_codes(codes: Codes) -> Codes:
    folded = _table.take(codes)
    if folded.all():
        return folded
    for code in set(codes[folded == 0].tolist()):
        _table[code] = ord(_fold_character(chr(code)))
    return _table.take(codes)


def fold(text: str) -> str:
    """The text as cmner matches it. For many short texts, `fold_all` is faster."""
    return from_code_points(fold_codes(code_points(text)))


def fold_all(texts: list[str]) -> list[str]:
    folded = fold("".join(texts))
    end = 0
    return [folded[end : (end := end + len(text))] for text in texts]


@cache
def _simplifiers() -> tuple[Any, ...]:
    return opencc.OpenCC("hk2s"), opencc.OpenCC("tw2s")


def _fold_character(character: str) -> str:
    if unicodedata.name(character, "").startswith("CJK"):
        folded = unicodedata.normalize("NFC", character)
        for simplifier in _simplifiers() * 2:  # twice, as a simplified form can be a regional variant too
            folded = simplifier.convert(folded)
        folded = folded.translate(_WITHIN_WORDS)
    elif unicodedata.decomposition(character).startswith(("<wide>", "<narrow>")):
        folded = unicodedata.normalize("NFKC", character).lower()
    else:
        folded = character.lower()
    return folded if len(folded) == 1 else character
