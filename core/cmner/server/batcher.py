"""Joins concurrent requests into batches for a model that serves one caller at a time."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from starlette.exceptions import HTTPException

from cmner.batch import BATCH_CHARACTERS, BATCH_NOTES, Batch, batches
from cmner.document import Document
from cmner.model import Model
from cmner.server.faults import failure

MAX_WAITING_REQUESTS = 1024
MAX_WAITING_BYTES = 32 * 2**20


class _Job(NamedTuple):
    notes: Batch
    answer: asyncio.Future[list[Document]]


class Batcher:
    """There is no timer: a batch is whatever arrived while the model was busy, so an idle one starts at once."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._thread = ThreadPoolExecutor(1, "cmner-model")
        self._jobs: deque[_Job] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._requests = self._bytes = 0

    async def process(self, notes: list[Document], size: int) -> list[Document]:
        """The documents for one request, whose body had `size` bytes."""
        if self._requests >= MAX_WAITING_REQUESTS or self._bytes + size > MAX_WAITING_BYTES:
            raise HTTPException(503, "too many notes are waiting for the model; try again", {"Retry-After": "1"})
        self._requests += 1
        self._bytes += size
        try:
            # A big request queues one part at a time, so that small ones get their turn in between.
            return [document for part in batches(notes) for document in await self._submit(part)]
        finally:
            self._requests -= 1
            self._bytes -= size

    def _submit(self, notes: Batch) -> asyncio.Future[list[Document]]:
        job = _Job(notes, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return job.answer

    async def _work(self) -> None:
        while self._jobs:
            jobs = self._take()
            results = await asyncio.wrap_future(self._thread.submit(self._run, [job.notes for job in jobs]))
            for job, result in zip(jobs, results, strict=True):
                if job.answer.cancelled():
                    continue
                if isinstance(result, HTTPException):
                    job.answer.set_exception(result)
                else:
                    job.answer.set_result(result)

    def _take(self) -> list[_Job]:
        jobs = []
        notes = characters = 0
        while self._jobs and notes < BATCH_NOTES and characters < BATCH_CHARACTERS:
            jobs.append(self._jobs.popleft())
            notes += len(jobs[-1].notes)
            characters += sum(len(note.text) for note in jobs[-1].notes)
        return jobs

    def _run(self, parts: list[Batch]) -> list[list[Document] | HTTPException]:
        try:
            found = iter(self._model.process(Batch(note for part in parts for note in part)))
        except Exception as error:
            if len(parts) == 1:
                return [failure(error)]
            # Each is tried alone, so that only the one at fault fails.
            return [result for part in parts for result in self._run([part])]
        return [list(islice(found, len(part))) for part in parts]
