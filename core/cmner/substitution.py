"""Entity substitution: more training notes, so that a tagger learns context and shape and not only the mentions."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cmner.document import Document, Entity
from cmner.terms import Term


class Substituter:
    """Swaps entities for other mentions of their label, from the notes and from any terms that have such a label."""

    def __init__(self, documents: Sequence[Document], terms: Iterable[Term] = ()) -> None:
        mentions, listed = defaultdict(set), defaultdict(set)
        for document in documents:
            for entity in document.entities:
                mentions[entity.label].add(entity.text)
        for term in terms:
            listed[term.label].add(term.text)
        # Each source is as likely as the other, since terms lack the sides, grades and stages that mentions have.
        self._pools = {
            label: [sorted(pool) for pool in (mentions[label], listed[label]) if pool] for label in list(mentions)
        }

    def rewrite(self, document: Document, rate: float, generator: random.Random) -> Document:
        """A copy with about this share of its entities swapped. They must be in order and not overlap."""
        parts, entities = [], []
        read = written = 0
        for entity in document.entities:
            text = entity.text
            if generator.random() < rate:
                text = generator.choice(generator.choice(self._pools[entity.label]))
            start = written + entity.start - read
            parts += [document.text[read : entity.start], text]
            entities.append(Entity(start, start + len(text), entity.label, text))
            read, written = entity.end, start + len(text)
        return replace(document, text="".join(parts) + document.text[read:], entities=entities)
