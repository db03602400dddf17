"""The bundled sample notes: made up, model-written and model-labelled."""

import re
from importlib.resources import files

from cmner.document import Document, Entity

MARKED = re.compile(r"\[([^\[\]|]+)\|(\w+)\]")
HEADER = re.compile(r"^# (\w+) (\w+) *$", re.MULTILINE)
SPLITS = ("test", "train", "train", "train", "dev")


def parse_inline(marked: str) -> Document:
    """Reads text in which each entity is written `[text|label]`."""
    entities = []
    removed = 0
    for match in MARKED.finditer(marked):
        start = match.start() - removed
        entities.append(Entity(start, start + len(match[1]), match[2]))
        removed += len(match[0]) - len(match[1])
    return Document(MARKED.sub(r"\1", marked), entities=entities)


def sample(split: str | None = None) -> list[Document]:
    """The notes of `train`, `dev` or `test`, which the patient's number fixes, or all of them."""
    notes = []
    for file in sorted((files("cmner_starter") / "notes").iterdir(), key=lambda file: file.name):
        parts = HEADER.split(file.read_text("utf-8"))
        for number, (patient, kind, marked) in enumerate(zip(parts[1::3], parts[2::3], parts[3::3], strict=True), 1):
            if split in (None, SPLITS[int(patient[-1]) % len(SPLITS)]):
                note = parse_inline(marked.strip("\n"))
                note.id, note.type, note.patient = f"{file.name.removesuffix('.txt')}:{number}", kind, patient
                notes.append(note)
    return notes
