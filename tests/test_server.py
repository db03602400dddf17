"""The API, called in this process with no socket."""

import asyncio
import json
import threading

import pytest

pytest.importorskip("fastapi")
httpx = pytest.importorskip("httpx")

import cmner  # noqa: E402
from cmner.batch import BATCH_CHARACTERS  # noqa: E402
from cmner.server import batcher, bodies, create_app  # noqa: E402

pytestmark = pytest.mark.anyio
MARKER = "张三SECRET"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model(tmp_path):
    terms = tmp_path / "terms.txt"
    terms.write_text("头痛\tsymptom\n恶心\tsymptom\n肺炎\tdisease\n", "utf-8")
    return cmner.train(None, "dictionary", terms=str(terms))


def client_of(model, token=None):
    return httpx.AsyncClient(transport=httpx.ASGITransport(create_app(model, token)), base_url="http://127.0.0.1:8000")


@pytest.fixture
def client(model):
    return client_of(model)


class Gate:
    """Records the model's batches, holds them until it is opened, and fails on the marker."""

    def __init__(self, model):
        self.batches, self.entered, self.opened = [], threading.Event(), threading.Event()
        self._process, model.process = model.process, self

    def __call__(self, batch):
        self.batches.append([note.text for note in batch])
        self.entered.set()
        assert self.opened.wait(20)
        if MARKER in batch.text:
            raise ValueError(batch.text)
        return self._process(batch)

    async def queue(self, client, first, *others):
        """Sends the first body and, once the model is busy with it, the others."""
        tasks = [asyncio.create_task(client.post("/extract", json=first))]
        assert await asyncio.to_thread(self.entered.wait, 20)
        tasks += [asyncio.create_task(client.post("/extract", json=body)) for body in others]
        for _ in range(100):  # turns of the loop: with no socket, nothing else stands between them and the queue
            await asyncio.sleep(0)
        return tasks

    async def finish(self, tasks):
        self.opened.set()
        return await asyncio.gather(*tasks)


@pytest.fixture
def gate(model):
    gate = Gate(model)
    yield gate
    gate.opened.set()


def spans(document):
    return [(e["start"], e["end"], e["label"], e["text"], e["assertion"]) for e in document["entities"]]


async def test_a_note_gives_its_document(client, model):
    note = {"text": "𠮷😀头痛，无恶心。", "id": "n1", "patient": "007", "meta": {"ward": [3]}}
    answer = await client.post("/extract", json=note | {"entities": [{"start": 5, "end": 99}], "other": 1})
    assert answer.json() == model.extract(cmner.Document(**note)).to_dict()
    assert spans(answer.json()) == [(2, 4, "symptom", "头痛", "present"), (6, 8, "symptom", "恶心", "absent")]
    assert answer.headers["cache-control"] == "no-store"


async def test_a_note_has_every_field_of_a_document_but_entities():
    assert (*bodies.Note.__struct_fields__, "entities") == cmner.Document.__struct_fields__


@pytest.mark.parametrize("count", [0, 1, 2500])
async def test_an_array_gives_documents_in_order(client, count):
    notes = [{"id": str(n), "text": "。" * (n % 7) + "肺炎"} for n in range(count)]
    found = (await client.post("/extract", json=notes)).json()
    assert [(d["id"], d["entities"][0]["start"]) for d in found] == [(str(n), n % 7) for n in range(count)]


async def test_an_empty_note_with_a_byte_order_mark(client):
    assert spans((await client.post("/extract", content=b'\xef\xbb\xbf{"text": ""}')).json()) == []


async def test_concurrent_requests_share_a_batch_and_health_does_not_wait(client, gate):
    tasks = await gate.queue(client, {"text": "头痛"}, {"text": "恶心"}, [{"text": "肺炎"}, {"text": "无头痛"}])
    assert (await client.get("/health")).json() == {"status": "ok"}
    assert gate.batches == [["头痛"]]
    _, second, third = await gate.finish(tasks)
    assert gate.batches == [["头痛"], ["恶心", "肺炎", "无头痛"]]
    assert spans(second.json()) == [(0, 2, "symptom", "恶心", "present")]
    assert list(map(spans, third.json())) == [
        [(0, 2, "disease", "肺炎", "present")],
        [(1, 3, "symptom", "头痛", "absent")],
    ]


async def test_a_small_request_goes_between_the_parts_of_a_big_one(client, gate):
    long = "。" * BATCH_CHARACTERS
    await gate.finish(await gate.queue(client, [{"text": long}] * 3, {"text": "恶心"}))
    assert [len(text) for batch in gate.batches for text in batch] == [len(long), 2, len(long), len(long)]


async def test_a_note_that_breaks_the_model_fails_alone_and_unquoted(client, gate, caplog):
    answers = await gate.finish(await gate.queue(client, *({"text": t} for t in ("头痛", "恶心", MARKER, "肺炎"))))
    assert [answer.status_code for answer in answers] == [200, 200, 500, 200]
    assert spans(answers[3].json()) == [(0, 2, "disease", "肺炎", "present")]
    assert caplog.text.count("A request failed: ValueError at batcher.py:") == 1
    assert "SECRET" not in caplog.text + answers[2].text


async def test_a_fault_outside_the_model_is_unquoted_too(client, monkeypatch, caplog):
    monkeypatch.setattr("cmner.formats.page.write", lambda notes, stream: int(notes[0].text))
    answer = await client.post("/highlight", json={"text": MARKER})
    assert answer.status_code == 500
    assert "ValueError at" in caplog.text
    assert "SECRET" not in caplog.text + answer.text


async def test_a_cancelled_request_leaves_the_others(client, gate):
    first, second, third = await gate.queue(client, *[{"text": "头痛"}] * 3)
    second.cancel()
    assert [answer.status_code for answer in await gate.finish([first, third])] == [200, 200]


@pytest.mark.parametrize(("limit", "value"), [("MAX_WAITING_REQUESTS", 2), ("MAX_WAITING_BYTES", 250)])
async def test_a_full_queue_refuses_and_recovers(client, gate, monkeypatch, limit, value):
    monkeypatch.setattr(batcher, limit, value)
    note = {"text": "a" * 100}
    answers = await gate.finish(await gate.queue(client, note, note, note))
    assert [answer.status_code for answer in answers] == [200, 200, 503]
    assert answers[2].headers["retry-after"] == "1"
    assert (await client.post("/extract", json=note)).status_code == 200


BAD_BODIES = {
    "empty": (b"", 400, "not valid JSON"),
    "plain text": (MARKER.encode(), 400, "not valid JSON"),
    "cut": (b'{"text": "SECRET', 400, "truncated"),
    "GBK": (f'{{"text": "{MARKER}"}}'.encode("gbk"), 400, "UTF-8"),
    "half a pair": (rb'{"text": "SECRET\ud800 and more"}', 400, "surrogate"),
    "deep": (b'{"text": "SECRET", "meta": {"a": ' + b"[" * 100_000, 400, "nested too deeply"),
    "no text": (b'{"SECRET": "SECRET"}', 422, "missing required field `text`"),
    "a string": (b'"SECRET"', 422, "Expected `object | array`, got `str`"),
    "wrong type": (b'[{"text": ""}, {"text": ["SECRET"]}]', 422, "`$[1].text`"),
    "huge number": (b'{"text": "", "meta": {"SECRET": 1e999}}', 422, "out of range"),
    "long note": (json.dumps({"text": "SECRET" * 170_000}), 422, "length <= 1000000"),
    "many notes": (json.dumps([{"text": "SECRET"}] * 10_001), 422, "length <= 10000"),
    "big": (b"SECRET" * 1_400_000, 413, "over 8,388,608 bytes"),
}


@pytest.mark.parametrize("name", BAD_BODIES)
async def test_a_bad_body_is_explained_but_not_quoted(client, name):
    body, status, message = BAD_BODIES[name]
    answer = await client.post("/extract", content=body)
    assert answer.status_code == status
    assert message in answer.json()["detail"]
    assert "SECRET" not in answer.text


async def test_meta_that_could_be_read_can_be_written(client):
    bodies = ('{"text": "", "meta": {"a": ' + "[" * depth + "]" * depth + "}}" for depth in range(850, 1000))
    assert {(await client.post("/extract", content=body)).status_code for body in bodies} <= {200, 400}


async def test_a_chunked_body_is_read_only_up_to_the_limit(client):
    chunks = iter([b" " * 2**20] * 20)

    async def body():
        for chunk in chunks:
            yield chunk

    assert (await client.post("/extract", content=body())).status_code == 413
    assert len(list(chunks)) == 11


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost"}, 200),
        ({"Host": "[::1]:9000", "Origin": "http://[::1]:9000"}, 200),
        ({"Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "other.example:8000", "Origin": "http://other.example:8000"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "localhost:80@other.example"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_without_a_token_only_this_machine_may_ask(client, headers, status):
    assert (await client.post("/extract", json={"text": "头痛"}, headers=headers)).status_code == status


@pytest.mark.parametrize("given", [b"", b"Bearer", b"Bearer wrong", b"Basic right", b"Bearer \xe5\xa4"])
async def test_a_token_guards_the_model_but_not_health_or_the_page(model, given):
    client = client_of(model, "right")
    client.headers.update({b"Authorization": given, b"Host": b"ner.example"})
    for method, path in [("POST", "/extract"), ("POST", "/highlight"), ("GET", "/model")]:
        assert (await client.request(method, path, json={"text": "头痛"})).status_code == 401
        right = await client.request(method, path, json={"text": "头痛"}, headers={"Authorization": "bearer right"})
        assert right.status_code == 200
    for path in ("/", "/page.js", "/health", "/openapi.json"):
        assert (await client.get(path)).status_code == 200


async def test_model_information_holds_no_terms_or_paths(client, model):
    assert (await client.get("/model")).json() == {
        "plugin": "dictionary",
        "labels": ["disease", "symptom"],
        "training_notes": 0,
        "versions": model.manifest.versions,
    }


async def test_openapi_describes_the_real_bodies(model):
    from fastapi.openapi.models import OpenAPI

    client = client_of(model, "right")
    described = (await client.get("/openapi.json")).json()
    OpenAPI.model_validate(described)
    assert list(described["paths"]) == ["/extract", "/highlight", "/health", "/model"]
    extract, schemas = described["paths"]["/extract"]["post"], described["components"]["schemas"]
    for part, name in [(extract["requestBody"], "Note"), (extract["responses"]["200"], "Document")]:
        assert {"$ref": f"#/components/schemas/{name}"} in part["content"]["application/json"]["schema"]["anyOf"]
    assert schemas["Note"]["required"] == ["text"]
    assert tuple(schemas["Entity"]["properties"]) == cmner.Entity.__struct_fields__
    assert extract["security"] == [{"token": []}]
    assert "security" not in described["paths"]["/health"]["get"]


@pytest.mark.parametrize("path", ["/docs", "/redoc", "/extract/?text=SECRET"])
async def test_there_are_no_docs_pages_or_redirects(client, path):
    answer = await client.get(path)
    assert (answer.status_code, answer.json()) == (404, {"detail": "Not Found"})
