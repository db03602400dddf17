"""Seeded property tests of folding, tagging schemes and decoding."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest

from cmner import Batch, CmnerWarning, Document, Entity
from cmner.decoding import UNLIKELY, Chain, Decoder, Lattice
from cmner.folding import fold
from cmner.tagging import TagSet, learnable

SCHEMES = pytest.mark.parametrize("scheme", ["bio", "bioes"])


def random_note(generator, longest=12):
    size = generator.randrange(longest)
    cuts = sorted({0, size, *generator.choices(range(size + 1), k=size)})
    spans = [span for span in itertools.pairwise(cuts) if generator.random() < 0.7]
    return Document("痛" * size, entities=[Entity(*span, generator.choice("ab")) for span in spans])


def test_folding_keeps_every_length():
    generator = random.Random(0)
    text = "".join(chr(generator.randrange(0x30000)) for _ in range(5000)) + "İⅡ℃㎎ß\0\ud800"
    assert len(fold(text)) == len(text)
    assert fold(fold(text)) == fold(text)


def test_folding_joins_width_case_and_script_only():
    assert fold("ＣＴ，發熱　Hb") == "ct,发热 hb"
    assert fold("10⁹/L") == "10⁹/l"


@SCHEMES
def test_tags_round_trip(scheme):
    generator, tags = random.Random(1), TagSet("ab", scheme)
    for _ in range(100):
        batch = Batch(random_note(generator) for _ in range(4))
        path = tags.encode(batch)
        assert tags.allowed[path[:-1], path[1:]].all()
        starts, ends = tags.spans(path)
        found = batch.entities(starts, ends, [tags.labels[index] for index in tags.label_of[path[starts]]])
        assert found == [note.entities for note in batch]


def test_schemes_spell_their_tags():
    batch = Batch([Document("无双下肢痛", entities=[Entity(1, 4, "a"), Entity(4, 5, "a")])])
    for scheme, expected in ("bio", "O B-a I-a I-a B-a"), ("bioes", "O B-a I-a E-a S-a"):
        tags = TagSet("a", scheme)
        assert " ".join(tags.names[tag] for tag in tags.encode(batch)) == expected


def test_nested_entities_are_counted_as_they_are_left_out():
    note = Document("左肾囊肿 发热 ", entities=[Entity(0, 2, "body"), Entity(0, 4, "disease"), Entity(4, 8, "symptom")])
    with pytest.warns(CmnerWarning, match="1 of 3"):
        assert [entity.text for entity in learnable([note])[0].entities] == ["左肾囊肿", "发热"]


def valid_paths(tags, size):
    for path in itertools.product(range(len(tags)), repeat=size):
        if not tags.continues[path[0]] and tags.may_end[path[-1]] and tags.allowed[path[:-1], path[1:]].all():
            yield np.array(path)


@SCHEMES
@pytest.mark.parametrize("seed", range(6))
def test_decoder_agrees_with_enumerating_every_path(scheme, seed):
    generator, tags = np.random.default_rng(seed), TagSet("ab", scheme)
    count = len(tags)
    chain = Chain(generator.normal(size=(count, count)), generator.normal(size=count), generator.normal(size=count))
    batch = Batch(Document("痛" * size) for size in (4, 0, 1, 3))
    emissions = 2 * generator.normal(size=(8, count)).astype(np.float32)
    decoder = Decoder(tags, chain)
    answers = decoder.decode(batch, emissions), decoder.propose(batch, emissions)
    for note, offset, found, proposed in zip(batch, batch.offsets, *answers, strict=False):
        if not note.text:
            assert found == proposed == []
            continue
        weights, keys = [], []
        for path in valid_paths(tags, len(note.text)):
            score = emissions[offset + np.arange(len(path)), path].sum() + chain.transitions[path[:-1], path[1:]].sum()
            weights.append(np.exp(score + chain.start[path[0]] + chain.end[path[-1]]))
            keys.append([(s, e, tags.labels[tags.label_of[path[s]]]) for s, e in zip(*tags.spans(path), strict=True)])
        assert [entity.key for entity in found] == keys[np.argmax(weights)]
        chances = Counter()
        for weight, spans in zip(weights, keys, strict=True):
            chances.update(dict.fromkeys(spans, weight / sum(weights)))
        assert [entity.score for entity in found] == pytest.approx([chances[e.key] for e in found], abs=1e-4)
        likely = {key: chance for key, chance in chances.items() if chance >= UNLIKELY}
        assert {entity.key: entity.score for entity in proposed} == pytest.approx(likely, abs=1e-4)


@SCHEMES
def test_extreme_scores_still_give_probabilities(scheme):
    tags = TagSet("ab", scheme)
    chain = Chain(np.zeros((len(tags), len(tags))), np.zeros(len(tags)), np.zeros(len(tags))).constrained(tags)
    emissions = 500 * np.random.default_rng(0).normal(size=(5000, len(tags))).astype(np.float32)
    assert np.allclose(Lattice(chain, emissions, np.array([0, 5000])).marginals().sum(axis=1), 1)
    found = Decoder(tags, chain).decode(Batch([Document("痛" * 5000)]), emissions)[0]
    assert found
    assert all(0 <= entity.score <= 1 for entity in found)
