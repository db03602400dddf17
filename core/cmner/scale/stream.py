"""A job with one output: this process reads and writes, and the engine finds the entities chunk by chunk."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from cmner import progress
from cmner.batch import Batch, batches
from cmner.document import Document, Entity
from cmner.errors import CmnerError, log
from cmner.files import StrPath
from cmner.formats import jsonl, write
from cmner.formats.targets import Inputs, check_file, check_folder, output_file
from cmner.scale.engines import Engine
from cmner.scale.journal import RESULTS, Journal, open_journal
from cmner.scale.tally import Tally
from cmner.scale.workspace import Workspace, publish

if TYPE_CHECKING:
    from cmner.model import Model

_documents = msgspec.json.Decoder(Document)
_entities = msgspec.json.Decoder(list[Entity], strict=False)


class Chunk(NamedTuple):
    item: bytes
    #: Kept for any format but JSON Lines, since JSON would turn a table's dates and decimals into text.
    notes: Batch | None
    size: int


def annotate(model: "Model", item: bytes, whole: bool) -> bytes:
    """A line for each note: the whole document, ready to be written, or else only its entities."""
    found = model.process(Batch(_documents.decode_lines(item)))
    return jsonl.encode(found if whole else [document.entities for document in found])


class Stream:
    def __init__(self, engine: Engine, documents: Iterable[Document], format: str, tally: Tally) -> None:
        self.engine, self.format, self.tally = engine, format, tally
        self._whole = format == "jsonl"
        self._chunks = map(self._chunk, batches(documents))

    def to_pipe(self, output: StrPath | None, inputs: Inputs, bar: bool) -> None:
        with closing(self._counted(self._computed(self._chunks), bar)) as results:
            if self._whole:
                with output_file(output, inputs) as stream:
                    stream.writelines(result for _, result in results)
            else:
                write(_joined(results), output, format=self.format, inputs=inputs)
        self.tally.check(None)

    def to_file(self, output: StrPath, inputs: Inputs, bar: bool) -> None:
        check = check_folder if self.format == "brat" else check_file
        check(output, inputs)
        space = Workspace(output)
        with space.held():
            made = space.saved / RESULTS if self._whole else space.draft / "output"
            with (
                open_journal(space.saved, self.engine.fingerprint(self._whole)) as journal,
                closing(self._counted(self._resumed(journal, space), bar)) as results,
            ):
                if self._whole:
                    deque(results, maxlen=0)  # the journal's results are the output
                else:
                    write(_joined(results), made, format=self.format)
                # Still within the journal, so that a run that read nothing leaves earlier progress as it is.
                check(target := self.tally.target(output), inputs)
            publish(made, target)
        self.tally.check(output)

    def _chunk(self, batch: Batch) -> Chunk:
        try:
            return Chunk(jsonl.encode(batch), None if self._whole else batch, len(batch))
        except UnicodeEncodeError:
            raise CmnerError("a note has bytes that are not text in this system's encoding") from None

    def _computed(self, chunks: Iterable[Chunk]) -> Generator[tuple[Chunk, bytes]]:
        sent: deque[Chunk] = deque()

        def items() -> Iterator[bytes]:
            for chunk in chunks:
                sent.append(chunk)
                yield chunk.item

        with closing(self.engine.run(partial(annotate, whole=self._whole), items())) as results:
            for result in results:
                yield sent.popleft(), result

    def _resumed(self, journal: Journal, space: Workspace) -> Generator[tuple[Chunk, bytes]]:
        """The input is read again, not skipped: that proves it the same, even if it comes from a pipe."""
        rest: list[Chunk] = []
        for chunk in self._chunks:
            if (result := journal.replay(chunk.item)) is None:
                rest.append(chunk)
                break
            yield chunk, result
        if self.tally.notes:
            log.info(f"Resuming: {self.tally.notes:,} notes were done earlier")
        with closing(self._computed(chain(rest, self._chunks))) as results:
            for chunk, result in results:
                journal.add(chunk.item, result)
                space.advanced()
                yield chunk, result

    def _counted(self, results: Generator[tuple[Chunk, bytes]], bar: bool) -> Generator[tuple[Chunk, bytes]]:
        with closing(results), progress.task("Notes") if bar else nullcontext(lambda steps: None) as advance:
            for chunk, result in results:
                self.tally.notes += chunk.size
                self.tally.report()
                advance(chunk.size)
                yield chunk, result


def _joined(results: Iterable[tuple[Chunk, bytes]]) -> Iterator[Document]:
    for chunk, result in results:
        for note, entities in zip(chunk.notes or (), _entities.decode_lines(result), strict=True):
            note.entities = entities  # the worker checked them against the text
            yield note
