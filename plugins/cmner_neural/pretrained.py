"""Where character vectors come from before training: a BERT-like encoder, or word2vec."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from cmner.batch import Batch, Ints
from cmner.errors import CmnerError, log
from cmner.folding import fold
from cmner_neural.options import BertOptions, W2vOptions


class Start(NamedTuple):
    """The sorted folded characters, a vector for each of their ids, and the encoder if there is one."""

    characters: Ints
    vectors: torch.Tensor
    bert: Any = None


def _tokens(known: Iterable[str], notes: Batch) -> dict[int, str | None]:
    """For each folded character, sorted, its pretrained token: the form that the notes use most, if there is one."""
    counts = Counter(notes.text)
    singles = sorted((token for token in known if len(token) == 1), key=lambda t: (counts[t], fold(t) == t, t))
    tokens: dict[int, str | None] = dict.fromkeys(np.unique(notes.codes).tolist())
    tokens.update((ord(fold(token)), token) for token in singles)
    return dict(sorted(tokens.items()))


def from_bert(options: BertOptions, notes: Batch) -> Start:
    """One character is one position, so the encoder's table is cut down to characters and the missing ones added."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(options.encoder)
        config.num_hidden_layers = min(options.layers or config.num_hidden_layers, config.num_hidden_layers)
        config.attention_probs_dropout_prob = 0.0  # with it, a CPU can't use the fused attention kernel
        tokenizer = transformers.AutoTokenizer.from_pretrained(options.encoder)
        bert = transformers.AutoModel.from_pretrained(options.encoder, config=config, dtype=torch.float32)
    except Exception as error:  # the hub, the file system and each file's parser have their own kinds
        reason = str(error).strip().partition("\n")[0]
        raise CmnerError(
            f"can't load the encoder {options.encoder}: {reason} With no network, use --set encoder=FOLDER."
        ) from None
    special = [tokenizer.unk_token_id, tokenizer.cls_token_id, tokenizer.sep_token_id]
    if None in special:
        raise CmnerError(f"the encoder {options.encoder} is not BERT-like: it lacks [UNK], [CLS] or [SEP]")
    if options.length + 4 > config.max_position_embeddings:
        raise CmnerError(f"length={options.length} is past the encoder's limit of {config.max_position_embeddings - 4}")
    known = tokenizer.get_vocab()
    tokens = _tokens(known, notes)
    rows = special + [special[0] if token is None else known[token] for token in tokens.values()]
    vectors = bert.get_input_embeddings().weight.detach()[rows]
    bert.resize_token_embeddings((config.pad_token_id or 0) + 1)
    return Start(np.array(list(tokens), np.int64), vectors, bert)


def bert_from_config(config: dict[str, Any]) -> Any:
    import transformers

    return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config), dtype=torch.float32)


def from_word2vec(options: W2vOptions, notes: Batch) -> Start:
    from gensim.models import KeyedVectors, Word2Vec

    if options.vectors is None:
        log.info("Training word2vec on the notes")
        # gensim drops what is past 10,000 tokens of a sentence. One worker keeps the seed's promise.
        sentences = [list(notes.folded[start : start + 5000]) for start in range(0, len(notes.text), 5000)]
        known = Word2Vec(sentences, vector_size=options.embedding, sg=1, min_count=1, workers=1, seed=options.seed).wv
    else:
        try:
            with Path(options.vectors).open("rb"):  # a local file: gensim would also fetch a URL
                known = KeyedVectors.load_word2vec_format(
                    options.vectors, binary=".bin" in Path(options.vectors).suffixes
                )
        except (ValueError, EOFError):
            raise CmnerError(f"{options.vectors} is not a whole word2vec file that starts with `count size`") from None
    tokens = _tokens(known.key_to_index, notes)
    if not any(tokens[code] for code in np.unique(notes.codes).tolist()):
        raise CmnerError(f"{options.vectors} has a vector for none of the notes' characters")
    vectors = torch.randn(3 + len(tokens), known.vector_size) * float(known.vectors.std())
    for row, token in enumerate(tokens.values(), 3):
        if token is not None:
            vectors[row] = torch.tensor(known[token])
    return Start(np.array(list(tokens), np.int64), vectors)
