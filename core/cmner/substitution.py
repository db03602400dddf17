"""Entity substitution: more training notes, so that a tagger learns context and shape and not only the mentions."""

import random
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from cmner.document import Document, Entity
from cmner.splits import owner
from cmner.terms import bundled_terms

RATE = 0.5


def with_copies(notes: Sequence[Document], copies: int, seed: int) -> list[Document]:
    """The notes, then rounds of copies in which half the entities are others of their label.

    Those come from the notes, and from the bundled terms where these have such a label. Entities must not overlap.
    """
    mentions, terms = defaultdict(set), defaultdict(set)
    for note in notes:
        for entity in note.entities:
            mentions[entity.label].add(entity.text)
    for term in bundled_terms():
        terms[term.label].add(term.text)
    # Each source is as likely as the other, since terms lack the sides, grades and stages that mentions have.
    pools = {label: [sorted(pool) for pool in (found, terms[label]) if pool] for label, found in mentions.items()}
    generator = random.Random(seed)
    return [*notes, *(_rewrite(note, pools, generator) for _ in range(copies) for note in notes)]


def _rewrite(note: Document, pools: dict[str, list[list[str]]], generator: random.Random) -> Document:
    parts, entities = [], []
    read = written = 0
    for entity in note.entities:
        text = generator.choice(generator.choice(pools[entity.label])) if generator.random() < RATE else entity.text
        start = written + entity.start - read
        parts += [note.text[read : entity.start], text]
        entities.append(Entity(start, start + len(text), entity.label, text))
        read, written = entity.end, start + len(text)
    # The same owner keeps a copy in its original's fold.
    return replace(note, text="".join(parts) + note.text[read:], entities=entities, patient=owner(note))
