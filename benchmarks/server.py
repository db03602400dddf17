"""Loads `cmner serve` on loopback, and then a plain FastAPI endpoint around `model.extract`.

python benchmarks/server.py [--requests N] [--connections N] [--model DIR]
"""

import argparse
import asyncio
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from typing import Annotated

import cmner
from cmner.sample import sample

HOST = "127.0.0.1"
NOTE_LENGTH = 400
BATCH = 100
TIMEOUT = 60
LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


def notes(count):
    """Windows on the sample notes, each from another place."""
    text = "".join(note.text for note in sample())
    starts = random.Random(0).sample(range(len(text) - NOTE_LENGTH), count)
    return [{"text": text[start : start + NOTE_LENGTH]} for start in starts]


def request(value):
    body = json.dumps(value, ensure_ascii=False).encode()
    head = f"POST /extract HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return head.encode() + b"\r\n\r\n" + body, value


async def load(port, requests, count, connections):
    """Seconds in all, each request's milliseconds, and errors. It parses little, as it shares the server's cores."""
    waiting, times, right = islice(cycle(requests), count), [], 0

    async def caller():
        nonlocal right
        writer = None
        for message, value in waiting:
            started = time.perf_counter()
            try:
                async with asyncio.timeout(TIMEOUT):
                    if writer is None:
                        reader, writer = await asyncio.open_connection(HOST, port)
                    writer.write(message)
                    head = await reader.readuntil(b"\r\n\r\n")
                    body = await reader.readexactly(int(LENGTH.search(head)[1]))
                # Another caller's answer is an error too.
                last = value[-1] if isinstance(value, list) else value
                right += (
                    head.startswith(b"HTTP/1.1 200") and json.dumps(last["text"], ensure_ascii=False).encode() in body
                )
            except (OSError, EOFError):
                writer = None
            times.append(1000 * (time.perf_counter() - started))
        if writer is not None:
            writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(connections)))
    return time.perf_counter() - started, times, count - right


@contextmanager
def started(*arguments):
    """Runs a server that prints its address, and gives its port."""
    environment = os.environ | {"CMNER_TOKEN": ""}
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, env=environment) as process:
        try:
            for line in process.stderr:
                if line.startswith(b"Serving on"):
                    break
                sys.stderr.buffer.write(line)
            else:
                sys.exit("the server did not start")
            yield int(line.rpartition(b":")[2])
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                sys.stderr.buffer.write(process.communicate(timeout=15)[1])
            process.kill()


def serve_baseline(folder):
    """The quick form of the usual endpoint: no thread pool, no response model and no access log."""
    import uvicorn
    from fastapi import Body, FastAPI
    from fastapi.responses import JSONResponse

    app, model = FastAPI(), cmner.load(folder)

    @app.post("/extract")
    async def extract(notes: Annotated[dict | list[dict], Body()]):
        if isinstance(notes, list):
            return JSONResponse([model.extract(note["text"]).to_dict() for note in notes])
        return JSONResponse(model.extract(notes["text"]).to_dict())

    with socket.create_server((HOST, 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print(f"Serving on http://{HOST}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="critical", access_log=False)).run([listener])


def measure(port, varied, count, connections):
    singles = [request(note) for note in varied]
    batches = [request(varied[start : start + BATCH]) for start in range(0, len(varied), BATCH)]
    rounds = min(max(count // (2 * BATCH), 1), 100)
    asyncio.run(load(port, singles, 50, 1))  # the baseline starts cold
    _, alone, alone_errors = asyncio.run(load(port, singles, min(max(count // 10, 1), 1000), 1))
    seconds, times, errors = asyncio.run(load(port, singles, count, connections))
    batch_seconds, _, batch_errors = asyncio.run(load(port, batches, rounds, 1))
    percentiles = statistics.quantiles(times, n=100, method="inclusive")
    return (
        f"{count / seconds:,.0f} | {percentiles[49]:.1f} | {percentiles[98]:.1f} | "
        f"{alone_errors + errors + batch_errors} | {statistics.median(alone):.2f} | "
        f"{rounds * BATCH / batch_seconds:,.0f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--requests", type=int, default=100_000, help="default: %(default)s; the baseline gets a tenth")
    parser.add_argument("--connections", type=int, default=16)
    parser.add_argument("--model", help="a saved model (default: the bundled one)")
    parser.add_argument("--serve-baseline", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve_baseline:
        return serve_baseline(options.model)
    if options.requests < 2 or options.connections < 1:
        parser.error("it takes at least two requests and one connection")
    model = ["--model", options.model] if options.model else []
    servers = {
        "cmner serve": ["-m", "cmner_cli", "serve", "--host", HOST, "--port", "0"],
        "plain FastAPI": [__file__, "--serve-baseline"],
    }
    varied = notes(10_000)
    print(f"{options.requests:,} requests of {NOTE_LENGTH} characters on {options.connections} connections\n")
    print(f"| Server | Requests/s | p50, ms | p99, ms | Errors | One note alone, ms | Notes/s, {BATCH} a request |")
    print("|---|---|---|---|---|---|---|")
    for (name, command), count in zip(servers.items(), (options.requests, max(options.requests // 10, 2)), strict=True):
        with started(*command, *model) as port:
            print(f"| {name} | {measure(port, varied, count, options.connections)} |", flush=True)


if __name__ == "__main__":
    main()
