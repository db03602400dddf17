"""Part of speech, from jieba."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from cmner.batch import Batch, Ints
from cmner.features import ArrayExtractor


@cache
def _tagger() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # jieba's old escapes and its use of pkg_resources
        import jieba.posseg

    # Built here because jieba's own start-up logs, and trusts a cache file in the shared temporary folder.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return jieba.posseg.POSTokenizer(tokenizer)


class Pos(ArrayExtractor):
    """jieba's tag of the word that holds the character, without its HMM."""

    hmm = False

    def categorize(self, batch: Batch) -> tuple[Ints, Sequence[str]]:
        tags: dict[str, int] = {}
        indices, lengths = [], []
        for start, end in zip(batch.offsets.tolist(), batch.offsets[1:].tolist(), strict=False):
            for word in _tagger().cut(batch.folded[start:end], HMM=self.hmm):
                indices.append(tags.setdefault(word.flag, len(tags)))
                lengths.append(len(word.word))
        return np.repeat(np.array(indices, np.int64), lengths), list(tags)


class PosHmm(Pos):
    """As pos, with jieba's HMM for unknown words. Much slower."""

    hmm = True
