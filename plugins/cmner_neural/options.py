"""The neural plugins' options. The defaults are bilstm-crf's; presets override them."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from cmner import option
from cmner.tagging import Scheme

Size = Annotated[int, Meta(ge=1, le=4096)]
SizeOrNone = Annotated[int, Meta(ge=0, le=4096)]
Share = Annotated[float, Meta(ge=0, lt=1)]
Positive = Annotated[float, Meta(gt=0)]


@dataclass(frozen=True)
class NeuralOptions:
    preset: str | None = option(None, "Named settings, such as a paper's. Other options override it.")
    features: tuple[str, ...] = option(
        ("shape", "lexicon", "ending", "clause", "radical"), "Columns to embed, or none."
    )
    scheme: Scheme = option("bioes", "Tagging scheme: bio or bioes.")
    embedding: Size = option(100, "Size of a character's embedding, unless an encoder or a vectors file sets it.")
    bigrams: SizeOrNone = option(48, "Size of a character pair's embedding; 0 for none.")
    feature_size: Size = option(24, "Size of each feature's embedding.")
    hidden: Size = option(160, "Recurrent units in each direction.")
    dropout: Share = option(0.5, "Dropout before and after the recurrent layer.")
    unknown: Share = option(0.1, "Share of characters, pairs and feature values shown as unknown in training.")
    length: Annotated[int, Meta(ge=8, le=4096)] = option(160, "The longest piece of a note that the network sees.")
    batch_size: Size = option(8, "Pieces in a batch.")
    epochs: Size = option(7, "Passes over the notes, unless min_steps needs more.")
    min_steps: Annotated[int, Meta(ge=0)] = option(
        2000, "Few notes get up to 5 times the epochs, to reach these steps."
    )
    patience: Size = option(6, "Stop after this many epochs with no better dev F1.")
    rate: Positive = option(0.006, "Adam's learning rate.")
    decay: bool = option(True, "Warm the rate up, then lower it to zero.")
    clip: Positive = option(5.0, "The largest gradient norm.")
    averaging: Share = option(0.995, "Decay of the running average of the weights; 0 for none.")
    copies: Annotated[int, Meta(ge=0, le=100)] = option(3, "Copies of each note, entities substituted, to draw from.")
    int8: bool = option(True, "Tag with int8 weights on a CPU, unless that costs over 0.3 of dev F1.")
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = option(0, "The same seed, data and machine repeat a run.")


@dataclass(frozen=True)
class W2vOptions(NeuralOptions):
    vectors: str | None = option(None, "A word2vec file: text, or binary if named .bin. Else it trains on the notes.")


@dataclass(frozen=True)
class BertOptions(NeuralOptions):
    encoder: str = option("google-bert/bert-base-chinese", "A BERT-like model's hub name or local folder.")
    layers: SizeOrNone = option(0, "Use only the encoder's first layers; 0 for all.")
    encoder_rate: Positive = option(5e-5, "The learning rate of the encoder's last layer.")
    layer_decay: Annotated[float, Meta(gt=0, le=1)] = option(1.0, "Each encoder layer's rate, over the next one's.")
