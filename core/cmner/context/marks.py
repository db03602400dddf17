"""What each character does to a cue's scope."""

import numpy as np
from numpy.typing import NDArray

from cmner.batch import Batch
from cmner.folding import code_points

Marks = NDArray[np.uint8]

# The order counts: from OPEN on, each is punctuation that parts more than the last.
# LIST_COMMA is a comma between the items of a list.
TEXT, DIGIT, QUOTE, SPACE, OPEN, CLOSE, ITEM, LIST_COMMA, COMMA, COLON, SENTENCE, LINE = range(12)

_CHARACTERS = {
    DIGIT: "0123456789",
    QUOTE: "\"'“”‘’「」『』\u200b\ufeff",
    SPACE: " \t\xa0",
    OPEN: "([【〔",
    CLOSE: ")]】〕",
    ITEM: "、",
    COMMA: ",﹐",
    COLON: ":︰∶﹕",
    SENTENCE: "。.;!?﹔",
    LINE: "\n\r\v\f\u2028\u2029",
}
_TABLE = np.zeros(0x10000, np.uint8)
for _mark, _characters in _CHARACTERS.items():
    _TABLE[code_points(_characters)] = _mark


def marks_of(batch: Batch) -> Marks:
    return _TABLE.take(batch.codes, mode="clip")
