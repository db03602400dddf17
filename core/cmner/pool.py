"""Worker processes."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from typing import Any

import loky
import psutil

from cmner.errors import CmnerError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def process_pool(workers: int | None, setup: Callable[..., None] | None = None, *arguments: Any) -> Iterator[Executor]:
    """One-thread workers, by default one a core. loky's, since they need no `__main__` guard in the user's script."""
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_start, initargs=(os.getpid(), setup, arguments), env=ONE_THREAD
    )
    try:
        yield pool
    except loky.BrokenProcessPool:
        raise CmnerError("a worker process died, perhaps for lack of memory; try fewer --workers") from None
    finally:
        pool.shutdown(kill_workers=True)


def _start(parent: int, setup: Callable[..., None] | None, arguments: tuple[Any, ...]) -> None:
    def leave_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):  # it may be killed while this one starts
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent stops the others
    threading.Thread(target=leave_with_parent, daemon=True).start()
    if setup:
        setup(*arguments)
