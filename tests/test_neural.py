import logging
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import torchcrf
import transformers

import cmner
from cmner import Batch, CmnerError, CmnerWarning, Document, registry, testing
from cmner.files import cache_folder
from cmner.sample import parse_inline
from cmner.tagging import TagSet
from cmner_neural import fitting, loop, network, pieces, pretrained, tagger, torch_backend
from cmner_neural.loss import CrfLoss

SMALL = {"embedding": 16, "hidden": 16, "bigrams": 4, "features": "shape", "copies": 0, "dropout": 0.1, "rate": 0.02}
SMALL |= {"epochs": 8, "batch_size": 8, "unknown": 0.0}
NAMES = "bilstm-crf", "bert-bilstm-crf", "bigru-crf", "bilstm", "cnn-lstm", "w2v-bilstm-crf"
LETTERS = "甲乙丙丁戊己庚辛"


def made_up(count, seed):
    """The same letters are a drug, a disease or nothing, so only context tells."""
    generator = random.Random(seed)
    frames = "口服[{}|drug]治疗。", "诊断为[{}|disease]，", "来自{}地区。", "[腘{}|body]处 CT可。"

    def clause():
        return generator.choice(frames).format("".join(generator.choices(LETTERS, k=generator.randint(2, 4))))

    return [parse_inline("".join(clause() for _ in range(generator.randint(1, 4)))) for _ in range(count)]


TRAIN, TEST = made_up(150, 0), made_up(40, 1)


def f1(model, notes=TEST):
    return cmner.evaluate(notes, model.stream(notes)).strict.f1


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *"口服治疗诊断为来自地区处可。，ct", "##ab"]
    transformers.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def bert_model(tiny_bert):
    return cmner.train(TRAIN, "bert-bilstm-crf", **SMALL, encoder=tiny_bert, encoder_rate=0.002, device="cpu")


@pytest.mark.parametrize("name", NAMES)
def test_each_architecture_learns_and_conforms(name, tiny_bert, cases):
    own = {"encoder": tiny_bert, "encoder_rate": 0.002} if name.startswith("bert") else {}
    model = testing.check_recognizer(name, TRAIN, **SMALL, **own)
    assert f1(model) > 0.9
    assert len(model.manifest.details["history"]) == SMALL["epochs"]
    for note in cmner.read(cases / "offsets.jsonl"):
        assert model.extract(note.text + "。口服甲乙治疗。").entities[-1].start == len(note.text) + 3


@pytest.mark.parametrize("bfloat16", [False, True])
def test_only_training_uses_bfloat16(bert_model, bfloat16, monkeypatch):
    monkeypatch.setattr(network, "BFLOAT16", bfloat16)
    restored, seen = fitting.restore(bert_model.recognizer), []
    restored.bert.encoder.layer[0].output.dense.register_forward_hook(lambda *call: seen.append(call[-1].dtype))
    for training in True, False:
        emissions = restored.train(training)(torch.zeros((1, 5, len(restored.tables)), dtype=int), torch.tensor([5]))
        assert emissions.dtype == torch.float32
    assert seen == [torch.bfloat16 if bfloat16 else torch.float32, torch.float32]


def test_quantizing_leaves_logging_as_it_was(bert_model, monkeypatch):
    graph = torch_backend.export(fitting.restore(bert_model.recognizer))
    monkeypatch.setattr(logging.root, "handlers", [])
    torch_backend.quantize(graph)
    assert (logging.root.handlers, logging.root.manager.disable) == ([], logging.NOTSET)


def test_lower_layers_get_lower_rates(bert_model):
    restored = fitting.restore(bert_model.recognizer)
    options = replace(bert_model.recognizer.options, rate=1, encoder_rate=0.5, layer_decay=0.5)
    rates = {id(parameter): rate for rate, group in loop.by_rate(restored, options).items() for parameter in group}
    lower, upper = (layer.output.dense.weight for layer in restored.bert.encoder.layer)
    chosen = restored.characters, lower, upper, restored.transitions
    assert [rates[id(parameter)] for parameter in chosen] == [0.125, 0.25, 0.5, 1]
    assert len(rates) == len(list(restored.parameters()))


@pytest.mark.parametrize("scheme", ["bio", "bioes"])
def test_the_loss_and_its_gradients_are_pytorch_crfs(scheme):
    torch.manual_seed(0)
    tags, batch = TagSet(["body", "disease", "drug"], scheme), Batch(TRAIN[:6])
    gold, sizes = tags.encode(batch), np.diff(batch.offsets).tolist()
    emissions = torch.randn(len(gold), len(tags), requires_grad=True)
    reference = torchcrf.CRF(len(tags))
    reference.transitions.data.normal_().masked_fill_(torch.from_numpy(~tags.allowed), -1e4)
    inputs = emissions, reference.transitions, reference.start_transitions, reference.end_transitions
    padded = [
        torch.nn.utils.rnn.pad_sequence(values.split(sizes))
        for values in (emissions, torch.from_numpy(gold), torch.ones(len(gold), dtype=torch.bool))
    ]
    expected, loss = -reference(*padded), CrfLoss.apply(*inputs, gold, batch.offsets, tags.allowed)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for ours, theirs in zip(
        torch.autograd.grad(loss / 2, inputs), torch.autograd.grad(expected / 2, inputs), strict=True
    ):
        assert torch.allclose(ours, theirs, atol=1e-3)


def test_pieces_lose_nothing():
    generator = random.Random(0)
    for _ in range(200):
        length, weights = generator.randint(8, 30), [generator.choice([3, 300]), 1, 1]
        batch = Batch(
            Document("".join(generator.choices("好。；", weights, k=generator.randrange(99)))) for _ in range(3)
        )
        notes = pieces.cut(batch, length)
        for start, end, own in zip(batch.offsets, batch.offsets[1:], notes, strict=False):
            assert all(start <= piece.start and piece.end <= end and piece.size <= length for piece in own)
            assert [at for piece in own for at in range(piece.keep_start, piece.keep_end)] == list(range(start, end))
        ids = np.arange(len(batch.text))[:, None]
        assert np.array_equal(pieces.score(lambda ids, lengths: ids, ids, notes, 1, 4), ids)


def test_pieces_end_at_sentence_ends():
    assert [piece.end for piece in pieces.cut(Batch([Document("头痛；发热。咳嗽；咳痰。恶心")]), 10)[0]] == [6, 14]


def test_a_killed_run_resumes_to_the_same_weights(monkeypatch):
    unbroken = cmner.train(TRAIN, "bilstm-crf", **SMALL)
    step, steps = loop.Loop._step, []

    def counted(self, *arguments):
        steps.append(self.state["steps"])
        if len(steps) == 26:
            raise KeyboardInterrupt
        step(self, *arguments)

    monkeypatch.setattr(loop.Loop, "_step", counted)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        cmner.train(TRAIN, "bilstm-crf", **SMALL)
    resumed = cmner.train(TRAIN, "bilstm-crf", **SMALL)
    assert steps[24:28] == [24, 25, 25, 26]
    assert resumed.recognizer.files[tagger.WEIGHTS] == unbroken.recognizer.files[tagger.WEIGHTS]
    assert list((cache_folder() / "checkpoints").iterdir()) == []
    other = cmner.train(TRAIN, "bilstm-crf", **SMALL, seed=1)
    assert other.recognizer.files[tagger.WEIGHTS] != unbroken.recognizer.files[tagger.WEIGHTS]


def test_it_stops_early_and_keeps_the_best_epoch():
    model = cmner.train(TRAIN, "bilstm", dev=TEST, **SMALL | {"epochs": 40, "patience": 2, "int8": False})
    scores = [epoch["f1"] for epoch in model.manifest.details["history"]]
    assert len(scores) == scores.index(max(scores)) + 3 < 40
    assert f1(model) == max(scores)


def test_few_notes_get_more_epochs():
    model = cmner.train(TRAIN[:40], "bilstm", dev=TEST, **SMALL | {"epochs": 1, "min_steps": 15})
    assert len(model.manifest.details["history"]) == 3  # of five steps each


def test_running_out_of_memory_shrinks_the_batch(monkeypatch):
    loss = loop.Loop._loss

    def cramped(self, part):
        if len(part) > 4:
            raise torch.OutOfMemoryError
        return loss(self, part)

    monkeypatch.setattr(loop.Loop, "_loss", cramped)
    assert f1(cmner.train(TRAIN, "bilstm-crf", **SMALL)) > 0.9


def test_failures_to_learn_are_said_plainly():
    with pytest.raises(CmnerError, match="loss is not finite"):
        cmner.train(TRAIN, "bilstm-crf", **SMALL | {"rate": 1e30})
    with pytest.warns(CmnerWarning, match="found no right entity"):
        cmner.train(TRAIN, "bilstm", dev=[parse_inline("[好|other]")], **SMALL | {"epochs": 1})


def test_characters_that_the_encoder_lacks_get_their_own_embeddings(bert_model):
    ids = bert_model.recognizer.inputs.encode(Batch([Document("腘 ＣcC龘")]))[:, 0].tolist()
    assert len(set(ids)) == 4
    assert ids[2] == ids[3] == ids[4]
    assert ids.index(pieces.UNKNOWN) == 5


def test_the_saved_weights_give_pytorch_the_same_answers(bert_model, tmp_path, monkeypatch):
    assert set(bert_model.manifest.details["int8"]) == {"used", "dev_f1", "dev_f1_fp32"}
    bert_model.save(tmp_path / "model")
    monkeypatch.setattr(tagger, "wants_gpu", lambda device: True)  # the GPU's code path, on the CPU
    in_torch = cmner.load(tmp_path / "model", device="cpu")
    assert f1(in_torch, list(bert_model.stream(TEST))) > 0.98


def test_tagging_needs_neither_torch_nor_the_encoder(bert_model, tmp_path):
    bert_model.save(tmp_path / "model")
    code = (
        "import sys; sys.modules.update(torch=None, transformers=None, safetensors=None); import cmner;"
        "print(cmner.load(sys.argv[1]).extract(sys.argv[2]).entities[0].key);"
        "cmner.train([cmner.Document('x', entities=[cmner.Entity(0, 1, 'a')])], 'bilstm')"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "model", "口服甲乙治疗。"], capture_output=True, text=True
    )
    assert done.stdout.strip() == "(2, 4, 'drug')"
    assert 'pip install ".[neural]"' in done.stderr


def test_a_vectors_file_starts_the_embeddings(tmp_path):
    (tmp_path / "vectors.txt").write_text("3 2\n甲 1 2\n词语 3 4\nＣ 5 6\n", "utf-8")
    options = registry.recognizer("w2v-bilstm-crf").configure({"vectors": str(tmp_path / "vectors.txt")})
    start = pretrained.from_word2vec(options, Batch(TRAIN))
    vectors = dict(zip(map(chr, start.characters), start.vectors[3:].tolist(), strict=True))
    assert (vectors["甲"], vectors["c"]) == ([1, 2], [5, 6])
    (tmp_path / "vectors.txt").write_text("3 2\n甲 1 2\n", "utf-8")
    with pytest.raises(CmnerError, match="not a whole word2vec file"):
        pretrained.from_word2vec(options, Batch(TRAIN))


def test_presets_hold_the_papers_settings_and_yield_to_options():
    options = registry.recognizer("bilstm-crf").configure({"preset": "pituitary", "epochs": 3})
    assert (options.embedding, options.hidden, options.rate, options.clip, options.epochs) == (100, 100, 0.01, 5, 3)
    bert = registry.recognizer("bert-bilstm-crf")
    assert [bert.configure({}, device).preset for device in ("cpu", "cuda")] == ["fast", "best"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_a_missing_device_is_an_error():
    with pytest.raises(CmnerError, match="no such device"):
        torch_backend.choose_device("cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("name", ["bilstm-crf", "bert-bilstm-crf"])
def test_a_model_trained_on_cuda_loads_on_a_cpu(name, tiny_bert, tmp_path):
    own = {"encoder": tiny_bert, "encoder_rate": 0.002} if name.startswith("bert") else {}
    model = cmner.train(TRAIN, name, device="cuda", **SMALL, **own)
    model.save(tmp_path / "model")
    assert model.manifest.details["device"] == "cuda"
    assert min(f1(model), f1(cmner.load(tmp_path / "model", device="cpu"))) > 0.9


def test_the_real_encoder():
    name = fitting.BertOptions().encoder
    try:
        transformers.AutoModel.from_pretrained(name, local_files_only=True)
    except OSError:
        pytest.skip(f"{name} is not in the local cache")
    from huggingface_hub import try_to_load_from_cache

    folder = try_to_load_from_cache(name, "config.json").removesuffix("config.json")
    assert f1(cmner.train(TRAIN, "bert-bilstm-crf", **SMALL | {"epochs": 2}, encoder=folder, layers=1)) > 0.9
