"""Six architectures, all one tagger: an embedding, an encoder and a head."""

from cmner_neural import presets
from cmner_neural.options import BertOptions, W2vOptions
from cmner_neural.tagger import Tagger, wants_gpu


class BiLstmCrf(Tagger):
    """Character embeddings, a BiLSTM and a CRF. Needs the [neural] extra."""

    name = "bilstm-crf"


class BertBiLstmCrf(Tagger):
    """A fine-tuned BERT, a BiLSTM and a CRF. Needs the [neural] extra."""

    name = "bert-bilstm-crf"
    Options = BertOptions
    PRESETS = presets.BERT

    @classmethod
    def default_preset(cls, device: str) -> str:
        return "best" if wants_gpu(device) else "fast"


class BiGruCrf(Tagger):
    """Character embeddings, a BiGRU and a CRF. Needs the [neural] extra."""

    name = "bigru-crf"
    encoder = "bigru"
    PRESETS = presets.GRU


class BiLstm(Tagger):
    """Character embeddings, a BiLSTM and a softmax. Needs the [neural] extra."""

    name = "bilstm"
    crf = False


class CnnLstm(Tagger):
    """Character embeddings, a convolution, an LSTM and a softmax. Needs the [neural] extra."""

    name = "cnn-lstm"
    encoder = "cnn-lstm"
    crf = False


class W2vBiLstmCrf(Tagger):
    """word2vec character vectors, a BiLSTM and a CRF. Needs the [neural] extra."""

    name = "w2v-bilstm-crf"
    Options = W2vOptions
