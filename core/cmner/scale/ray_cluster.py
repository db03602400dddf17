"""Connects to the user's Ray cluster, or to a local one that lasts as long as the job."""

import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from cmner.errors import CmnerError

# Ray reads these when it is imported.
PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    # Despite its name it holds on any system: Ray takes the loopback address, and doesn't seek a route to 8.8.8.8.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


@contextmanager
def connected(address: str | None, cpus: int | None) -> Iterator[None]:
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():  # the caller's own connection
        yield
        return
    os.environ.update(PRIVATE)
    with ExitStack() as stack:
        if address is None:
            address = stack.enter_context(local_ray(cpus))
        elif address != "auto":
            _check_reachable(address)
        import ray
        from ray._private import ray_constants

        ray_constants.ENABLE_RAY_CLUSTER = False  # in case the caller imported Ray before the variable was set
        if threading.current_thread() is threading.main_thread():  # Ray puts its own handler in place
            stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise CmnerError(f"can't join the Ray cluster at {address} from this machine: {reason}") from None
        yield


@contextmanager
def local_ray(cpus: int | None) -> Iterator[str]:
    """Gives its address. It runs under a process of its own, which clears it away even if this one is killed."""
    # Loopback alone would let any user of this machine run code in it.
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    command = [sys.executable, "-P", "-m", "cmner.scale.ray_head", str(cpus or 0)]
    pipe = subprocess.PIPE
    # Leaving the block closes its standard input, which is its signal to stop, and waits for it.
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, start_new_session=True
    ) as head:
        assert head.stdout
        kind, _, answer = head.stdout.readline().strip().partition(" ")
        if kind != "address":
            raise CmnerError(f"a local Ray didn't start: {answer or 'its process died'}")
        yield answer


def _check_reachable(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        place = urlsplit(f"//{address}")
        if "://" in address or not place.hostname or not place.port:
            raise ValueError
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except ValueError:
        raise CmnerError(f"--address is the head node's HOST:PORT, or auto, not {address!r}") from None
    except OSError as error:
        raise CmnerError(f"no Ray cluster answers at {address} ({error.strerror or error})") from None
