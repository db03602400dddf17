"""A program that runs a private Ray until its standard input ends. See `ray_cluster.local_ray`."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from cmner.scale.ray_cluster import PRIVATE

# Ray puts sockets some 65 characters deep in its folder, and a socket's path has 103 at most.
MAX_TEMP_LENGTH = 20
OBJECT_STORE_BYTES = 1_000_000_000


def start(cpus: int | None, folder: str) -> str:
    os.environ.update(PRIVATE, TMPDIR=folder, RAY_TMPDIR=folder)
    import psutil
    import ray
    from ray._private.node import Node

    # Even with the dashboard and usage reporting both off, this server asks the clouds' metadata addresses where it
    # is running. Ray has no setting for that, and Ray Data needs nothing of it.
    if not hasattr(Node, "start_api_server"):
        raise RuntimeError(f"cmner can't keep Ray {ray.__version__} from contacting other hosts")
    Node.start_api_server = lambda *arguments, **options: None  # type: ignore[method-assign]
    ray.init(
        "local",
        num_cpus=cpus,
        resources={"TPU": 0},  # detecting them also asks a metadata address
        object_store_memory=min(OBJECT_STORE_BYTES, psutil.virtual_memory().available // 4),
        include_dashboard=False,
        log_to_driver=False,
        _temp_dir=str(Path(folder, "r")),  # Ray opens its folder to all users, so it lies within the private one
        _system_config={"enable_metrics_collection": False},
    )
    return str(ray.get_runtime_context().gcs_address)


def main() -> None:
    # Only the answer may reach the parent, whatever Ray and its processes print.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    parent = None if len(tempfile.gettempdir()) <= MAX_TEMP_LENGTH or sys.platform == "win32" else "/tmp"
    with tempfile.TemporaryDirectory(prefix="cmner-", dir=parent) as private:
        try:
            try:
                message = "address " + start(int(sys.argv[1]) or None, private)
            except Exception as error:
                message = f"fault {type(error).__name__}: {' '.join(str(error).split())}"
            with suppress(BrokenPipeError), answer:
                print(message, file=answer)
            sys.stdin.read()
        finally:
            if ray := sys.modules.get("ray"):
                ray.shutdown(wait_for_processes=True)


if __name__ == "__main__":
    main()
