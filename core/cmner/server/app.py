"""The routes."""

import asyncio
from importlib.metadata import version
from importlib.resources import files
from io import BytesIO

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse

from cmner.document import Document
from cmner.formats import page
from cmner.model import Model
from cmner.server import schemas
from cmner.server.access import check_token
from cmner.server.batcher import Batcher
from cmner.server.bodies import parse, read_body
from cmner.server.faults import json_response
from cmner.server.guard import Guard

# A browser must load the page before it can ask for the token, and a monitor has none.
PUBLIC = frozenset({"/", "/page.js", "/health", "/openapi.json"})


def create_app(model: Model, token: str | None = None) -> FastAPI:
    """The API as an ASGI application. While it runs, nothing else may call the model."""
    check_token(token)
    app = FastAPI(
        title="cmner",
        version=version("cmner"),
        openapi_url=None,  # this also turns off the docs pages, which load from a CDN
        redirect_slashes=False,  # a redirect would repeat the URL
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},  # it records URLs
    )
    app.add_middleware(Guard, token=token, public=PUBLIC)
    batcher = Batcher(model)
    html, script = (files(__package__).joinpath(name).read_bytes() for name in ("page.html", "page.js"))

    async def process(request: Request) -> Document | list[Document]:
        body = await read_body(request)
        notes = parse(body)
        if isinstance(notes, list):
            return await batcher.process([note.document() for note in notes], len(body))
        return (await batcher.process([notes.document()], len(body)))[0]

    @app.post("/extract", openapi_extra=schemas.takes_notes(Document | list[Document]))
    async def extract(request: Request) -> Response:
        """A note gives a document with its entities. An array of notes gives an array, in the same order."""
        return json_response(await process(request))

    @app.post("/highlight", response_class=HTMLResponse, openapi_extra=schemas.takes_notes())
    async def highlight(request: Request) -> Response:
        """The same as a self-contained page of highlighted notes."""
        found, stream = await process(request), BytesIO()
        await asyncio.to_thread(page.write, found if isinstance(found, list) else [found], stream)
        return HTMLResponse(stream.getvalue())

    @app.get("/health", openapi_extra=schemas.answers(schemas.Health))
    async def health() -> Response:
        """Answers without waiting for the model."""
        return json_response(schemas.Health("ok"))

    @app.get("/model", openapi_extra=schemas.answers(schemas.ModelInfo))
    async def model_info() -> Response:
        """The model's plugin and labels."""
        return json_response(schemas.model_info(model))

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi() -> Response:
        return json_response(schemas.openapi(app, PUBLIC, has_token=token is not None))

    @app.get("/", include_in_schema=False)
    async def index() -> Response:
        return HTMLResponse(html)

    @app.get("/page.js", include_in_schema=False)
    async def page_script() -> Response:
        return Response(script, media_type="text/javascript")

    return app
