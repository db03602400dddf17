"""Times the whole `cmner extract` command on the sample notes, repeated.

python benchmarks/scale.py [workers] [memory] [length] [--model DIR] [--millions N]
"""

import argparse
import filecmp
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import psutil

import cmner
from cmner.document import MAX_NOTE_LENGTH
from cmner.sample import sample

PARTS = ("workers", "memory", "length")


def corpus(folder, characters):
    def notes(left):
        for number, note in enumerate(cycle(sample())):
            if left <= 0:
                return
            left -= len(note.text)
            yield cmner.Document(note.text, f"n{number}", note.type, note.patient)

    path = folder / f"{characters}.jsonl"
    if not path.exists():
        cmner.write(notes(characters), path)
    return path


def extract(notes, output, workers, model):
    """Seconds, and the peak of all its processes' memory together, in MB."""
    command = [sys.executable, "-m", "cmner_cli", "extract", notes, "-o", output, "--workers", str(workers)]
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(command + (["--model", model] if model else []), stderr=subprocess.PIPE, text=True) as job:
        while job.returncode is None:
            with suppress(psutil.NoSuchProcess):
                main = psutil.Process(job.pid)
                peak = max(peak, sum(process.memory_info().rss for process in [main, *main.children()]))
            with suppress(subprocess.TimeoutExpired):
                said = job.communicate(timeout=0.25)[1]
    if job.returncode:
        sys.exit(said)
    return time.perf_counter() - started, peak / 1e6


def commands(folder, sizes, model):
    extract(corpus(folder, 1000), folder / "warm.jsonl", 1, model)  # compiles the inner loops on a first use
    print(f"{'characters':>12} {'workers':>8} {'seconds':>8} {'M chars/s':>10} {'speed-up':>9} {'peak MB':>8}")
    for size in sizes:
        times, outputs = [], [folder / f"{size}-{workers}.jsonl" for workers in (1, 2)]
        for workers, output in enumerate(outputs, 1):
            seconds, peak = extract(corpus(folder, size), output, workers, model)
            times.append(seconds)
            speeds = f"{size / seconds / 1e6:10.2f} {times[0] / seconds:9.2f}"
            print(f"{size:12,} {workers:8} {seconds:8.2f} {speeds} {peak:8.0f}", flush=True)
        if not filecmp.cmp(*outputs, shallow=False):
            sys.exit("the outputs differ")


def lengths(model):
    """In this process, since the command's start would hide the shorter notes."""
    loaded = cmner.load(model)
    prose = "".join(note.text for note in sample())
    loaded.extract(prose[:10_000])
    sizes = [MAX_NOTE_LENGTH // 100, MAX_NOTE_LENGTH // 10, MAX_NOTE_LENGTH]
    print(f"\nMicroseconds a character, for one note\n{'length':<16}", *(f"{size:10,}" for size in sizes))
    for name, text in {"sample notes": prose, "one letter": "a", "one symptom": "痛", "one negation": "无"}.items():
        costs = []
        for size in sizes:
            note = (text * (size // len(text) + 1))[:size]
            started = time.perf_counter()
            loaded.extract(note)
            costs.append((time.perf_counter() - started) / size * 1e6)
        print(f"{name:<16}", *(f"{cost:10.2f}" for cost in costs), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--model", help="default: the bundled one")
    parser.add_argument("--millions", type=float, default=25, help="characters in the larger corpus")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part: {unknown.pop()}")
    parts, size = arguments.parts or PARTS, int(arguments.millions * 1e6)
    if "workers" in parts or "memory" in parts:
        with tempfile.TemporaryDirectory() as folder:
            commands(Path(folder), [size // 10, size] if "memory" in parts else [size], arguments.model)
    if "length" in parts:
        lengths(arguments.model)


if __name__ == "__main__":
    main()
