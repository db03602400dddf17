"""The one network: an embedding, an encoder and a head."""

from typing import Any

import torch
from torch import Tensor, nn

from cmner.decoding import Chain
from cmner_neural.options import NeuralOptions
from cmner_neural.pieces import UNKNOWN

# A processor with bfloat16 instructions trains an encoder nearly three times as fast in them; any other, far slower.
BFLOAT16 = hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Bidirectional(nn.Module):
    """Two one-way layers. Mirroring each piece within its length keeps padding out, and is faster than packing."""

    def __init__(self, cell: type[nn.LSTM] | type[nn.GRU], size: int, hidden: int) -> None:
        super().__init__()
        self.ahead, self.back = cell(size, hidden, batch_first=True), cell(size, hidden, batch_first=True)
        self.size = 2 * hidden

    def forward(self, vectors: Tensor, inside: Tensor) -> Tensor:
        rows = torch.arange(inside.shape[0] * inside.shape[1], device=inside.device).view_as(inside)
        mirrored = torch.where(inside, 2 * rows[:, :1] + inside.sum(1, keepdim=True) - 1 - rows, rows)

        def mirror(values: Tensor) -> Tensor:
            return nn.functional.embedding(mirrored, values.reshape(-1, values.shape[2]))

        return torch.cat([self.ahead(vectors)[0], mirror(self.back(mirror(vectors))[0])], dim=2)


class ConvolvedLstm(nn.Module):
    """A convolution over five characters, then a one-way LSTM."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(size, hidden, 5, padding=2)
        self.norm = nn.LayerNorm(hidden)  # unbounded inputs saturate the LSTM
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True)
        self.size = hidden

    def forward(self, vectors: Tensor, inside: Tensor) -> Tensor:
        convolved = self.convolution((vectors * inside.unsqueeze(2)).transpose(1, 2)).relu()
        states: Tensor = self.lstm(self.norm(convolved.transpose(1, 2)))[0]
        return states


class Network(nn.Module):
    """`sizes` counts each column's ids. With `bert`, the character embeddings go through it before all else."""

    def __init__(
        self, options: NeuralOptions, encoder: str, sizes: list[int], width: int, tag_count: int, bert: Any = None
    ) -> None:
        super().__init__()
        widths = [width] + [options.feature_size] * len(options.features) + [options.bigrams] * bool(options.bigrams)
        self.tables = nn.ModuleList(nn.Embedding(size, width) for size, width in zip(sizes, widths, strict=True))
        for table in self.tables.parameters():
            nn.init.normal_(table, std=0.3)
        self.bert = bert
        size = sum(widths) + (bert.config.hidden_size - width if bert else 0)
        self.encoder = (
            ConvolvedLstm(size, options.hidden)
            if encoder == "cnn-lstm"
            else Bidirectional(nn.GRU if encoder == "bigru" else nn.LSTM, size, options.hidden)
        )
        self.dropout = nn.Dropout(options.dropout)
        self.unknown = options.unknown
        self.emissions = nn.Linear(self.encoder.size, tag_count)
        # A softmax head leaves these at zero.
        self.transitions = nn.Parameter(torch.zeros(tag_count, tag_count))
        self.start, self.end = nn.Parameter(torch.zeros(tag_count)), nn.Parameter(torch.zeros(tag_count))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        inside = torch.arange(ids.shape[1], device=ids.device) < lengths.unsqueeze(1)
        if self.training and self.unknown:
            ids = ids.masked_fill(torch.rand(ids.shape, device=ids.device) < self.unknown, UNKNOWN)
        vectors = [table(ids[:, :, column]) for column, table in enumerate(self.tables)]
        if self.bert:
            # An exported BERT gets one piece at a time, so it has no padding to mask.
            mask = None if torch.jit.is_tracing() else inside  # type: ignore[attr-defined, no-untyped-call]
            with torch.autocast("cpu", enabled=self.training and BFLOAT16):
                vectors[0] = self.bert(inputs_embeds=vectors[0], attention_mask=mask).last_hidden_state
        states = self.encoder(self.dropout(torch.cat(vectors, dim=2)), inside)
        emissions: Tensor = self.emissions(self.dropout(states))
        return emissions

    @property
    def characters(self) -> nn.Parameter:
        return next(self.tables.parameters())

    def chain(self) -> Chain:
        return Chain(*(scores.detach().cpu().double().numpy() for scores in (self.transitions, self.start, self.end)))
