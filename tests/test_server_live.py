"""`cmner serve` on a loopback port, and its page in a real browser."""

import importlib
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

pytest.importorskip("fastapi")
httpx = pytest.importorskip("httpx")

import cmner  # noqa: E402
from cmner import server  # noqa: E402


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "terms.txt").write_text("头痛\tsymptom\n恶心\tsymptom\n肺炎\tdisease\n", "utf-8")
    cmner.train(None, "dictionary", terms=str(folder / "terms.txt")).save(folder / "model")
    return folder / "model"


@contextmanager
def running(*arguments, token=""):
    command = [sys.executable, "-m", "cmner_cli", "serve", "--port", "0", *map(str, arguments)]
    environment = os.environ | {"CMNER_TOKEN": token}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", env=environment
    ) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Serving on http://127.0.0.1:"), line
            yield process, line.split()[-1]
        finally:
            process.kill()


def test_the_command_serves_and_logs_nothing(saved, tmp_path):
    (tmp_path / "mine.txt").write_text("鼻塞\tmine\n", "utf-8")
    with (
        running("--model", saved, "--terms", tmp_path / "mine.txt", "--no-context") as (process, url),
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        found = client.post("/extract?SECRET", json={"text": "SECRET无头痛、鼻塞"}).json()["entities"]
        assert [(e["start"], e["label"], e["assertion"]) for e in found] == [(7, "symptom", None), (10, "mine", None)]
        assert client.get("/SECRET").status_code == 404
        assert client.post("/extract", content=iter([b"SECRET" * 200_000] * 8)).status_code == 413
        for raw in (b"SECRET\r\n\r\n", b"POST /extract HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nSECRET"):
            with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
                connection.sendall(raw)
        assert client.get("/health").json() == {"status": "ok"}
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == ""


def test_a_busy_port_is_one_error(cli, saved):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("serve", "--model", saved, "--port", port, fails=True, timeout=60)
    assert done.stderr == f"Error: port {port} on 127.0.0.1 is in use; choose another with --port\n"


@pytest.fixture
def no_binding(monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(0, "not in a test")

    monkeypatch.setattr(socket, "create_server", refuse)
    monkeypatch.setattr("gc.freeze", lambda: None)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "ner.example"])
def test_another_address_needs_a_token(saved, no_binding, host):
    model = cmner.load(saved)
    with pytest.raises(cmner.CmnerError, match="set CMNER_TOKEN or give --token-file"):
        server.serve(model, host)
    with pytest.warns(cmner.CmnerWarning, match="unencrypted"), pytest.raises(cmner.CmnerError, match="not in a test"):
        server.serve(model, host, token="right")


def test_a_token_file_wins_over_the_variable_and_must_hold_a_token(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("CMNER_TOKEN", "variable")
    file = tmp_path / "token"
    file.write_bytes(b"\xef\xbb\xbffile\r\n")
    assert (server.read_token(), server.read_token(file)) == ("variable", "file")
    for content in ("\n", "two words", "口令"):
        file.write_text(content, "utf-8")
        with pytest.raises(cmner.CmnerError, match="one word"):
            server.create_app(cmner.load(saved), server.read_token(file))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(cmner.CmnerError, match=r"the server needs the \[serve\] extra"):
        importlib.reload(server)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def submit(page, text):
    page.get_by_label("Note").fill(text)
    page.get_by_role("button").click()


def test_the_page_shows_entities_in_their_context(browser, saved):
    text = '𠮷😀头痛，无恶心。\n肺炎可能。<img src="/x" onerror="top.document.title=1"></p>&amp;'
    page, requested, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    with running("--model", saved) as (_, url):
        assert "default-src 'none'" in page.goto(url).headers["content-security-policy"]
        submit(page, text)
        result = page.frame_locator("#result")
        assert result.locator(".note").text_content() == text
        marks = result.locator("mark")
        assert marks.all_text_contents() == ["头痛", "恶心", "肺炎"]
        styles = "marks => marks.map(m => getComputedStyle(m)).map(s => [s.textDecorationLine, s.borderTopStyle])"
        assert marks.evaluate_all(styles) == [["none", "none"], ["line-through", "none"], ["none", "dashed"]]
        result.get_by_role("cell", name="absent").wait_for()
        assert result.locator("img").count() == 0
        assert requested == [f"{url}/{path}" for path in ("", "page.js", "model", "highlight")]
        assert complaints == []
    submit(page, "头痛")
    page.get_by_text("The server can't be reached.").wait_for()
    result.locator(".note").wait_for(state="detached")


def test_the_page_asks_for_the_token(browser, saved):
    page = browser.new_page()
    with running("--model", saved, token="right") as (_, url):
        page.goto(url)
        page.get_by_label("Token").fill("错")
        submit(page, "无恶心")
        page.get_by_text("That token is wrong.").wait_for()
        page.get_by_label("Token").fill("right")
        page.keyboard.press("Enter")
        assert page.frame_locator("#result").locator("mark.absent").text_content() == "恶心"
        page.get_by_text("dictionary model").wait_for()
