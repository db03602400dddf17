"""Who may ask: this machine or, where there is a token, whoever has it."""

import codecs
import hmac
import os
import re
from ipaddress import ip_address
from pathlib import Path

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from cmner.errors import CmnerError

TOKEN_VARIABLE = "CMNER_TOKEN"

_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d+)?")


def read_token(file: Path | None = None) -> str | None:
    """The token in a file or, failing that, in the environment. An argument would show in the process list."""
    if file is None:
        return os.environ.get(TOKEN_VARIABLE, "").strip() or None
    return file.read_bytes().removeprefix(codecs.BOM_UTF8).strip().decode("latin-1")


def check_token(token: str | None) -> None:
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise CmnerError("the token must be one word of ASCII letters, digits or punctuation, and not empty")


def is_loopback(host: str) -> bool:
    """Looks up no name, as any name can be made to point here."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def require_token(headers: Headers, token: str) -> None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
        message = "the token is missing or wrong; send it as 'Authorization: Bearer TOKEN'"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def require_local(headers: Headers) -> None:
    """Keeps out other sites' pages in a local browser, also those whose name was rebound to this machine."""
    host = headers.get("host", "")
    name = _HOST.fullmatch(host)
    if not name or not is_loopback(name[1] or name[2]):
        raise HTTPException(403, "without a token, the Host must be localhost or a loopback address")
    if headers.get("origin") not in (None, f"http://{host}"):
        raise HTTPException(403, "without a token, requests from another site's page are refused")
