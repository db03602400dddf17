"""CRF++ templates, expanded on integer columns. A feature is a 64-bit hash of its line and its values."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Ints
from cmner.errors import CmnerError
from cmner.features import value_id
from cmner.jit import jit

MACRO = re.compile(r"%x\[\s*([-+]?\d{1,9})\s*,\s*(\d{1,9})\s*\]")
MAX_ROW = 8

Keys = NDArray[np.uint64]


class Template(NamedTuple):
    """Unigram line `i` has the (row, column) pairs `macros[bounds[i]:bounds[i + 1]]`."""

    seeds: Ints
    bounds: Ints
    macros: Ints
    transitions: bool

    def expand(self, columns: Ints, offsets: Ints) -> Keys:
        """The key of each line (rows) at each character (columns)."""
        return _expand(columns, offsets, self.seeds, self.bounds, self.macros)


def parse(source: str, name: str, features: tuple[str, ...]) -> Template:
    seeds, bounds, macros, transitions = [], [0], [], False
    for number, line in enumerate(map(str.strip, source.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        literal = MACRO.sub("\0", line)
        found = [(int(row), int(column)) for row, column in MACRO.findall(line)]
        problem = None
        if line[0] not in "UB":
            problem = "a line starts with U, B or #"
        elif "%" in literal:
            problem = "a macro is %x[row,column]"
        elif line[0] == "B" and found:
            problem = "CRFsuite can't express a B line with macros; use a bare B"
        elif any(abs(row) > MAX_ROW for row, _ in found):
            problem = f"a row lies between -{MAX_ROW} and {MAX_ROW}"
        elif any(column > len(features) for _, column in found):
            known = ", ".join(f"{index} {column}" for index, column in enumerate(("character", *features)))
            problem = f"no such column; there are {known}. --features adds more"
        if problem:
            raise CmnerError(f"{name}, line {number}: {problem}")
        if line[0] == "B":
            transitions = True
        else:
            seeds.append(value_id(literal))  # as in CRF++, lines that differ only in their macros share features
            macros += found
            bounds.append(len(macros))
    if not seeds:
        raise CmnerError(f"{name} has no U line")
    return Template(np.array(seeds), np.array(bounds), np.array(macros, np.int64).reshape(-1, 2), transitions)


@jit
def _mix(key: np.uint64, value: np.int64) -> np.uint64:
    mixed = (key ^ np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(29))


@jit
def _expand(columns: Ints, offsets: Ints, seeds: Ints, bounds: Ints, macros: Ints) -> Keys:
    keys = np.empty((len(seeds), columns.shape[1]), np.uint64)
    for line in range(len(seeds)):
        keys[line] = np.uint64(seeds[line])
        for macro in range(bounds[line], bounds[line + 1]):
            row, column = macros[macro, 0], macros[macro, 1]
            for note in range(len(offsets) - 1):
                out, values = keys[line, offsets[note] : offsets[note + 1]], columns[column, offsets[note] :]
                low, high = min(max(-row, 0), len(out)), max(len(out) - max(row, 0), 0)
                inner, shifted = out[low:high], values[low + row :]
                for at in range(len(inner)):
                    inner[at] = _mix(inner[at], shifted[at])
                # Past an edge, negative numbers stand for CRF++'s _B-1, _B+1 and so on.
                for at in range(low):
                    out[at] = _mix(out[at], np.int64(at + row))
                for at in range(high, len(out)):
                    out[at] = _mix(out[at], np.int64(len(out) - at - row - MAX_ROW - 1))
    return keys
