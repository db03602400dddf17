"""Answers to what went wrong. Neither they nor the log quote a request."""

import traceback
from collections.abc import Mapping
from pathlib import Path

import msgspec
from starlette.exceptions import HTTPException
from starlette.responses import Response

from cmner.errors import log


class Fault(msgspec.Struct):
    """Why a request was not served."""

    detail: str


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def fault_response(error: HTTPException) -> Response:
    return json_response(Fault(error.detail), error.status_code, error.headers)


def failure(error: Exception) -> HTTPException:
    """Logs an exception's kind and place. Its message may hold a note, so that goes nowhere."""
    frames = traceback.extract_tb(error.__traceback__)
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames[-6:])
    log.error("A request failed: %s at %s", type(error).__name__, places)
    return HTTPException(500, "this request failed; the server's log says where")
