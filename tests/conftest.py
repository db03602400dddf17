import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CMNER_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def cases():
    return CASES


@pytest.fixture(scope="session")
def real_data():
    """The public corpora, where they lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public corpora are not here")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs the real command. It must succeed or, with `fails=True`, fail with a message and no traceback."""

    def run(*arguments, fails=False, **options):
        command = [sys.executable, "-m", "cmner_cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode in ((1, 2) if fails else (0,)), done.stderr
        return done

    return run
