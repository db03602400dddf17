"""Reads the notes of a request, within limits."""

import codecs
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from cmner.document import MAX_NOTE_LENGTH, Document

MAX_BODY_BYTES = 8 * 2**20
MAX_NOTES = 10_000


class Note(msgspec.Struct):
    """A document before extraction. Other fields, such as entities, are ignored."""

    text: Annotated[str, Meta(max_length=MAX_NOTE_LENGTH, examples=["头痛3天，无恶心。"])]
    id: str | None = None
    type: str | None = None
    patient: str | None = None
    encounter: str | None = None
    date: str | None = None
    meta: dict[str, Any] = {}

    def document(self) -> Document:
        return Document(**msgspec.structs.asdict(self))


Notes = Note | Annotated[list[Note], Meta(max_length=MAX_NOTES)]
_decoder = msgspec.json.Decoder(Notes)


async def read_body(request: Request) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))  # a chunked body declares no length
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"the body is over {MAX_BODY_BYTES:,} bytes; send fewer notes at a time")


def parse(body: bytes) -> Note | list[Note]:
    """msgspec's messages give a place and a type but, unlike FastAPI's own, never the value."""
    try:
        notes: Note | list[Note] = _decoder.decode(body.removeprefix(codecs.BOM_UTF8))
    except msgspec.ValidationError as error:
        raise HTTPException(422, f'{error}; send {{"text": "…"}} or an array of those') from None
    except msgspec.DecodeError as error:
        raise HTTPException(400, f"the body is not valid JSON ({error})") from None
    except UnicodeError:
        raise HTTPException(400, "the body is not UTF-8") from None
    except RecursionError:
        raise HTTPException(400, "the body is nested too deeply") from None
    return notes
