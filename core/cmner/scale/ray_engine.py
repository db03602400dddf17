"""Runs a job's items through Ray Data."""

import logging
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow

from cmner.errors import CmnerError
from cmner.scale.parcel import pack, unpack
from cmner.scale.ray_cluster import connected
from cmner.scale.recipe import Recipe
from cmner.scale.worker import Reply, Task, Worker

if TYPE_CHECKING:
    from cmner.model import Model

# A Ray task costs about as much as a chunk does, so it takes several.
CHUNKS_PER_BLOCK = 8
# Ray Data takes no generator as its source. The input goes in as a dataset at a time, which bounds memory.
BLOCKS_PER_WORKER = 32
MAX_CHUNKS = 2048
# Ray's own default is to try for ever, even if it is the task that kills the worker.
RETRIES = 5

_workers: dict[str, Worker] = {}


class Step:
    """A block of items in, a block of replies out. A process loads the model once for all its blocks."""

    def __init__(self, job: str, load: Callable[[], "Model"], task: Task) -> None:
        self._job, self._parts = job, (load, task)

    def __call__(self, block: pyarrow.Table) -> pyarrow.Table:
        if self._job not in _workers:
            _workers.clear()
            _workers[self._job] = Worker(*self._parts)
        replies = map(_workers[self._job], block["item"].to_pylist())
        return pyarrow.table({"number": block["number"], "reply": list(map(msgspec.msgpack.encode, replies))})


def run(
    recipe: Recipe, task: Task, items: Iterator[bytes], workers: int | None, address: str | None, shards: bool
) -> Generator[Reply]:
    portable, files = pack(recipe)
    with connected(address, workers):
        import ray
        import ray.data

        _quieten(ray.data.DataContext.get_current())
        resources = ray.cluster_resources()
        if gpu := recipe.wants_gpu("GPU" in resources):
            portable = replace(portable, device="cuda")
        if not (slots := int(resources.get("GPU" if gpu else "CPU", 0))):
            raise CmnerError(f"the Ray cluster has no {'GPU; try --device cpu' if gpu else 'CPU to run on'}")
        slots = min(slots, workers or slots)
        parts = uuid.uuid4().hex, partial(_fetch, portable, ray.put(files)), task
        del files
        placement = _placement(parts, gpu, slots, limited=workers is not None)

        per_block = 1 if shards else CHUNKS_PER_BLOCK
        # A GPU's worker loads the model again for each dataset, and a shard waits as a name only.
        window = MAX_CHUNKS if gpu or shards else min(MAX_CHUNKS, slots * BLOCKS_PER_WORKER * per_block)
        while blocks := list(_blocks(islice(items, window), per_block)):
            yield from _replies(blocks, placement)


def _placement(parts: tuple[Any, ...], gpu: bool, slots: int, limited: bool) -> dict[str, Any]:
    from ray.data import ActorPoolStrategy, TaskPoolStrategy

    if gpu:  # an actor keeps its GPU, and so the model on it
        pool = ActorPoolStrategy(min_size=1, initial_size=slots, max_size=slots)
        return {"fn": Step, "fn_constructor_args": parts, "compute": pool, "num_gpus": 1, "max_task_retries": RETRIES}
    # Tasks move to whichever nodes are left or have joined.
    tasks = TaskPoolStrategy(size=slots if limited else None)
    return {"fn": Step(*parts).__call__, "compute": tasks, "max_retries": RETRIES}


def _blocks(items: Iterator[bytes], size: int) -> Iterator[pyarrow.Table]:
    numbered = enumerate(items)
    while rows := list(islice(numbered, size)):
        yield pyarrow.table(list(map(list, zip(*rows, strict=True))), ["number", "item"])


def _replies(blocks: list[pyarrow.Table], placement: dict[str, Any]) -> Iterator[Reply]:
    import ray.data

    expected = iter(range(sum(map(len, blocks))))
    try:
        # The blocks belong to this process, so Ray can redo from them whatever a lost node had.
        dataset: Any = ray.data.from_arrow(blocks)
        with warnings.catch_warnings(action="ignore"):  # that the limit on retries is deprecated, with no successor
            dataset = dataset.map_batches(batch_size=len(blocks[0]), batch_format="pyarrow", **placement)
        for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
            for row in block.to_pylist():
                if row["number"] != next(expected, None):
                    raise CmnerError("Ray gave results out of order")
                yield msgspec.msgpack.decode(row["reply"], type=Reply)
    except ray.exceptions.RayError as error:
        raise CmnerError(
            f"Ray failed with {type(error).__name__}. Each node needs the same cmner and plugins installed, "
            "and memory enough for its workers; try fewer --workers"
        ) from None
    if next(expected, None) is not None:
        raise CmnerError("Ray gave too few results")


def _quieten(context: Any) -> None:
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    logger = logging.getLogger("ray.data")
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler):  # the others write Ray's log files
            handler.setLevel(logging.CRITICAL)


def _fetch(recipe: Recipe, files: Any) -> "Model":
    import ray

    return unpack(recipe, ray.get(files))
