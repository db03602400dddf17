"""From annotated notes to a trained network and its exported graph."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import safetensors.torch
import torch

from cmner import Batch, Document, evaluate
from cmner.batch import batches
from cmner.decoding import Chain, Decoder
from cmner.document import checksum
from cmner.errors import log, warn
from cmner.files import cache_folder, resumable
from cmner.substitution import with_copies
from cmner_neural import onnx_backend, pieces, pretrained, torch_backend
from cmner_neural.loop import CHECKPOINT_FORMAT, Examples, Loop
from cmner_neural.network import BFLOAT16, Network
from cmner_neural.options import BertOptions, W2vOptions
from cmner_neural.tagger import CONFIG, WEIGHTS, Tagger

INT8_TOLERANCE = 0.003


def build(tagger: Tagger, width: int, bert: Any) -> Network:
    return Network(tagger.options, tagger.encoder, tagger.inputs.vocabulary.sizes, width, len(tagger.tags), bert)


def restore(tagger: Tagger) -> Network:
    state, config = safetensors.torch.load(tagger.files[WEIGHTS]), json.loads(tagger.files.get(CONFIG, "null"))
    network = build(tagger, state["tables.0.weight"].shape[1], config and pretrained.bert_from_config(config))
    network.load_state_dict(state)
    return network


def train(tagger: Tagger, notes: list[Document], dev: Sequence[Document]) -> Network:
    """The trained network, on the CPU."""
    options, device = tagger.options, torch_backend.choose_device(tagger.device)
    log.info(f"{tagger.name}: preset {options.preset}, on {device}")
    torch.manual_seed(options.seed)
    start = None
    if isinstance(options, BertOptions):
        start = pretrained.from_bert(options, Batch(notes))
        if device == "cpu" and BFLOAT16:
            start.bert.set_attn_implementation("eager")  # the fused kernel's backward pass is slow in bfloat16
    elif isinstance(options, W2vOptions):
        start = pretrained.from_word2vec(options, Batch(notes))
    batch = Batch(with_copies(notes, options.copies, options.seed))
    ids = tagger.inputs.fit(batch, len(notes), start.characters if start else None)
    cut = pieces.cut(batch, options.length)
    examples = Examples(ids, tagger.tags.encode(batch), [cut[note :: len(notes)] for note in range(len(notes))])
    network = build(tagger, start.vectors.shape[1], start.bert) if start else build(tagger, options.embedding, None)
    if start:
        network.characters.data.copy_(start.vectors)

    # A checkpoint serves only the run that has the same settings, notes and starting vectors.
    identity = hashlib.sha256(repr((CHECKPOINT_FORMAT, tagger.name, options, checksum(notes), checksum(dev))).encode())
    identity.update(ids.tobytes() + network.characters.detach().numpy().tobytes())

    def dev_f1(current: Network) -> float:
        return _f1(tagger, torch_backend.forward_of(current), current.chain(), tagger.BATCH_SIZE, dev)

    loop = Loop(network.to(device), options, examples, tagger.tags, tagger.crf)
    with resumable(cache_folder() / "checkpoints" / identity.hexdigest()[:24]) as folder:
        history = loop.run(tagger.name, dev_f1 if dev else None, folder / "checkpoint.pt")
    if not dev:
        warn(f"{tagger.name}: too few notes to hold any out, so the last epoch is kept unchecked")
    elif not any(epoch["f1"] for epoch in history):
        warn(f"{tagger.name} found no right entity in the dev notes; it needs more notes or more epochs")
    tagger.details.update(history=history, device=device)
    return network.cpu()


def compile_graph(tagger: Tagger, network: Network, dev: Sequence[Document]) -> bytes:
    """The graph that a CPU tags with: int8 where that is asked for and the dev notes show that it does no harm."""
    graph = torch_backend.export(network)
    if not (tagger.options.int8 and dev):
        return graph
    small = torch_backend.quantize(graph)
    before = max(epoch["f1"] for epoch in tagger.details["history"])
    after = _f1(tagger, onnx_backend.forward_of(small), network.chain(), 1, dev)
    used = before - after <= INT8_TOLERANCE
    tagger.details["int8"] = {"used": used, "dev_f1": after, "dev_f1_fp32": before}
    log.info(f"int8 moves dev F1 from {before:.2%} to {after:.2%}, so it is {'used' if used else 'not used'}")
    return small if used else graph


def _f1(tagger: Tagger, forward: pieces.Forward, chain: Chain, batch_size: int, dev: Sequence[Document]) -> float:
    decoder = Decoder(tagger.tags, chain)
    found: list[Document] = []
    for batch in batches(dev):
        emissions = tagger.inputs.score(forward, batch, len(tagger.tags), batch_size)
        found += batch.with_entities(decoder.decode(batch, emissions))
    return evaluate(dev, found).strict.f1
