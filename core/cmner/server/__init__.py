"""The HTTP API and its page. They need the [serve] extra."""

from importlib.util import find_spec

from cmner.errors import missing_extra

if not (find_spec("fastapi") and find_spec("uvicorn")):
    raise missing_extra("the server", "serve")

from cmner.server.access import read_token
from cmner.server.app import create_app
from cmner.server.listening import serve

__all__ = ["create_app", "read_token", "serve"]
