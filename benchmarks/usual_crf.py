"""The baseline: python-crfsuite as it is usually driven, with string features in a window of five."""

from functools import cache

import pycrfsuite

from cmner import Batch, Entity
from cmner.folding import fold
from cmner.tagging import TagSet, labels_of, learnable


@cache
def _libraries():
    import jieba.posseg
    import xmnlp

    return jieba.posseg, xmnlp


def items(note, features):
    text = fold(note.text)  # as cmner does, so that both can find the same entities
    c = ["^", "^", *text, "$", "$"]
    rows = [
        [
            "a" + v, "b" + w, "c" + x, "d" + y, "e" + z, "f" + v + w, "g" + w + x, "h" + x + y, "i" + y + z,
            "j" + v + w + x, "k" + w + x + y, "l" + x + y + z,
        ]
        for v, w, x, y, z in zip(c, c[1:], c[2:], c[3:], c[4:], strict=False)
    ]  # fmt: skip
    for feature in features:
        if feature == "type":
            for row in rows:
                row.append(f"type={note.type}")
            continue
        if feature == "pos":
            values = [word.flag for word in _libraries()[0].cut(text) for _ in word.word]
        elif feature == "radical":
            values = [radical or "N" for radical in _libraries()[1].radical(text) or ()]
        else:
            values = [str(index) for line in text.splitlines(keepends=True) for index in range(len(line))]
        values = ["^", "^", *values, "$", "$"]
        names = [f"{feature}{shift}=" for shift in range(5)]
        for at, row in enumerate(rows):
            row += [name + value for name, value in zip(names, values[at : at + 5], strict=True)]
    return rows


def train(notes, features, path):
    notes = learnable(notes)
    tags = TagSet(labels_of(notes), "bio")
    trainer = pycrfsuite.Trainer("lbfgs", {"c1": 0.05, "c2": 0.05, "max_iterations": 150}, verbose=False)
    for note in notes:
        trainer.append(items(note, features), [tags.names[tag] for tag in tags.encode(Batch([note]))])
    trainer.train(str(path))


def tag(notes, features, path):
    """Each note's tags."""
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return [tagger.tag(items(note, features)) for note in notes]


def with_tags(note, tags):
    entities = []
    for at, name in enumerate(tags):
        if name[0] == "I" and entities and (entities[-1].end, entities[-1].label) == (at, name[2:]):
            entities[-1].end += 1
        elif name != "O":
            entities.append(Entity(at, at + 1, name[2:]))
    return note.with_entities(entities)
