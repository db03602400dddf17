"""Chooses where a job runs, and runs it in this process or on local workers."""

import shutil
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from cmner.errors import CmnerError, missing_extra, unknown
from cmner.formats.folders import files_in
from cmner.scale.recipe import Recipe
from cmner.scale.worker import Reply, Task, Worker, receive

ENGINES = ("local", "ray")
# With less input than this, a worker takes longer to start than it saves.
BYTES_PER_WORKER = 3_000_000
WORKER_MEMORY = 500_000_000
# Enough waiting chunks that no worker idles, and few enough that memory is flat.
CHUNKS_AHEAD = 8
# A shard waits as a name, so many may pass a long one.
SHARDS_AHEAD = 256

_worker: Worker


@dataclass(frozen=True)
class Engine:
    recipe: Recipe
    name: str
    #: None is all of a Ray cluster.
    workers: int | None
    address: str | None

    def fingerprint(self, *more: object) -> bytes:
        # A GPU's answers may differ from a CPU's, and which of them `auto` means depends on the machines.
        machines = (self.address, _has_gpu()) if self.recipe.wants_gpu(True) else None
        return self.recipe.fingerprint(machines, *more)

    def run(self, task: Task, items: Iterable[bytes], *, shards: bool = False) -> Generator[bytes]:
        """The result for each item, in order. Close it to stop the workers."""
        items = iter(items)
        # Workers start only once there is work, so bad input fails at once.
        if self.name == "local" and self.workers == 1:
            replies = _here(Worker(self.recipe.load, task), items)
        elif (first := next(items, None)) is None:
            return
        elif self.name == "ray":
            from cmner.scale import ray_engine

            replies = ray_engine.run(self.recipe, task, chain([first], items), self.workers, self.address, shards)
        else:
            ahead = SHARDS_AHEAD if shards else CHUNKS_AHEAD
            replies = _pooled(self.recipe, task, chain([first], items), self.workers or 1, ahead)
        said: set[str] = set()
        with closing(replies):
            for reply in replies:
                if result := receive(reply, said):
                    yield result


def choose(recipe: Recipe, name: str, workers: int | None, address: str | None, paths: Sequence[str]) -> Engine:
    if name not in ENGINES:
        raise unknown("engine", name, ENGINES)
    if address and name != "ray":
        raise CmnerError("--address names a Ray cluster, so it goes with --engine ray")
    if workers is not None and workers < 1:
        raise CmnerError("--workers must be 1 or more")
    if name == "ray" and not find_spec("ray"):
        raise missing_extra("--engine ray", "ray")
    if name == "local" and workers is None:
        workers = default_workers(recipe, paths)
    return Engine(recipe, name, workers, address)


def default_workers(recipe: Recipe, paths: Sequence[str]) -> int:
    """As many as the input's size, the cores and the free memory all allow."""
    if _size(paths, 2 * BYTES_PER_WORKER) < 2 * BYTES_PER_WORKER:
        return 1
    if recipe.wants_gpu(_has_gpu()) or not recipe.rereadable:
        return 1
    import loky
    import psutil

    cores: int = loky.cpu_count()  # heeds a container's quota
    each = WORKER_MEMORY + 2 * _size([str(recipe.folder)])
    fitting: int = psutil.virtual_memory().available // each
    return max(1, min(cores, fitting, _size(paths, cores * BYTES_PER_WORKER) // BYTES_PER_WORKER))


def _has_gpu() -> bool:
    """Asks after the driver, since PyTorch takes seconds to import."""
    return shutil.which("nvidia-smi") is not None


def _size(paths: Sequence[str], enough: float = float("inf")) -> int:
    total = 0
    for path in paths:
        with suppress(OSError):  # reading says what is wrong
            for name in files_in(path) if Path(path).is_dir() else [""]:
                total += Path("/dev/stdin" if path == "-" else path, name).stat().st_size
                if total >= enough:
                    return total
    return total


def _here(worker: Worker, items: Iterator[bytes]) -> Generator[Reply]:
    yield worker(None)  # a wrong model is reported before standard input is waited for
    yield from map(worker, items)


def _pooled(recipe: Recipe, task: Task, items: Iterator[bytes], workers: int, ahead: int) -> Generator[Reply]:
    from cmner.pool import process_pool

    waiting: deque[Future[Reply]] = deque()
    with process_pool(workers, _set_up, recipe, task) as pool:
        for item in items:
            waiting.append(pool.submit(_work, item))
            while waiting and (len(waiting) >= ahead * workers or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _set_up(recipe: Recipe, task: Task) -> None:
    global _worker
    _worker = Worker(recipe.load, task)


def _work(item: bytes) -> Reply:
    return _worker(item)
