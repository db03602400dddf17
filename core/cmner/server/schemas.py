"""The API's smaller answers, and its OpenAPI description. FastAPI can't derive that from msgspec types."""

from typing import Any, Literal

import msgspec
from fastapi import FastAPI

from cmner.document import Document
from cmner.model import Model
from cmner.server.bodies import Note, Notes
from cmner.server.faults import Fault

_REFERENCE = "#/components/schemas/{name}"
_FAULTS = {
    400: "The body is not JSON in UTF-8.",
    413: "The body is too big.",
    422: "A field is missing, of the wrong type or too long.",
    500: "The model failed on these notes.",
    503: "The queue is full.",
}


class Health(msgspec.Struct):
    """The server is up, and its model loaded."""

    status: Literal["ok"]


class ModelInfo(msgspec.Struct):
    """The model that is served. Versions are those that it was trained with."""

    plugin: str
    labels: list[str]
    training_notes: int
    versions: dict[str, str]


def model_info(model: Model) -> ModelInfo:
    # A plugin's options and details stay out: they can hold local paths or training text.
    manifest = model.manifest
    return ModelInfo(manifest.plugin, manifest.labels, manifest.training.notes, manifest.versions)


def _json(kind: object) -> dict[str, Any]:
    (schema,), _ = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    return {"content": {"application/json": {"schema": schema}}}


def answers(kind: object) -> dict[str, Any]:
    """The OpenAPI of a route that answers this type."""
    return {"responses": {"200": _json(kind)}}


def takes_notes(kind: object = None) -> dict[str, Any]:
    """The OpenAPI of a route that takes notes and, if its answer is JSON, gives this type."""
    responses = {str(status): {"description": text, **_json(Fault)} for status, text in _FAULTS.items()}
    if kind is not None:
        responses["200"] = _json(kind)
    return {"requestBody": {"required": True, **_json(Notes)}, "responses": responses}


def openapi(app: FastAPI, public: frozenset[str], has_token: bool) -> dict[str, Any]:
    described = app.openapi()
    _, schemas = msgspec.json.schema_components([Note, Document, Health, ModelInfo, Fault], ref_template=_REFERENCE)
    described["components"] = {"schemas": schemas}
    if has_token:
        described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path in described["paths"].keys() - public:
            for operation in described["paths"][path].values():
                operation["security"] = [{"token": []}]
                operation["responses"]["401"] = {"description": "The token is missing or wrong.", **_json(Fault)}
    return described
